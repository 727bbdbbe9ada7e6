package report

import (
	"sparkledger/internal/config"
	"sparkledger/internal/pricing"
)

// GroupedRuns adds up the runs that a workbook's formulas cannot tell apart, for
// a report with more runs than a sheet has rows.
func (r *Report) GroupedRuns() []*Run {
	type key struct {
		job    *Job
		rate   *config.Rate
		status Status
		source pricing.Source
		split  bool
	}
	var rows []*Run
	groups := map[key]*Run{}
	for _, run := range r.Runs {
		k := key{run.Job, run.Hours.Rate, run.Status, run.Charge.Source, run.Split}
		if groups[k] == nil {
			groups[k] = &Run{Job: k.job, Status: k.status, Split: k.split, HasLog: run.HasLog, Charge: pricing.Charge{Source: k.source}}
			rows = append(rows, groups[k])
		}
		group := groups[k]
		group.Hours = group.Hours.plus(run.Hours)
		if share := run.OpenShare(); share > 0 {
			group.GroupSaving.add(run.Hours.Times(share))
		}
	}
	return rows
}
