package rules

import (
	"fmt"
	"time"

	"sparkledger"
)

func checkOversized(r *review) outcome {
	own, now := r.own, r.plan.executor
	if len(r.run.Executors) == 0 || r.worst.killed || r.worst.shortOfHeap || now.GrantedMiB > r.executor.GrantedMiB {
		return outcome{}
	}
	if !r.finished() {
		return notAssessed("the run did not finish, so its peaks may not be the job's", "")
	}
	// By default memory is sampled every ten seconds, which misses short peaks.
	const enoughSamples = 30 * 10 * time.Second
	if own.heapMiB == 0 || !pollsMemory(r.run) && r.totalTaskTime() < enoughSamples {
		return r.unmeasured("the executors' heap was not measured often enough", settingPolling)
	}
	settings := r.smallerExecutor()
	smaller := r.executorWith(settings)
	if 1-ratio(smaller.GrantedMiB, now.GrantedMiB) < r.limits.Oversized.UnusedShare {
		return r.cleanUnless(sparkledger.GapExecutors, sparkledger.GapStages)
	}
	evidence := fmt.Sprintf("The heap peaked at %s of %s, with no spill", mibText(own.heapMiB), mibText(r.executor.HeapMiB))
	if own.processesMeasured && containerised(r.run) {
		evidence += fmt.Sprintf("; memory beside it peaked at %s of %s", mibText(own.besideHeapMiB), mibText(room(r.executor)))
	}
	if r.worst.heapMiB > own.heapMiB {
		evidence += fmt.Sprintf(". The highest heap peak of the job's recent runs is %s", mibText(r.worst.heapMiB))
	}
	return flagged(fix{Finding: Finding{
		Evidence: evidence + ".",
		Advice: fmt.Sprintf("Use a heap of %s%s. That is still %.1f times the peak.",
			mibText(smaller.HeapMiB), r.inContainer(smaller), ratio(smaller.HeapMiB, r.worst.heapMiB)),
		Settings: settings,
		Method:   fmt.Sprintf("The same executor time is priced at %d instead of %s.", smaller.GrantedMiB, mibText(now.GrantedMiB)),
	}})
}

// smallerExecutor covers the worst recent peaks, and gives the heap whatever
// YARN's rounding adds.
func (r *review) smallerExecutor() map[string]string {
	now := r.plan.executor
	heap := min(max(r.heapNeeded(), smallestHeapMiB), now.HeapMiB)
	settings := map[string]string{keyHeap: sparkSize(heap)}
	if !containerised(r.run) {
		return settings
	}
	// What lives beside the heap does not shrink with it, so unless it was
	// measured it keeps what it has.
	overhead := now.OverheadMiB
	switch {
	case r.worst.processesMeasured:
		needed := scale(r.likelyBesideMiB()+r.worst.otherMiB, r.limits.Oversized.HeadroomRatio) - now.PythonMiB
		overhead = max(roundUp(needed, sizeStepMiB), minOverheadMiB, heap/10)
	case r.worst.runsPython:
		overhead = room(now) - now.PythonMiB
	}
	settings[r.overheadKey()] = sparkSize(overhead)
	settings[keyHeap] = sparkSize(max(r.heapFilling(r.executorWith(settings).GrantedMiB, settings), heap))
	return settings
}
