package rules

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"sparkledger"
)

const (
	keySkewJoin      = "spark.sql.adaptive.skewJoin.enabled"
	keySkewThreshold = "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes"
	keySkewFactor    = "spark.sql.adaptive.skewJoin.skewedPartitionFactor"
	keySkewForce     = "spark.sql.adaptive.forceOptimizeSkewedJoin"
)

// A hotStage is a stage that waited for, or was killed by, one partition.
type hotStage struct {
	stage  *sparkledger.Stage
	task   sparkledger.Task // only Partition is set if it never finished
	faults []*fault
	saves  timeSaved
}

func checkSkew(r *review) outcome {
	var hot []hotStage
	for i := range r.run.Stages {
		if h, ok := r.hotStage(&r.run.Stages[i]); ok {
			hot = append(hot, h)
		}
	}
	var f fix
	var faults []*fault
	for _, h := range hot {
		f.saves, faults = f.saves.plus(h.saves), append(faults, h.faults...)
		f.stages = append(f.stages, h.stage)
	}
	if len(faults) == 0 && r.shareOfRun(seconds(f.saves.wall)) < r.limits.Skew.WaitShare {
		return r.cleanUnless(sparkledger.GapTasks, sparkledger.GapStages)
	}
	worst := slices.MaxFunc(hot, func(a, b hotStage) int {
		return cmp.Or(cmp.Compare(len(a.faults), len(b.faults)), cmp.Compare(a.saves.wall, b.saves.wall))
	})
	f.Finding = r.skewAdvice(worst)
	f.Stage = refer(worst.stage)
	f.Evidence = skewEvidence(worst) + alsoIn(f.stages)
	f.Method = fmt.Sprintf("With the same work spread evenly over the slots, %v are saved.", f.saves)
	if len(faults) > 0 {
		f = r.undo(f, faults)
	}
	return flagged(f)
}

func (r *review) hotStage(stage *sparkledger.Stage) (hotStage, bool) {
	if r.explainedStages[stage] || stage.Succeeded == 0 {
		return hotStage{}, false
	}
	h := hotStage{stage: stage, task: stage.Largest}
	if r.holdsFarMore(stage, stage.Slowest) {
		h.task = stage.Slowest
	}
	large := r.holdsFarMore(stage, h.task)
	if partition, faults := r.culprit(stage, large, h.task.Partition); len(faults) > 0 {
		h.faults = faults
		if !large || partition != h.task.Partition {
			h.task, large = sparkledger.Task{Partition: partition}, false
		}
	}
	if len(h.faults) > 0 {
		even := max(r.spread(stage, stage.TaskTime), stage.MedianTime)
		h.saves = r.endSooner(stage, max(r.working(stage).Duration()-even, 0))
	} else if large && float64(h.task.Time) >= r.limits.Skew.TimeRatio*float64(usualTime(stage, h.task)) {
		h.saves = r.endSooner(stage, r.waitFor(stage, h.task, stage.TaskTime))
	}
	return h, len(h.faults) > 0 || h.saves.wall > 0
}

// holdsFarMore ignores amounts that are too small to be what slows a task.
func (r *review) holdsFarMore(stage *sparkledger.Stage, task sparkledger.Task) bool {
	const fewRecords = 10_000
	limit := r.limits.Skew.DataRatio
	return task.Bytes >= mib && float64(task.Bytes) >= limit*float64(stage.MedianBytes) ||
		task.Records >= fewRecords && float64(task.Records) >= limit*float64(stage.MedianRecords)
}

// usualTime compares a cold task with the other cold ones: each executor's first
// task of a stage is slow while the JVM warms up.
func usualTime(stage *sparkledger.Stage, task sparkledger.Task) time.Duration {
	if task.Cold && stage.MedianColdTime < task.Time {
		return max(stage.MedianTime, stage.MedianColdTime)
	}
	return stage.MedianTime
}

// waitFor is how much longer the stage took, because of one task, than its
// slots need for the given work.
func (r *review) waitFor(stage *sparkledger.Stage, task sparkledger.Task, work time.Duration) time.Duration {
	even := max(r.spread(stage, work+stage.FailedTime), stage.MedianTime)
	return max(min(r.working(stage).Duration()-even, task.Time-usualTime(stage, task)), 0)
}

