package rules

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"sparkledger"
)

// healthyGCShare is what a JVM with enough heap still spends collecting.
const healthyGCShare = 0.05

func checkGC(r *review) outcome {
	var f fix
	var collecting time.Duration
	for _, stage := range r.unexplainedStages() {
		if ratio(stage.GCTime, stage.TaskTime) >= r.limits.GC.TimeShare {
			collecting += stage.GCTime
			f.saves = f.saves.plus(r.lessWork(stage, min(stage.GCTime, stage.TaskTime)-scale(stage.TaskTime, healthyGCShare)))
			f.stages = append(f.stages, stage)
		}
	}
	share := ratio(collecting, r.totalTaskTime())
	// A heap fault has its own finding, and its advice ends the collecting too.
	if share < r.limits.GC.TimeShare || slices.ContainsFunc(r.faults, func(f *fault) bool { return f.cause.inHeap() }) {
		return r.cleanUnless(sparkledger.GapStages)
	}
	stage := slices.MaxFunc(f.stages, func(a, b *sparkledger.Stage) int { return cmp.Compare(a.GCTime, b.GCTime) })
	f.Stage = refer(stage)
	f.Evidence = fmt.Sprintf("Garbage collection took %s of all task time; in %s it took %s of %s.",
		percent(share), stageText(stage), timeText(stage.GCTime), timeText(stage.TaskTime))
	f.Method = fmt.Sprintf("Collection above %s of task time is saved: %v.", percent(healthyGCShare), f.saves)
	partitions := 2 * int64(stage.Tasks)
	if f.Settings = r.morePartitions(stage, partitions); len(f.Settings) > 0 {
		f.Advice = fmt.Sprintf("Use %d partitions instead of %d, so that each task keeps less alive.%s", partitions, stage.Tasks, orInCode(f.Settings, partitions))
	} else {
		f.Settings, f.Advice = r.moreHeap(1.5)
		f.Method += " The cost of the larger container is taken off."
	}
	return flagged(f)
}
