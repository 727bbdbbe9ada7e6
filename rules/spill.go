package rules

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"sparkledger"
)

func checkSpill(r *review) outcome {
	var f fix
	var work time.Duration
	for _, stage := range r.unexplainedStages() {
		if stage.DiskSpillBytes > 0 && float64(stage.DiskSpillBytes) >= r.limits.Spill.SpilledShare*float64(dataOf(stage)) {
			work += stage.TaskTime
			f.saves = f.saves.plus(r.lessWork(stage, spillTime(stage)))
			f.stages = append(f.stages, stage)
		}
	}
	if ratio(work, r.totalTaskTime()) < r.limits.Spill.WorkShare {
		return r.cleanUnless(sparkledger.GapStages)
	}
	// One setting serves every stage, so it follows the one that needs the most.
	stage := slices.MaxFunc(f.stages, func(a, b *sparkledger.Stage) int {
		return cmp.Compare(r.partitionsThatFit(a), r.partitionsThatFit(b))
	})
	partitions := r.partitionsThatFit(stage)
	f.Stage = refer(stage)
	f.Evidence = fmt.Sprintf("In %s, %s spilled %s to disk (%s in memory); each task has about %s to work in.%s",
		stageText(stage), count(cmp.Or(stage.SpilledTasks, stage.Succeeded), "task"), bytesText(stage.DiskSpillBytes),
		bytesText(stage.MemorySpillBytes), bytesText(r.taskMemory()), alsoIn(f.stages))
	f.Settings = r.morePartitions(stage, partitions)
	f.Advice = fmt.Sprintf("Use %d partitions instead of %d, so that each fits in memory.%s", partitions, stage.Tasks, orInCode(f.Settings, partitions))
	f.Method = fmt.Sprintf("Spilling is taken to move %s of memory a second, and to be at most half of a stage: %v.", bytesText(storedBytesPerSecond), f.saves)
	return flagged(f)
}

// spillTime goes by the size in memory: every byte of that is encoded and
// compressed, however few reach the disk.
func spillTime(stage *sparkledger.Stage) time.Duration {
	return min(storeTime(max(stage.MemorySpillBytes, stage.DiskSpillBytes)), stage.TaskTime/2)
}

// dataOf is what a stage read or what it wrote, whichever is more.
func dataOf(stage *sparkledger.Stage) int64 {
	return max(stage.ShuffleReadBytes+stage.InputBytes, stage.ShuffleWriteBytes)
}

// taskMemory is one task's share of the pool for sorting and aggregating.
func (r *review) taskMemory() int64 {
	const reservedMiB = 300
	heap := r.plan.executor.HeapMiB
	if r.run.Manager() == sparkledger.Local {
		heap = r.sizing.Driver.HeapMiB
	}
	pool := float64(max(heap-reservedMiB, 1)) * r.run.Settings.Float("spark.memory.fraction", 0.6)
	return max(int64((pool+float64(r.executor.OffHeapMiB))*mib/r.tasksEach()), mib)
}

// partitionsThatFit leaves half of a task's memory free, since a sorter grows
// by doubling, and fills whole waves of the slots.
func (r *review) partitionsThatFit(stage *sparkledger.Stage) int64 {
	spilled := int64(cmp.Or(stage.SpilledTasks, stage.Succeeded))
	eachTask := stage.MemorySpillBytes/spilled + r.taskMemory()
	split := math.Ceil(2 * ratio(eachTask, r.taskMemory()))
	return roundUp(int64(split)*int64(stage.Tasks), int64(r.slots(stage.Span())))
}
