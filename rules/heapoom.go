package rules

import (
	"fmt"
	"math"

	"sparkledger"
)

const ruleHeapOOM = "heap-oom"

func checkHeapOOM(r *review) outcome {
	fixes := r.driverFixes(ruleHeapOOM)
	faults := r.open(cause.inHeap)
	if len(faults) == 0 && len(fixes) == 0 {
		return r.cleanUnless(sparkledger.GapExecutors, sparkledger.GapTasks)
	}
	if len(faults) > 0 {
		var f Finding
		if profile, view, ok := r.struckProfile(faults); ok {
			heap := view.executor.HeapMiB
			f.Evidence, f.Advice = view.heapEvidence(faults), view.resizeProfile(profile, "memory", heap, scale(heap, r.limits.HeapOOM.GrowthRatio))
		} else {
			f.Evidence = r.heapEvidence(faults)
			f.Settings, f.Advice = r.moreHeap(r.limits.HeapOOM.GrowthRatio)
		}
		f.Advice += " More executors or nodes will not help, nor will more overhead: each task needs more heap."
		fixes = append(fixes, r.undo(fix{Finding: f}, faults))
	}
	return flagged(fixes...)
}

func (r *review) heapEvidence(faults []*fault) string {
	heap := r.executor.HeapMiB
	if r.run.Manager() == sparkledger.Local {
		heap = r.sizing.Driver.HeapMiB
	}
	if allCausedBy(faults, probableHeap) {
		seen := "The heap of " + mibText(heap) + " was not measured at its fullest"
		if peak := r.own.heapMiB; 2*peak >= heap {
			seen = fmt.Sprintf("The heap was last seen at %d of %s", peak, mibText(heap))
		}
		return fmt.Sprintf("%s ended%s on the signal that the JVM sends itself when its heap runs out. %s. That is probably a heap fault; an OutOfMemoryError in the executor's own output would confirm it.",
			count(len(faults), "executor"), inStage(faults), seen)
	}
	return fmt.Sprintf("The Java heap ran out %s%s. Each executor has %s of it, for %s at a time.",
		count(len(faults), "time"), inStage(faults), mibText(heap), count(int(r.tasksEach()), "task"))
}

// moreHeap gives each task growth times the heap: by a larger heap where the
// cluster allows one, and else by fewer cores.
func (r *review) moreHeap(growth float64) (map[string]string, string) {
	if r.run.Manager() == sparkledger.Local {
		heap := roundUp(scale(r.sizing.Driver.HeapMiB, growth), sizeStepMiB)
		return map[string]string{keyDriverHeap: sparkSize(heap)}, fmt.Sprintf("Raise the heap to %s.", mibText(heap))
	}
	now := r.plan.executor
	wanted := scale(now.HeapMiB, growth)
	heap := max(r.grownHeap(wanted), now.HeapMiB)
	settings := map[string]string{}
	advice := fmt.Sprintf("The container is at the cluster's maximum of %s.", mibText(r.largestMiB()))
	if heap > now.HeapMiB {
		settings[keyHeap] = sparkSize(heap)
		advice = fmt.Sprintf("Raise the heap from %d to %s%s.", now.HeapMiB, mibText(heap), r.inContainer(r.executorWith(settings)))
	}
	if heap >= wanted {
		return settings, advice
	}
	if now.Cores < 2 {
		return settings, advice + " The cluster allows no more, so also cut the data into more partitions."
	}
	cores := max(math.Floor(now.Cores*ratio(heap, wanted)), 1)
	settings[keyCores] = itoa(cores)
	return settings, fmt.Sprintf("%s Run %s an executor instead of %.0f, so that fewer tasks share the heap.", advice, count(int(cores), "core"), now.Cores)
}
