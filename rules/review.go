package rules

import (
	"maps"

	"sparkledger"
)

// A review is one attempt as the rules see it: the facts, and the plan that the
// fixes found so far add up to. Rules only read it.
type review struct {
	Input
	limits Thresholds
	job    *Job

	run    *sparkledger.Run
	sizing sparkledger.Sizing
	// executor is the default container with the cores that executors really had.
	executor sparkledger.Container
	faults   []*fault
	// own is what this run needed; worst covers the job's other recent ones too.
	own, worst demand

	plan            plan
	explainedStages map[*sparkledger.Stage]bool
	explainedFaults map[*fault]bool
}

func newReview(in Input, job *Job) *review {
	if app := in.Record.YARN; app != nil && app.Allocation.StepMiB > 0 {
		in.Cluster.Reported = app.Allocation
	}
	r := &review{
		Input: in, limits: job.limits, job: job, run: in.Run,
		sizing:          in.Run.Size(in.Cluster),
		explainedStages: map[*sparkledger.Stage]bool{},
		explainedFaults: map[*fault]bool{},
	}
	r.executor = r.sizing.Default
	if _, stated := r.run.Settings[keyCores]; !stated && len(r.run.Executors) > 0 {
		r.executor.Cores = r.sizing.Executors[0].Cores
	}
	r.faults = faultsOf(r.run, r.sizing)
	r.own = r.demand()
	r.worst = r.own.with(job.worst)
	r.plan = r.asRun()
	return r
}

// judge runs the rules in turn, each on the run as the earlier ones fixed it.
func (r *review) judge() Verdict {
	var verdict Verdict
	asRun := r.cost(r.plan)
	cheapest := asRun
	for _, rule := range All() {
		answer := rule.check(r)
		if answer.unknown != nil {
			unknown := *answer.unknown
			unknown.Rule = rule.Name
			verdict.NotAssessed = append(verdict.NotAssessed, unknown)
		}
		for _, f := range answer.fixes {
			r.apply(f)
			// Measuring from the cheapest plan so far makes a later saving first
			// pay for a container that an earlier fix enlarged.
			fixed := max(r.cost(r.plan), asRun*(1-mostSaved))
			f.Rule, f.Share = rule.Name, ratio(max(cheapest-fixed, 0), asRun)
			cheapest = min(cheapest, fixed)
			verdict.Findings = append(verdict.Findings, f.Finding)
		}
	}
	verdict.Settings = r.plan.settings
	for i := range verdict.Findings {
		reconcile(&verdict.Findings[i], verdict.Settings)
	}
	return verdict
}

// reconcile gives a finding the final value of each of its keys.
func reconcile(f *Finding, final map[string]string) {
	settled := make(map[string]string, len(f.Settings))
	for key := range f.Settings {
		settled[key] = final[key]
	}
	if !maps.Equal(settled, f.Settings) {
		f.Advice += " Another finding of this run takes that further; the settings given here serve both."
	}
	f.Settings = settled
}

// unexplainedStages lists the stages whose waste no finding has claimed.
func (r *review) unexplainedStages() []*sparkledger.Stage {
	stages := make([]*sparkledger.Stage, 0, len(r.run.Stages))
	for i := range r.run.Stages {
		if stage := &r.run.Stages[i]; !r.explainedStages[stage] && stage.Succeeded > 0 {
			stages = append(stages, stage)
		}
	}
	return stages
}

// failed reports whether the attempt is known to have ended in failure.
func (r *review) failed() bool {
	app := r.Record.YARN
	return r.run.Failed || !isLastAttempt(r.Input) || app != nil && app.FinalStatus == "FAILED"
}

// finished reports whether the attempt did all of its work. An application that
// was killed still closes its log.
func (r *review) finished() bool {
	app := r.Record.YARN
	return r.run.Complete && !r.failed() && (app == nil || app.FinalStatus != "KILLED")
}

// setting reads a Spark property as it will be once the plan is applied.
func (r *review) setting(key string) string {
	if value, ok := r.plan.settings[key]; ok {
		return value
	}
	return r.run.Settings[key]
}
