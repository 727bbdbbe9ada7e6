package rules

import (
	"fmt"
	"math"
	"time"

	"sparkledger"
)

const (
	keyInstances        = "spark.executor.instances"
	keyDynamic          = "spark.dynamicAllocation.enabled"
	keyInitialExecutors = "spark.dynamicAllocation.initialExecutors"
	keyMinExecutors     = "spark.dynamicAllocation.minExecutors"
	keyMaxExecutors     = "spark.dynamicAllocation.maxExecutors"
	keyIdleTimeout      = "spark.dynamicAllocation.executorIdleTimeout"
	keyTracking         = "spark.dynamicAllocation.shuffleTracking.enabled"
	keyShuffleHold      = "spark.dynamicAllocation.shuffleTracking.timeout"
	keyService          = "spark.shuffle.service.enabled"

	// executorStart is paid for before a new executor takes its first task.
	executorStart = 5 * time.Second
)

func checkIdle(r *review) outcome {
	if unknown, ok := r.lacks(sparkledger.GapTasks, sparkledger.GapStages); ok {
		return unknown
	}
	// A task that was still running has no end event, and would pass for idle time.
	if !r.run.Complete {
		return unfinished
	}
	if r.plan.wasted {
		return outcome{}
	}
	timeout := r.idleTimeout()
	kept := r.keptSpans()
	idle, freed, _ := r.idleTime(timeout, kept)
	held := r.heldSeconds(r.run.Span())
	if ratio(freed, held) < r.limits.Idle.IdleShare {
		return outcome{}
	}
	executors := r.atOnce(r.run.Span())
	f := fix{Finding: Finding{Evidence: fmt.Sprintf("Up to %s stood without a task for %s of the %s held (%s).",
		count(executors, "executor"), timeText(seconds(idle)), timeText(seconds(held)), percent(ratio(idle, held)))}}

	needed := max(int(math.Ceil(float64(r.worst.tasksAtOnce)/r.tasksEach())), 1)
	surplus := held * (1 - ratio(needed, executors))
	if surplus >= freed && !r.dynamic() && containerised(r.run) {
		f.Kind, f.saves = "surplus", timeSaved{held: surplus}
		f.Evidence += fmt.Sprintf(" The job never has more than %s ready at once.", count(r.worst.tasksAtOnce, "task"))
		f.Settings = map[string]string{keyInstances: itoa(needed)}
		f.Advice = fmt.Sprintf("Ask for %s instead of %d.", count(needed, "executor"), executors)
		f.Method = "The executors that no task could use are saved for the whole run."
		return flagged(f)
	}
	_, freed, restarts := r.idleTime(timeout, append(kept, r.shuffleSpans()...))
	if ratio(freed, held) < r.limits.Idle.IdleShare {
		return outcome{}
	}
	f.Kind = "waiting"
	if f.Settings, f.Advice = r.releaseAfter(timeout, executors); len(f.Settings) == 0 {
		f.Advice = "Dynamic allocation is already set to release them, so something holds them. Most often it is a cache: unpersist what is no longer read, or set spark.dynamicAllocation.cachedExecutorIdleTimeout."
		f.Method = "The cause is not known, so no saving is claimed."
		return flagged(f)
	}
	f.saves = timeSaved{held: freed, wall: -ratio(restarts, executors) * executorStart.Seconds()}
	f.Method = fmt.Sprintf("Each wait is saved from its first %s on, less %s to start the executor again: %s of executor time.",
		timeText(timeout), timeText(executorStart), timeText(seconds(freed)))
	return flagged(f)
}

func (r *review) dynamic() bool { return r.run.Settings.Bool(keyDynamic, false) }

// idleTimeout is Spark's default of a minute, or less for a run of under ten.
func (r *review) idleTimeout() time.Duration {
	return min(max((r.run.Span().Duration()/10).Round(10*time.Second), 10*time.Second), time.Minute)
}

// idleTime adds up the executors' waits outside the kept spans, and the part of
// them that releasing executors after the timeout would free.
func (r *review) idleTime(timeout time.Duration, kept []sparkledger.Span) (idle, freed float64, restarts int) {
	kept = union(kept)
	for i := range r.run.Executors {
		e := &r.run.Executors[i]
		for _, gap := range e.Idle {
			wait := gap.Duration()
			for _, span := range kept {
				wait -= gap.Clip(span).Duration()
			}
			idle += max(wait, 0).Seconds()
			needsRestart := gap.End.Before(r.run.Lifetime(e).End)
			if wait -= timeout; needsRestart {
				wait -= executorStart
			}
			if wait > 0 {
				freed += wait.Seconds()
				if needsRestart {
					restarts++
				}
			}
		}
	}
	return idle, freed, restarts
}

// keptSpans are the stages that other findings explain, those that were cut short
// with tasks still running, and the times in which executors hold a cache that
// will be read again.
func (r *review) keptSpans() []sparkledger.Span {
	var kept []sparkledger.Span
	for i := range r.run.Stages {
		if stage := &r.run.Stages[i]; r.explainedStages[stage] || aborted(stage) && !r.finished() {
			kept = append(kept, stage.Span())
		}
	}
	for _, c := range r.cacheLives() {
		if c.reads > 1 {
			kept = append(kept, sparkledger.Span{Start: c.stages[0].End, End: c.stages[len(c.stages)-1].Start})
		}
	}
	return kept
}

// shuffleSpans are the stages through which Spark keeps the executors that hold
// their shuffle files. With a shuffle service it need not.
func (r *review) shuffleSpans() (spans []sparkledger.Span) {
	if r.run.Settings.Bool(keyService, false) || !r.run.SparkAtLeast(3, 0) {
		return nil
	}
	for i := range r.run.Stages {
		if stage := &r.run.Stages[i]; stage.Shuffled || stage.ShuffleWriteBytes > 0 {
			spans = append(spans, stage.Span())
		}
	}
	return spans
}

// releaseAfter gives the settings that let Spark release an idle executor.
func (r *review) releaseAfter(timeout time.Duration, executors int) (map[string]string, string) {
	conf, value := r.run.Settings, itoa(timeout.Seconds())+"s"
	settings := map[string]string{}
	advice := fmt.Sprintf("Let dynamic allocation release executors after %s without a task.", timeText(timeout))
	if !r.dynamic() {
		// The cap keeps the job from growing beyond what it asks for today. Spark
		// refuses to start with a cap below the initial number.
		initial := max(conf.Int(keyInstances, 0), conf.Int(keyInitialExecutors, 0))
		settings[keyDynamic], settings[keyMaxExecutors] = "true", itoa(max(int64(executors), initial))
	}
	if duration(conf[keyIdleTimeout], "s", time.Minute) > timeout {
		settings[keyIdleTimeout] = value
	}
	if conf.Int(keyMinExecutors, 0) > 0 {
		settings[keyMinExecutors] = "0"
	}
	if len(r.run.Caches) > 0 {
		advice += " An executor that holds a cache is kept, so unpersist what is no longer read."
	}
	switch {
	case conf.Bool(keyService, false):
	case r.run.SparkAtLeast(3, 0):
		if !conf.Bool(keyTracking, false) {
			settings[keyTracking] = "true"
		}
		if duration(conf[keyShuffleHold], "ms", math.MaxInt64) > timeout {
			settings[keyShuffleHold] = value
		}
		advice += " Without a shuffle service, shuffle output that is needed after such a wait is computed again."
	default:
		settings[keyService] = "true"
		advice += " This version of Spark needs the external shuffle service on the nodes for that."
	}
	return settings, advice
}
