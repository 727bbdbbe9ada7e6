package rules

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"sparkledger"
)

// worthwhileTask is a task length at which scheduling no longer matters.
const worthwhileTask = 2 * time.Second

func checkTinyTasks(r *review) outcome {
	if unknown, ok := r.lacks(sparkledger.GapTasks); ok {
		return unknown
	}
	const fewestWaves = 10
	var f fix
	var length time.Duration
	for _, stage := range r.unexplainedStages() {
		if float64(stage.MedianTime.Milliseconds()) >= r.limits.TinyTasks.MedianMillis || stage.Succeeded < 100 ||
			float64(stage.Succeeded) < fewestWaves*r.slots(stage.Span()) {
			continue
		}
		// A few long tasks among many empty ones are another matter.
		if stage.TaskTime > time.Duration(stage.Succeeded)*2*seconds(r.limits.TinyTasks.MedianMillis/1000) {
			continue
		}
		length += min(stage.Span().Duration(), r.spread(stage, 2*stage.TaskTime))
		dropped := 1 - ratio(r.worthwhileTasks(stage, stage.RunTime), int64(stage.Succeeded))
		f.saves = f.saves.plus(r.lessWork(stage, scale(stage.TaskTime-stage.RunTime, dropped)))
		f.stages = append(f.stages, stage)
	}
	if r.shareOfRun(length) < r.limits.TinyTasks.RunShare {
		return r.cleanUnless(sparkledger.GapStages)
	}
	stage := slices.MaxFunc(f.stages, func(a, b *sparkledger.Stage) int { return cmp.Compare(a.TaskTime, b.TaskTime) })
	f.Stage = refer(stage)
	f.Evidence = fmt.Sprintf("In %s, %d tasks took a median of %s, and %s of their time went on scheduling and set-up.%s",
		stageText(stage), stage.Succeeded, timeText(stage.MedianTime), percent(1-ratio(stage.RunTime, stage.TaskTime)), alsoIn(f.stages))
	f.Settings, f.Advice = r.fewerPartitions(stage)
	f.Method = fmt.Sprintf("The scheduling and set-up of the tasks that go away is saved: %v.", f.saves)
	return flagged(f)
}

// worthwhileTasks keeps two waves, so that no slot is left without work.
func (r *review) worthwhileTasks(stage *sparkledger.Stage, work time.Duration) int64 {
	slots := int64(r.slots(stage.Span()))
	return roundUp(max(int64(work/worthwhileTask), 2*slots), slots)
}

func (r *review) fewerPartitions(stage *sparkledger.Stage) (map[string]string, string) {
	n := r.worthwhileTasks(stage, stage.RunTime)
	advice := fmt.Sprintf("Use about %d partitions instead of %d", n, stage.Tasks)
	if stage.Files {
		return nil, advice + ": compact the small input files, or coalesce after reading."
	}
	if !readsShuffle(stage) {
		return nil, advice + ", where the code creates or repartitions this data."
	}
	if stage.SQL && r.run.SparkAtLeast(3, 0) && !r.adaptive() {
		return map[string]string{keyAdaptive: "true"}, advice + ": let adaptive execution merge small partitions, stage by stage."
	}
	key := keyParallelism
	if stage.SQL {
		key = keyShufflePartitions
	}
	// The setting holds for every stage and run, so the heaviest must still fit.
	shared := r.worthwhileTasks(stage, r.worst.shuffleWork)
	if _, raised := r.plan.settings[key]; raised || r.worst.shortOfHeap || r.worst.killed || r.adaptive() || 2*shared > int64(stage.Tasks) {
		return nil, advice + ", by a coalesce or repartition in the code: the job-wide setting would not do it, or would harm other stages."
	}
	return map[string]string{key: itoa(shared)}, fmt.Sprintf("Use %d shuffle partitions instead of %d.", shared, stage.Tasks)
}
