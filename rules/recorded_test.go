package rules_test

import (
	"path/filepath"
	"testing"

	"sparkledger"
	"sparkledger/history/eventlog"
)

// Each recording has one planted fault or none; the labels are model-labelled.
func TestRecordedRunsGetExactlyTheirPlantedFindings(t *testing.T) {
	for name, want := range map[string]string{
		"cache-behind-shuffle":     "cache/never-reread",
		"cache-held":               "cache/held",
		"cache-rdd-reused":         "",
		"cache-read-once":          "cache/never-reread",
		"cache-read-once-adaptive": "cache/never-reread",
		"cache-reused":             "",
		"cache-self-join":          "",
		"cache-too-big":            "cache/does-not-fit",
		"driver-died":              "",
		"dynamic-allocation":       "",
		"even-join":                "",
		"heap-oom":                 "heap-oom",
		"heap-oom-on-yarn":         "heap-oom",
		"idle-and-oversized":       "idle/waiting oversized",
		"kills-from-skew":          "skew/join",
		"overhead-at-risk":         "overhead/at-risk",
		"overhead-python":          "overhead/python",
		"overhead-roomy":           "",
		"overhead-shuffle":         "overhead/shuffle",
		"overhead-undersized":      "overhead/undersized",
		"preempted":                "lost-work/preemption",
		"rounded-up":               "rounding/step-below",
		"skew-join":                "skew/join",
		"skew-join-fixed":          "",
		"skew-window-coalesced":    "skew/key",
		"spill":                    "spill",
		"straggler":                "straggler",
		"tiny-tasks":               "tiny-tasks",
	} {
		run := &fixture{Run: recorded(t, name)}
		if got := labels(run.judge()); got != want {
			t.Errorf("%s: findings are %q, want %q", name, got, want)
		}
	}
}

func recorded(t *testing.T, name string) *sparkledger.Run {
	t.Helper()
	logs, err := eventlog.Find(filepath.Join("..", "testdata", "logs", name))
	if err != nil || len(logs) != 1 {
		t.Fatalf("%s: %d logs, %v", name, len(logs), err)
	}
	run, err := logs[0].Read(t.Context(), eventlog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return run
}
