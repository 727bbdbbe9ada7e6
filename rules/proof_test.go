package rules_test

import (
	"path/filepath"
	"testing"

	"sparkledger"
	"sparkledger/rules"
)

// The logs are those of docs/proof.md. If the advice changes, it is no longer the
// advice that was proven: run "make lab-prove", which writes them again.
func TestTheAdviceIsWhatEndedEachFaultOnRealYARN(t *testing.T) {
	for scenario, fault := range map[string]string{
		"python-kill":        "overhead/python",
		"off-heap-kill":      "overhead/undersized",
		"heap-fault":         "heap-oom",
		"skewed-join":        "skew/join",
		"rounding":           "rounding/step-below",
		"oversized":          "oversized",
		"idle":               "idle/waiting",
		"spill":              "spill",
		"cache-never-reread": "cache/never-reread",
		"cache-held":         "cache/held",
		"cache-does-not-fit": "cache/does-not-fit",
	} {
		t.Run(scenario, func(t *testing.T) {
			_, advised := judgeProofRun(t, scenario, "before")
			only(t, advised, fault)
			rerun, verdict := judgeProofRun(t, scenario, "after")
			if got := labels(verdict); got != "" || !rerun.Complete || rerun.Failed {
				t.Errorf("the rerun has the findings %q; complete %v, failed %v", got, rerun.Complete, rerun.Failed)
			}
			for key, value := range advised.Settings {
				if rerun.Settings[key] != value {
					t.Errorf("the advice is %s=%s, but the rerun had %q", key, value, rerun.Settings[key])
				}
			}
		})
	}
}

func judgeProofRun(t *testing.T, scenario, side string) (*sparkledger.Run, rules.Verdict) {
	t.Helper()
	run := runsIn(t, filepath.Join(realYARN, "proof", scenario, side))[0]
	return run, (&fixture{Run: run}).judge()
}
