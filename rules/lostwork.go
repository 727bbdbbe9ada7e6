package rules

import (
	"fmt"
	"slices"

	"sparkledger"
)

func checkLostWork(r *review) outcome {
	if r.plan.wasted {
		return outcome{}
	}
	var fixes []fix
	claimed := map[*sparkledger.Stage]bool{}
	for _, c := range []cause{preempted, nodeLost, fetchFailure, unexplained} {
		faults := r.open(func(other cause) bool { return other == c })
		if stage := firstStage(faults); len(faults) == 0 || claimed[stage] {
			continue
		}
		f := r.undo(fix{Finding: r.lossFinding(c, faults)}, faults)
		if len(fixes) > 0 && !f.wasted {
			f.saves = r.lostIn(unclaimed(f.stages, claimed))
		}
		if f.wasted || ratio(f.saves.held, r.heldSeconds(r.run.Span())) >= r.limits.LostWork.LostShare {
			fixes = append(fixes, f)
			for _, stage := range f.stages {
				claimed[stage] = true
			}
		}
	}
	if len(fixes) == 0 && !isLastAttempt(r.Input) {
		fixes = append(fixes, r.failedAttemptFix())
	}
	if len(fixes) == 0 {
		return r.cleanUnless(sparkledger.GapTasks, sparkledger.GapExecutors)
	}
	return flagged(fixes...)
}

func unclaimed(stages []*sparkledger.Stage, claimed map[*sparkledger.Stage]bool) (rest []*sparkledger.Stage) {
	for _, stage := range stages {
		if !claimed[stage] {
			rest = append(rest, stage)
		}
	}
	return rest
}

func (r *review) lossFinding(c cause, faults []*fault) Finding {
	tasks := 0
	for _, f := range faults {
		tasks += len(f.victims)
	}
	lostTasks := fmt.Sprintf("%s, and %s had to start again.", inStage(faults), count(tasks, "running task"))
	switch c {
	case preempted:
		return Finding{
			Kind:     "preemption",
			Evidence: "The scheduler preempted " + count(len(faults), "executor") + lostTasks,
			Advice:   "Keep the job within its queue's guaranteed capacity: ask for fewer executors, move it to a queue with more, or run it at a quieter hour. Memory settings will not help.",
		}
	case fetchFailure:
		f := Finding{
			Kind:     "fetch-failure",
			Evidence: fmt.Sprintf("%s could not fetch shuffle output%s, though no executor died.%s", count(tasks, "task attempt"), inStage(faults), firstError(faults)),
			Advice:   "Have the shuffle service and the network checked on the hosts that the errors name.",
		}
		if r.dynamic() && r.run.Settings[keyShuffleHold] != "" {
			f.Advice = "Executors may have been released with output that was still needed: raise or remove " + keyShuffleHold + "."
		}
		return f
	case nodeLost:
		f := Finding{
			Kind:     "node-loss",
			Evidence: "Lost or reclaimed nodes took " + count(len(faults), "executor") + lostTasks,
			Advice:   "If these are spot nodes, spread the fleet over more instance types, or run this job on on-demand nodes.",
		}
		if r.run.SparkAtLeast(3, 1) && !r.run.Settings.Bool("spark.decommission.enabled", false) {
			f.Settings = map[string]string{
				"spark.decommission.enabled":                       "true",
				"spark.storage.decommission.enabled":               "true",
				"spark.storage.decommission.shuffleBlocks.enabled": "true",
			}
			f.Advice += " Where a node gives notice, decommissioning moves its shuffle output away first."
		}
		return f
	}
	f := Finding{
		Kind:     "failed-tasks",
		Evidence: fmt.Sprintf("%s failed%s, with no proof of a memory kill or a full heap.%s", count(tasks, "task attempt"), inStage(faults), firstError(faults)),
		Advice:   "Mend the error itself; the log of the executor that failed has the detail. Every retry is paid for, even when the job succeeds.",
	}
	if slices.ContainsFunc(faults, (*fault).mayHideHeapFault) && !threwOtherMemoryError(faults) {
		f.Advice += " Look there for an OutOfMemoryError too: exit 143 can hide one."
	}
	return f
}

func firstError(faults []*fault) string {
	const longest = 160
	for _, f := range faults {
		message := f.reasons()
		// What a task threw says more than an exit status.
		if i := slices.IndexFunc(f.victims, func(v victim) bool { return v.Reason != "ExecutorLostFailure" }); i >= 0 {
			message = f.victims[i].Message
		}
		if message != "" {
			return fmt.Sprintf(" The first error: %.*s", longest, message)
		}
	}
	return ""
}

func (r *review) failedAttemptFix() fix {
	return fix{wasted: true, Finding: Finding{
		Kind: "failed-attempt",
		Evidence: fmt.Sprintf("Attempt %s failed after %s, and the application started again from the beginning; it took %s in all.",
			r.run.Attempt, timeText(r.run.Span().Duration()), count(len(r.Record.Runs), "attempt")),
		Advice: "Mend what ended the driver; its log for this attempt has the cause. If a retry never helps this job, spark.yarn.maxAppAttempts=1 stops paying for it.",
		Method: methodWasted,
	}}
}
