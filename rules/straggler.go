package rules

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"sparkledger"
)

// warmUp is what class loading and compilation may take of a cold task.
// Unlike the thresholds, it does not grow with the run.
const warmUp = 5 * time.Second

type straggler struct {
	stage *sparkledger.Stage
	wait  time.Duration
}

func checkStraggler(r *review) outcome {
	found := r.stragglers()
	var f fix
	var waited float64
	for _, s := range found {
		waited += r.endSooner(s.stage, s.wait).wall
		f.saves = f.saves.plus(r.endSooner(s.stage, s.wait-r.copyDelay(s.stage)))
		f.stages = append(f.stages, s.stage)
	}
	if r.shareOfRun(seconds(waited)) < r.limits.Straggler.WaitShare {
		return r.cleanUnless(sparkledger.GapTasks, sparkledger.GapStages)
	}
	stage := slices.MaxFunc(found, func(a, b straggler) int { return cmp.Compare(a.wait, b.wait) }).stage
	slow, host := stage.Slowest, r.hostOf(stage.Slowest.Executor)
	f.Stage = refer(stage)
	read := "no more data than the rest"
	if more := moreData(stage); more >= 1.1 {
		read = fmt.Sprintf("only %.1f times the median data", more)
	}
	f.Evidence = fmt.Sprintf("In %s, partition %d took %s against a median of %s, though it read %s.%s",
		stageText(stage), slow.Partition, timeText(slow.Time), timeText(stage.MedianTime), read, alsoIn(f.stages))
	f.Method = fmt.Sprintf("If a second copy of the slow task takes the median time, %v are saved.", f.saves)
	if r.run.Settings.Bool("spark.speculation", false) {
		f.Advice = "Speculation is on and did not help, so look at what this partition waits for: a slow outside call, or one costly record."
	} else {
		f.Settings = map[string]string{"spark.speculation": "true"}
		f.Advice = "Turn on speculation, so that a second copy races the slow task. Do so only if a task may safely run twice."
	}
	if n := r.job.slowHosts[host]; n >= 2 && slices.ContainsFunc(r.run.Executors, func(e sparkledger.Executor) bool { return e.Host != host }) {
		f.Advice += fmt.Sprintf(" Have host %s checked: it ran %d of this job's recent stragglers.", host, n)
	}
	return flagged(f)
}

func (r *review) stragglers() []straggler {
	const fewestTasks = 4
	var found []straggler
	for _, stage := range r.unexplainedStages() {
		slow := stage.Slowest
		usual := usualTime(stage, slow)
		if slow.Cold {
			usual = max(usual, warmUp)
		}
		more := moreData(stage)
		if stage.Succeeded < fewestTasks || more >= r.limits.Skew.DataRatio ||
			float64(slow.Time) < r.limits.Straggler.TimeRatio*more*float64(usual) || 2*slow.GCTime > slow.Time {
			continue
		}
		if wait := r.waitFor(stage, slow, stage.TaskTime-slow.Time+scale(stage.MedianTime, more)); wait > 0 {
			found = append(found, straggler{stage, wait})
		}
	}
	return found
}

// moreData is what the slowest task read over the median, and at least one.
func moreData(stage *sparkledger.Stage) float64 {
	return max(ratio(stage.Slowest.Bytes, max(stage.MedianBytes, 1)), ratio(stage.Slowest.Records, max(stage.MedianRecords, 1)), 1)
}

// copyDelay is how long Spark lets a task run before it starts a second copy.
func (r *review) copyDelay(stage *sparkledger.Stage) time.Duration {
	multiplier := 1.5
	if r.run.SparkAtLeast(4, 0) {
		multiplier = 3
	}
	return scale(stage.MedianTime, r.run.Settings.Float("spark.speculation.multiplier", multiplier))
}

func (r *review) hostOf(executor string) string {
	if i := r.indexOf(executor); i >= 0 {
		return r.run.Executors[i].Host
	}
	return ""
}

func (r *review) indexOf(executor string) int {
	return slices.IndexFunc(r.run.Executors, func(e sparkledger.Executor) bool { return e.ID == executor })
}
