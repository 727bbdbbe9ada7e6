package rules

import (
	"slices"

	"sparkledger"
)

// The settings that supply evidence which Spark does not log by default.
const (
	settingProcessTree  = "spark.executor.processTreeMetrics.enabled=true"
	settingPolling      = "spark.executor.metrics.pollingInterval=1s"
	settingBlockUpdates = "spark.eventLog.logBlockUpdates.enabled=true"
)

// MissingSettings lists the "key=value" Spark settings that the run lacks and
// that would let more rules judge it.
func MissingSettings(run *sparkledger.Run) []string {
	var missing []string
	if run.SparkAtLeast(3, 0) && !run.Settings.Bool("spark.executor.processTreeMetrics.enabled", false) {
		missing = append(missing, settingProcessTree)
	}
	if run.SparkAtLeast(3, 0) && !pollsMemory(run) {
		missing = append(missing, settingPolling)
	}
	if run.SparkAtLeast(2, 3) && !logsBlocks(run) {
		missing = append(missing, settingBlockUpdates)
	}
	return missing
}

func pollsMemory(run *sparkledger.Run) bool {
	return duration(run.Settings["spark.executor.metrics.pollingInterval"], "ms", 0) > 0
}

func logsBlocks(run *sparkledger.Run) bool {
	return run.Settings.Bool("spark.eventLog.logBlockUpdates.enabled", false)
}

// lacks gives a not-assessed outcome if the run has one of the gaps.
func (r *review) lacks(gaps ...sparkledger.Gap) (outcome, bool) {
	reasons := map[sparkledger.Gap]string{
		sparkledger.GapExecutors: "some executors are missing from the record",
		sparkledger.GapStages:    "some stages are missing from the record",
		sparkledger.GapTasks:     "the record holds no single tasks",
		sparkledger.GapCaches:    "the record holds no cache history",
	}
	for _, gap := range gaps {
		if slices.Contains(r.run.Gaps, gap) {
			return notAssessed(reasons[gap], ""), true
		}
	}
	return outcome{}, false
}

// cleanUnless is the answer of a rule that found nothing in what the run has.
func (r *review) cleanUnless(gaps ...sparkledger.Gap) outcome {
	unknown, _ := r.lacks(gaps...)
	return unknown
}

// unmeasured is the answer of a rule that needs executor memory metrics.
func (r *review) unmeasured(reason, setting string) outcome {
	if !r.run.SparkAtLeast(3, 0) {
		return notAssessed("Spark logs executor memory only from version 3.0", "")
	}
	return notAssessed(reason, setting)
}

var unfinished = notAssessed("the log does not reach the run's end", "")
