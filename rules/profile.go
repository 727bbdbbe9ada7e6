package rules

import (
	"fmt"
	"slices"
)

// struckProfile gives the review as seen from a resource profile's executors, if
// the faults struck only those. No --conf setting resizes them.
func (r *review) struckProfile(faults []*fault) (profile int, view *review, ok bool) {
	first := faults[0].executor
	other := func(f *fault) bool { return f.executor == nil || f.executor.Profile != first.Profile }
	if first == nil || first.Profile == 0 || slices.ContainsFunc(faults, other) {
		return 0, nil, false
	}
	seen := *r
	seen.executor = r.sizing.Executors[r.indexOf(first.ID)]
	seen.own = seen.demand()
	return first.Profile, &seen, true
}

// resizeProfile words the advice to raise one of a profile's requests.
func (r *review) resizeProfile(profile int, request string, nowMiB, wantedMiB int64) string {
	advice := fmt.Sprintf("These executors have resource profile %d, which overrides the job's settings.", profile)
	wantedMiB = min(roundUp(wantedMiB, sizeStepMiB), nowMiB+r.largestMiB()-r.executor.RequestMiB())
	if wantedMiB <= nowMiB {
		return advice + " The cluster grants no larger container, so give the profile fewer cores."
	}
	return fmt.Sprintf("%s In the code, raise its ExecutorResourceRequests.%s from %d to %s.", advice, request, nowMiB, mibText(wantedMiB))
}
