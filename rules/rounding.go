package rules

import (
	"fmt"
	"slices"

	"sparkledger"
)

func checkRounding(r *review) outcome {
	now, allocation := r.plan.executor, r.sizing.Allocation
	slack := now.GrantedMiB - now.RequestMiB()
	// Where an earlier fix has sized the container, it has used the slack.
	if r.run.Manager() != sparkledger.YARN || now != r.executor || len(r.run.Executors) == 0 ||
		ratio(slack, now.GrantedMiB) < r.limits.Rounding.SlackShare {
		return outcome{}
	}
	if slices.Contains(r.sizing.Assumed, sparkledger.AssumedDefaultStep) {
		return notAssessed("YARN's allocation step is not known: crawl the ResourceManager, or state the step for the cluster", "")
	}
	f := Finding{Evidence: fmt.Sprintf("Each executor asks for %s, and YARN grants %s in steps of %d: %s (%s) is paid for and not asked for.",
		mibText(now.RequestMiB()), mibText(now.GrantedMiB), allocation.StepMiB, mibText(slack), percent(ratio(slack, now.GrantedMiB)))}

	if below := now.GrantedMiB - allocation.StepMiB; below >= allocation.MinimumMiB {
		heap := r.heapFilling(below, nil)
		f.Settings = map[string]string{keyHeap: sparkSize(heap)}
		if heap > 0 && r.canTrimTo(r.executorWith(f.Settings)) {
			f.Kind = "step-below"
			f.Advice = fmt.Sprintf("Cut the heap from %d to %s, which fits a container of %s.", now.HeapMiB, mibText(heap), mibText(below))
			f.Method = fmt.Sprintf("The same executor time is priced at %d instead of %s.", below, mibText(now.GrantedMiB))
			return flagged(fix{Finding: f})
		}
	}
	// The slack raises YARN's kill limit, so a job that lives on it keeps it.
	heap := r.heapFilling(now.GrantedMiB, nil)
	f.Settings = map[string]string{keyHeap: sparkSize(heap)}
	filled := r.executorWith(f.Settings)
	if heap-now.HeapMiB < smallestHeapMiB || !r.fitsBeside(filled) {
		return outcome{}
	}
	f.Kind = "fill"
	f.Advice = fmt.Sprintf("No smaller container is safe, so use what is paid for: a heap of %s fits the same one.", mibText(heap))
	f.Method = "The container stays the same, so no saving is claimed."
	return flagged(fix{Finding: f})
}
