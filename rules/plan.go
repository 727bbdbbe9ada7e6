package rules

import (
	"maps"

	"sparkledger"
)

// mostSaved caps the savings of one attempt. Even a failed attempt would have
// cost something had it been stopped at once.
const mostSaved = 0.95

const methodWasted = "The attempt failed and has to be run again, so 95% of its cost counts as saved."

// A plan is a run with some fixes applied.
type plan struct {
	settings map[string]string
	executor sparkledger.Container // the default executor under those settings
	// held is the time for which executors are held, and wall the run's length.
	held, wall float64 // seconds
	wasted     bool
	atMost     float64
}

func (r *review) asRun() plan {
	return plan{
		settings: map[string]string{},
		executor: r.executor,
		held:     r.heldSeconds(r.run.Span()),
		wall:     r.run.Span().Duration().Seconds(),
	}
}

func (r *review) apply(f fix) {
	maps.Copy(r.plan.settings, f.Settings)
	if len(f.Settings) > 0 {
		r.plan.executor = r.executorWith(nil)
	}
	r.plan.held = max(r.plan.held-f.saves.held, 0)
	r.plan.wall = max(r.plan.wall-f.saves.wall, 0)
	r.plan.wasted = r.plan.wasted || f.wasted
	r.plan.atMost = max(r.plan.atMost, f.atMost)
	for _, stage := range f.stages {
		r.explainedStages[stage] = true
	}
	for _, fault := range f.faults {
		r.explainedFaults[fault] = true
	}
}

// cost prices a plan. Settings resize only the executors of the default size.
func (r *review) cost(p plan) float64 {
	if p.wasted {
		return 0
	}
	// With fewer cores each, the same work takes that much more executor time.
	stretch := max(ratio(r.executor.Cores, p.executor.Cores), 1)
	var executors, held float64
	for i, size := range r.sizing.Executors {
		lifetime := r.run.Lifetime(&r.run.Executors[i]).Clip(r.run.Span()).Duration().Seconds()
		held += lifetime
		if r.isDefault(i) {
			size.Cores *= ratio(p.executor.Cores, r.executor.Cores)
			size.GrantedMiB = p.executor.GrantedMiB
			lifetime *= stretch
		}
		executors += lifetime * r.perSecond(size)
	}
	cost := executors*ratio(p.held, held) + p.wall*r.perSecond(r.sizing.Driver)
	if p.atMost > 0 {
		return min(cost, p.atMost)
	}
	return cost
}

func (r *review) isDefault(executor int) bool {
	return r.run.Executors[executor].Profile == 0 && r.sizing.Executors[executor].GrantedMiB == r.executor.GrantedMiB
}

func (r *review) perSecond(c sparkledger.Container) float64 {
	return r.Rate.Cost(c.Cores, float64(c.GrantedMiB))
}
