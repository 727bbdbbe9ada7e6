package rules

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"sparkledger"
)

const mib = 1 << 20

// sparkSize writes MiB as the value of a Spark setting.
func sparkSize(mebibytes int64) string {
	if mebibytes%1024 == 0 {
		return fmt.Sprintf("%dg", mebibytes/1024)
	}
	return fmt.Sprintf("%dm", mebibytes)
}

// mibText writes a container's size exactly, as YARN shows it.
func mibText(mebibytes int64) string { return fmt.Sprintf("%d MiB", mebibytes) }

func bytesText(n int64) string {
	switch {
	case n >= 1<<40:
		return fmt.Sprintf("%.1f TiB", float64(n)/(1<<40))
	case n >= 1<<30:
		return fmt.Sprintf("%.1f GiB", float64(n)/(1<<30))
	case n >= 10*mib:
		return fmt.Sprintf("%.0f MiB", float64(n)/mib)
	case n >= mib:
		return fmt.Sprintf("%.1f MiB", float64(n)/mib)
	default:
		return fmt.Sprintf("%.0f KiB", float64(n)/1024)
	}
}

func timeText(d time.Duration) string {
	switch {
	case d >= 2*time.Hour:
		return fmt.Sprintf("%.1f h", d.Hours())
	case d >= 2*time.Minute:
		return fmt.Sprintf("%.0f min", d.Minutes())
	case d >= 10*time.Second:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case d >= time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	default:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// count writes "1 task" or "3 tasks".
func count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func stageText(stage *sparkledger.Stage) string {
	if stage.Name == "" {
		return fmt.Sprintf("stage %d", stage.ID)
	}
	return fmt.Sprintf("stage %d (%s)", stage.ID, stage.Name)
}

// alsoIn mentions the further stages of a finding that describes only its worst.
func alsoIn(stages []*sparkledger.Stage) string {
	if len(stages) < 2 {
		return ""
	}
	return fmt.Sprintf(" The same holds in %s.", count(len(stages)-1, "more stage"))
}

// duration reads a Spark time such as "60s" or "2min"; bareUnit is the key's
// unit for a number without a suffix.
func duration(value, bareUnit string, fallback time.Duration) time.Duration {
	value = strings.ToLower(strings.TrimSpace(value))
	if _, err := strconv.Atoi(value); err == nil {
		value += bareUnit
	}
	if days, ok := strings.CutSuffix(value, "d"); ok {
		return 24 * duration(days, "h", fallback/24)
	}
	d, err := time.ParseDuration(strings.Replace(value, "min", "m", 1))
	if err != nil {
		return fallback
	}
	return d
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// ratio is a over b, and zero where b is.
func ratio[N int | int64 | float64 | time.Duration](a, b N) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}

func scale[N int64 | time.Duration](n N, factor float64) N { return N(float64(n) * factor) }

func roundUp(n, step int64) int64 { return (n + step - 1) / step * step }
