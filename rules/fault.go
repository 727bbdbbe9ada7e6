package rules

import (
	"slices"
	"strings"

	"sparkledger"
)

// A fault is one lost executor with the tasks that died with it, or one task
// that failed while its executor lived on.
type fault struct {
	cause    cause
	executor *sparkledger.Executor // nil if the log never added it
	lost     bool                  // the executor ended
	status   int                   // its exit status, if its reasons give one
	heapMiB  int64                 // its heap
	victims  []victim
}

type victim struct {
	stage *sparkledger.Stage
	sparkledger.TaskFailure
}

func (f *fault) reasons() string {
	if f.executor == nil {
		return ""
	}
	return strings.Join(f.executor.Reasons, " ")
}

// faultsOf groups a run's failures by what caused them. Where an executor was
// lost, failed fetches only echo that.
func faultsOf(run *sparkledger.Run, sizing sparkledger.Sizing) []*fault {
	victims := map[string][]victim{}
	fetches := &fault{cause: fetchFailure}
	for i := range run.Stages {
		for _, failure := range run.Stages[i].Failures {
			if v := (victim{&run.Stages[i], failure}); failure.Reason == "FetchFailed" {
				fetches.victims = append(fetches.victims, v)
			} else {
				victims[failure.Executor] = append(victims[failure.Executor], v)
			}
		}
	}
	var faults []*fault
	for i := range run.Executors {
		e := &run.Executors[i]
		if len(e.Reasons) > 0 || len(victims[e.ID]) > 0 {
			faults = append(faults, executorFaults(run, e, sizing.Executors[i], victims[e.ID])...)
		}
	}
	// In local mode the driver runs the tasks.
	for _, v := range victims["driver"] {
		faults = append(faults, &fault{cause: causeOfException(v.Message), victims: []victim{v}})
	}
	inferHeapFaults(run, faults)
	if len(fetches.victims) > 0 && !slices.ContainsFunc(faults, func(f *fault) bool { return f.lost }) {
		faults = append(faults, fetches)
	}
	return faults
}

func executorFaults(run *sparkledger.Run, e *sparkledger.Executor, size sparkledger.Container, victims []victim) []*fault {
	loss := &fault{executor: e, lost: true, heapMiB: size.HeapMiB}
	loss.cause, loss.status = causeOfLoss(run, e, victims)
	var faults []*fault
	for _, v := range victims {
		thrown := causeOfException(v.Message)
		// A kill also reaches the tasks as errors, such as a crashed Python worker.
		diedWithIt := v.Reason == "ExecutorLostFailure" || thrown == heapFault && loss.cause == heapFault ||
			thrown == unexplained && e.Removed.Sub(v.Span.End).Abs() < noticeOfLoss
		if diedWithIt && loss.cause != released {
			loss.victims = append(loss.victims, v)
		} else if v.Reason != "ExecutorLostFailure" {
			faults = append(faults, &fault{cause: thrown, executor: e, victims: []victim{v}})
		}
	}
	// A signal to an executor without tasks is how managers end one at shutdown.
	signalOnly := loss.cause == unexplained || loss.cause == probableKill
	tasksKnown := !slices.Contains(run.Gaps, sparkledger.GapTasks)
	if loss.cause == released || signalOnly && tasksKnown && len(loss.victims) == 0 {
		return faults
	}
	return append(faults, loss)
}

// open lists the faults that no finding explains yet and whose cause matches.
func (r *review) open(matches func(cause) bool) []*fault {
	var open []*fault
	for _, f := range r.faults {
		if !r.explainedFaults[f] && matches(f.cause) {
			open = append(open, f)
		}
	}
	return open
}

func ofMemory(c cause) bool { return c.besideHeap() || c.inHeap() }

// stagesOf lists the stages in which the faults struck, in order of first strike.
func stagesOf(faults []*fault) []*sparkledger.Stage {
	var stages []*sparkledger.Stage
	for _, f := range faults {
		for _, v := range f.victims {
			if !slices.Contains(stages, v.stage) {
				stages = append(stages, v.stage)
			}
		}
	}
	return stages
}

func firstStage(faults []*fault) *sparkledger.Stage {
	if stages := stagesOf(faults); len(stages) > 0 {
		return stages[0]
	}
	return nil
}

// inStage is " in stage 2 (save at ...)" for the faults' first stage, if any.
func inStage(faults []*fault) string {
	switch stages := stagesOf(faults); len(stages) {
	case 0:
		return ""
	case 1:
		return " in " + stageText(stages[0])
	default:
		return " in " + stageText(stages[0]) + " and " + count(len(stages)-1, "other")
	}
}

func allCausedBy(faults []*fault, c cause) bool {
	return !slices.ContainsFunc(faults, func(f *fault) bool { return f.cause != c })
}

// driverCause reads from YARN's diagnostics what ended the attempt's driver or
// application master. They describe the last attempt, and the earlier ones are
// taken to have died the same way: a killed driver closes its log as any other.
func driverCause(in Input) cause {
	app := in.Record.YARN
	if app == nil || app.FinalStatus != "FAILED" || in.Run == nil && !strings.EqualFold(app.Type, "SPARK") {
		return released
	}
	// A job that was aborted quotes the reason for which its executor was lost.
	if strings.Contains(app.Diagnostics, "Job aborted") || strings.Contains(app.Diagnostics, "ExecutorLostFailure") {
		return released
	}
	c, _ := causeIn(app.Diagnostics)
	return c
}

func isLastAttempt(in Input) bool {
	runs := in.Record.Runs
	return len(runs) == 0 || runs[len(runs)-1].Attempt == in.Run.Attempt
}