// culprit finds the partition that was running in nearly every memory fault of
// a stage whose other tasks pass. One fault is enough if its partition is known
// to be the large one.
func (r *review) culprit(stage *sparkledger.Stage, hasLarge bool, large int) (int, []*fault) {
	var struck []*fault
	faultsBy := map[int][]*fault{}
	for _, f := range r.open(ofMemory) {
		for _, v := range f.victims {
			if v.stage == stage && !slices.Contains(faultsBy[v.Partition], f) {
				faultsBy[v.Partition] = append(faultsBy[v.Partition], f)
			}
		}
		if slices.Contains(stagesOf([]*fault{f}), stage) {
			struck = append(struck, f)
		}
	}
	nearlyAll := func(faults []*fault) bool { return len(faults) > 0 && 4*len(faults) >= 3*len(struck) }
	if hasLarge && nearlyAll(faultsBy[large]) {
		return large, struck
	}
	// Where every executor is near its limit, a retry often meets the next kill. So
	// two strikes say little of a task that then passed with ordinary data.
	strikes := 3
	if aborted(stage) {
		strikes = 2
	}
	var suspects []int
	for partition, faults := range faultsBy {
		if len(faults) >= strikes && nearlyAll(faults) {
			suspects = append(suspects, partition)
		}
	}
	// Tasks that died together are retried together, so several may look guilty.
	// If they all passed in the end, and none was large, none of them is.
	if len(suspects) == 0 || len(suspects) > 1 && (!aborted(stage) || 2*stage.Succeeded < stage.Tasks) || stage.Succeeded < 2 {
		return 0, nil
	}
	return slices.Min(suspects), struck
}

func skewEvidence(h hotStage) string {
	stage, task := h.stage, h.task
	text := fmt.Sprintf("In %s, partition %d ", stageText(stage), task.Partition)
	if task.Time == 0 {
		return text + fmt.Sprintf("was running in each of %s, while %d of %d tasks passed.",
			count(len(h.faults), "memory fault"), stage.Succeeded, stage.Tasks)
	}
	if ratio(task.Records, max(stage.MedianRecords, 1)) > 2*ratio(task.Bytes, max(stage.MedianBytes, 1)) {
		text += fmt.Sprintf("read %d records against a median of %d", task.Records, stage.MedianRecords)
	} else {
		text += fmt.Sprintf("read %s against a median of %s", bytesText(task.Bytes), bytesText(stage.MedianBytes))
	}
	text += fmt.Sprintf(", and took %s against %s.", timeText(task.Time), timeText(stage.MedianTime))
	if len(h.faults) > 0 {
		text += fmt.Sprintf(" It also ran out of memory %s.", count(len(h.faults), "time"))
	}
	return text
}

func (r *review) skewAdvice(h hotStage) Finding {
	where := stageText(h.stage)
	switch {
	case h.stage.Join:
		if settings := r.adaptiveSkewSettings(h); len(settings) > 0 {
			return Finding{Kind: "join", Settings: settings,
				Advice: "Let adaptive execution split the hot partition of the join in " + where + "."}
		}
		return Finding{Kind: "join", Advice: "Adaptive execution cannot split the join in " + where +
			" here. Broadcast the smaller side if it fits, or salt the hot key; look first for a null or default key that can be filtered out."}
	case readsShuffle(h.stage):
		return Finding{Kind: "key", Advice: "Salt the hot key of " + where +
			" and combine in a second step, or filter it out if it is a null or default value. Adaptive execution splits only joins, and more partitions do not split one key."}
	default:
		return Finding{Kind: "input", Advice: "Even out the input of " + where +
			": split the oversized file or range, use a splittable format, or repartition right after reading."}
	}
}

// adaptiveSkewSettings lists what keeps Spark from splitting the hot partition.
func (r *review) adaptiveSkewSettings(h hotStage) map[string]string {
	if !r.run.SparkAtLeast(3, 0) || !h.stage.SQL {
		return nil
	}
	conf, settings := r.run.Settings, map[string]string{}
	if !r.adaptive() {
		settings[keyAdaptive] = "true"
	}
	if !conf.Bool(keySkewJoin, true) {
		settings[keySkewJoin] = "true"
	}
	// Spark looks at each side of the join alone, so the limits leave a margin.
	if hot := h.task.Bytes; hot > 0 {
		piece := max(hot/8/mib, 1)
		if conf.Bytes(keySkewThreshold, 1, 256*mib) > hot/2 {
			settings[keySkewThreshold] = sparkSize(piece)
		}
		if conf.Bytes(keyAdvisorySize, 1, defaultAdvisoryBytes) > hot/4 {
			settings[keyAdvisorySize] = sparkSize(piece)
		}
		if factor := conf.Float(keySkewFactor, 5); factor > 2 && float64(hot) < 1.5*factor*float64(h.stage.MedianBytes) {
			settings[keySkewFactor] = "2"
		}
	}
	// Without this, Spark leaves a join alone if splitting it adds a shuffle.
	if r.run.SparkAtLeast(3, 3) && !conf.Bool(keySkewForce, false) {
		settings[keySkewForce] = "true"
	}
	return settings
}
