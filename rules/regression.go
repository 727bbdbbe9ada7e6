package rules

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"sparkledger"
)

// A pastRun is what a regression is measured against. It keeps quantities, so
// that a change of rates is never taken for one.
type pastRun struct {
	start                   time.Time
	coreSeconds, mibSeconds float64
	inputBytes              int64
	executorMiB             int64
	version                 string
	settings                sparkledger.Settings
}

const fewestEarlierRuns, mostEarlierRuns = 4, 10

func (r *review) asPast() pastRun {
	wall := r.run.Span().Duration().Seconds()
	p := pastRun{
		start: r.run.Start, version: r.run.SparkVersion, settings: r.run.Settings, executorMiB: r.executor.GrantedMiB,
		inputBytes:  r.run.SourceBytes(),
		coreSeconds: wall * r.sizing.Driver.Cores, mibSeconds: wall * float64(r.sizing.Driver.GrantedMiB),
	}
	for i, size := range r.sizing.Executors {
		lifetime := r.run.Lifetime(&r.run.Executors[i]).Clip(r.run.Span()).Duration().Seconds()
		p.coreSeconds += lifetime * size.Cores
		p.mibSeconds += lifetime * float64(size.GrantedMiB)
	}
	return p
}

func checkRegression(r *review) outcome {
	history := r.job.history
	before := sort.Search(len(history), func(i int) bool { return !history[i].start.Before(r.run.Start) })
	earlier := history[max(before-mostEarlierRuns, 0):before]
	// Memory that was added to end a fault is the price of the fix, not waste.
	if faulted := r.job.firstMemoryFault; !faulted.IsZero() && faulted.Before(r.run.Start) {
		earlier = slices.DeleteFunc(slices.Clone(earlier), func(p pastRun) bool { return p.executorMiB < r.executor.GrantedMiB })
	}
	switch {
	case !r.finished():
		return notAssessed("the run did not finish, so its cost cannot be compared", "")
	case len(earlier) < fewestEarlierRuns:
		return notAssessed(fmt.Sprintf("the job has fewer than %d earlier runs to compare with", fewestEarlierRuns), "")
	}
	cost := func(p pastRun) float64 { return r.Rate.Cost(p.coreSeconds, p.mibSeconds) }
	now, usual := r.asPast(), medianBy(earlier, cost)
	// A job whose cost swings by nature must leave its own range as well.
	swing := func(p pastRun) float64 { return math.Abs(cost(p) - cost(usual)) }
	growth := ratio(cost(now), cost(usual))
	if growth < r.limits.Regression.CostRatio || swing(now) < 4*swing(medianBy(earlier, swing)) || recurs(earlier, cost, cost(now)) {
		return outcome{}
	}
	f := fix{Finding: Finding{Evidence: fmt.Sprintf("The run cost %.1f times the median of the job's %d runs before it.", growth, len(earlier))}}
	explainRegression(&f, usual, now, cost(usual))
	return flagged(f)
}

func medianBy(runs []pastRun, value func(pastRun) float64) pastRun {
	sorted := slices.Clone(runs)
	sort.SliceStable(sorted, func(i, j int) bool { return value(sorted[i]) < value(sorted[j]) })
	return sorted[(len(sorted)-1)/2]
}

// recurs reports whether the job has been about this dear before and come down
// again, as one does that has a heavy day each week.
func recurs(earlier []pastRun, cost func(pastRun) float64, now float64) bool {
	dear := func(p pastRun) bool { return cost(p) >= 0.8*now }
	first := slices.IndexFunc(earlier, dear)
	return first >= 0 && slices.ContainsFunc(earlier[first:], func(p pastRun) bool { return !dear(p) })
}

func explainRegression(f *fix, usual, now pastRun, usualCost float64) {
	const grewRatio = 1.2
	f.Kind, f.atMost = "unknown", usualCost
	f.Advice = "Input, settings and Spark version are as before, so look for a change in the job's code or in the services that it calls."
	f.Method = "What is left above the usual cost, once the other fixes are applied, is saved."
	if growth := ratio(now.inputBytes, usual.inputBytes); growth >= grewRatio {
		f.Kind, f.atMost = "input", usualCost*growth
		f.Evidence += fmt.Sprintf(" Its input grew from %s to %s.", bytesText(usual.inputBytes), bytesText(now.inputBytes))
		f.Advice = "Check that the job is meant to read this much: a lost partition filter or a backfill looks the same as growth."
		f.Method = "Cost that grew in step with the input is not counted as a saving."
	}
	if usual.version != now.version {
		f.Kind = "version"
		f.Evidence += fmt.Sprintf(" Spark went from %s to %s.", usual.version, now.version)
		f.Advice = "Compare the query plans under the two versions of Spark, and read the migration guide for changed defaults."
	}
	if changes := changedSettings(usual.settings, now.settings); len(changes) > 0 {
		f.Kind = "settings"
		f.Evidence += " Changed: " + strings.Join(changes, "; ") + "."
		f.Advice = "Undo the changed settings unless the job needs them."
	}
}

func changedSettings(before, after sparkledger.Settings) []string {
	const mostShown = 4
	both := maps.Clone(before)
	if both == nil {
		return nil
	}
	maps.Copy(both, after)
	orUnset := func(value string) string {
		if value == "" {
			return "unset"
		}
		return value
	}
	var changes []string
	for _, key := range slices.Sorted(maps.Keys(both)) {
		// Tags and the job's own labels often carry a run id, and change no cost.
		label := key == "spark.yarn.tags" || strings.HasPrefix(key, "spark.sparkledger.")
		if before[key] != after[key] && !label {
			changes = append(changes, fmt.Sprintf("%s from %s to %s", key, orUnset(before[key]), orUnset(after[key])))
		}
	}
	if len(changes) > mostShown {
		return append(changes[:mostShown:mostShown], fmt.Sprintf("and %d more", len(changes)-mostShown))
	}
	return changes
}
