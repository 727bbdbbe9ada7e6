package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"sparkledger"
)

// undo prices a fix that ends the given faults, and claims what they caused.
func (r *review) undo(f fix, faults []*fault) fix {
	f.faults = faults
	// The fix has already priced the stages that it names.
	harmed := slices.DeleteFunc(r.harmedBy(faults), func(s *sparkledger.Stage) bool { return slices.Contains(f.stages, s) })
	f.stages = append(f.stages, harmed...)
	if f.Stage == nil {
		f.Stage = refer(firstStage(faults))
	}
	if r.endedBy(faults) {
		f.wasted, f.Method = true, methodWasted
		return f
	}
	if lost := r.lostIn(harmed); f.Method == "" || len(harmed) > 0 {
		f.saves = f.saves.plus(lost)
		f.Method = strings.TrimSpace(fmt.Sprintf("%s Failed and repeated tasks, new executors warming up, and the wait for them took %v.", f.Method, lost))
	}
	if r.executorWith(f.Settings).GrantedMiB > r.plan.executor.GrantedMiB {
		f.Method += " The cost of the larger container is taken off."
	}
	return f
}

var (
	gaveUp      = regexp.MustCompile(`failed \d+ times|maximum allowable number of times`)
	interactive = regexp.MustCompile(`(?i)shell$|zeppelin|jupyter|notebook|^livy-session|^SparkSQL::|^Thrift JDBC|^kyuubi`)
)

// endedBy reports whether the faults made the whole attempt fail. A shell whose
// last query failed has still served its earlier ones.
func (r *review) endedBy(faults []*fault) bool {
	return r.failed() && !interactive.MatchString(r.run.Name) && slices.ContainsFunc(stagesOf(faults), func(s *sparkledger.Stage) bool {
		return gaveUp.MatchString(s.Failure) || aborted(s) && ofMemory(faults[0].cause)
	})
}

func aborted(stage *sparkledger.Stage) bool {
	return stage.Failure != "" || stage.Succeeded < stage.Tasks
}

// harmedBy lists the unclaimed stages that the faults struck. If an executor
// was lost, so was its output: stages that failed to fetch it or made it again
// are included.
func (r *review) harmedBy(faults []*fault) []*sparkledger.Stage {
	struck := stagesOf(faults)
	outputLost := slices.ContainsFunc(faults, func(f *fault) bool { return f.lost || f.cause == fetchFailure })
	var harmed []*sparkledger.Stage
	for i := range r.run.Stages {
		stage := &r.run.Stages[i]
		echo := outputLost && (stage.RedoneTasks > 0 || failedFetch(stage) || r.repeats(stage))
		if !r.explainedStages[stage] && (echo || slices.Contains(struck, stage)) {
			harmed = append(harmed, stage)
		}
	}
	return harmed
}

func failedFetch(stage *sparkledger.Stage) bool {
	return slices.ContainsFunc(stage.Failures, func(f sparkledger.TaskFailure) bool { return f.Reason == "FetchFailed" })
}

// repeats reports whether a stage attempt redoes one that had succeeded.
func (r *review) repeats(stage *sparkledger.Stage) bool {
	return stage.Attempt > 0 && slices.ContainsFunc(r.run.Stages, func(s sparkledger.Stage) bool {
		return s.ID == stage.ID && s.Attempt < stage.Attempt && s.Failure == ""
	})
}

// lostIn adds up failed and repeated work, and the idling that followed it.
func (r *review) lostIn(stages []*sparkledger.Stage) (lost timeSaved) {
	for _, stage := range stages {
		if r.repeats(stage) {
			lost = lost.plus(r.endSooner(stage, stage.Span().Duration()))
			continue
		}
		redone := time.Duration(stage.RedoneTasks)*stage.MedianTime + r.warmingAgain(stage)
		work := r.lessWork(stage, stage.FailedTime+redone)
		// What the stage took beyond its useful work bounds the delay, and so does
		// the time in which slots stood empty after the first failure.
		useful := max(r.spread(stage, stage.TaskTime-redone), stage.Slowest.Time)
		delay := max(r.working(stage).Duration()-useful, 0).Seconds()
		if len(stage.Failures) > 0 {
			after := sparkledger.Span{Start: stage.Failures[0].Span.End, End: stage.End}
			executors := float64(max(r.atOnce(stage.Span()), 1))
			absent := executors*after.Duration().Seconds() - r.heldSeconds(after)
			waited := min(r.idleSeconds(after), max(delay*executors-work.held, 0))
			work.held += waited
			work.wall = min(work.wall+(waited+absent)/executors, delay)
		}
		lost = lost.plus(work)
	}
	return lost
}

// warmingAgain is the task time that a stage's replacement executors spent on
// warming up, as the ones that they replaced had already done.
func (r *review) warmingAgain(stage *sparkledger.Stage) time.Duration {
	if len(stage.Failures) == 0 {
		return 0
	}
	after := sparkledger.Span{Start: stage.Failures[0].Span.End, End: stage.End}
	var lost, added int
	for _, f := range r.faults {
		if f.lost && slices.ContainsFunc(f.victims, func(v victim) bool { return v.stage == stage }) {
			lost++
		}
	}
	for i := range r.run.Executors {
		if e := &r.run.Executors[i]; after.Contains(e.Added) && e.TaskTime > 0 {
			added++
		}
	}
	// A first wave can also be slow because it has the largest files.
	each := min(max(stage.MedianColdTime-stage.MedianTime, 0), warmUp)
	return scale(each, float64(min(lost, added))*r.tasksEach())
}
