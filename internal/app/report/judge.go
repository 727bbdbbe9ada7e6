package report

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"sparkledger"
	"sparkledger/internal/app/config"
	"sparkledger/internal/pricing"
	"sparkledger/rules"
	"sparkledger/store"
)

const (
	// recentRuns before the period are judged with it, as the job's history.
	recentRuns = 10
	// runsBeforeChange are judged from before a job's last change of settings,
	// so that an older fix keeps its place in the report.
	runsBeforeChange = 5
	// heldRecords bounds the memory of a job with many runs. The rest are loaded twice.
	heldRecords = 256
)

var allRules = rules.All()

// A hearing runs the rules over some consecutive applications of one job.
type hearing struct {
	*Ledger
	db   *store.Store
	job  *Job
	rows map[string][]*Run // of the period, by application
	// rate prices the job's whole history, or a new rate would pass for a
	// regression or a fix.
	rate *config.Rate
}

// judge gives a job's runs their findings, and the job its actions and its fix.
func (l *Ledger) judge(ctx context.Context, db *store.Store, job *Job) error {
	defer func() { job.history = nil }()
	if len(job.runs) == 0 {
		return nil
	}
	slices.SortFunc(job.history, func(a, b application) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.id, b.id))
	})
	job.history = slices.Compact(job.history)
	slices.SortFunc(job.runs, func(a, b *Run) int {
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.AppID, b.AppID), cmp.Compare(a.Attempt, b.Attempt))
	})
	latest := job.runs[len(job.runs)-1].Usage
	h := hearing{l, db, job, map[string][]*Run{}, latest[len(latest)-1].Rate}
	for _, run := range job.runs {
		h.rows[run.AppID] = append(h.rows[run.AppID], run)
	}
	judge := h.judgeTogether
	if job.AdHoc {
		judge = h.judgeApart
	}
	if err := judge(ctx); err != nil {
		return err
	}
	return h.addLinks(ctx)
}

func (h *hearing) inPeriod(app application) bool { return h.rows[app.id] != nil }

// judgeApart takes each run of ad hoc work as a job of its own.
func (h *hearing) judgeApart(ctx context.Context) error {
	for i, app := range h.job.history {
		if h.inPeriod(app) {
			if _, _, err := h.hear(ctx, i, i+1); err != nil {
				return err
			}
		}
	}
	h.conclude(h.job, nil, nil)
	return nil
}

func (h *hearing) judgeTogether(ctx context.Context) error {
	history := h.job.history
	first := slices.IndexFunc(history, h.inPeriod)
	from := max(first-recentRuns, 0)
	outcomes, settings, err := h.hear(ctx, from, len(history))
	if err != nil {
		return err
	}
	recent := outcomes[:first-from]
	if change := lastChange(history); change > 0 && change-runsBeforeChange < from && from > 0 {
		older, _, err := h.hear(ctx, max(change-runsBeforeChange, 0), min(change+1, from))
		if err != nil {
			return err
		}
		outcomes = append(older, outcomes...)
	}
	h.job.fix = findFix(outcomes)
	h.conclude(h.job, recent, settings)
	return nil
}

// lastChange is the index of the first application with the job's present
// settings, and zero if they never changed.
func lastChange(history []application) int {
	var change int
	var tuning uint64
	for i, app := range history {
		if app.tuning == 0 {
			continue
		}
		if tuning != 0 && app.tuning != tuning {
			change = i
		}
		tuning = app.tuning
	}
	return change
}

// hear judges history[from:to], and gives the settings that cover the period's runs.
func (h *hearing) hear(ctx context.Context, from, to int) ([]outcome, map[string]string, error) {
	held := map[int]pricedRecord{}
	load := func(i int) (pricedRecord, error) {
		if priced, ok := held[i]; ok {
			return priced, nil
		}
		record, err := h.db.Record(ctx, h.job.Cluster, h.job.history[i].id)
		if err != nil {
			return pricedRecord{}, err
		}
		priced := pricedRecord{record, h.attemptsOf(record)}
		if len(held) < heldRecords {
			held[i] = priced
		}
		return priced, nil
	}
	judge := rules.NewJob(h.config.Rules)
	for i := from; i < to; i++ {
		record, err := load(i)
		if err != nil {
			return nil, nil, err
		}
		for _, attempt := range record.attempts {
			judge.Observe(attempt.Input)
		}
	}
	// The period comes first, so that the advice covers its runs and no older ones.
	outcomes := make([]outcome, to-from)
	var settings map[string]string
	for _, inPeriod := range []bool{true, false} {
		for i := from; i < to; i++ {
			if h.inPeriod(h.job.history[i]) != inPeriod {
				continue
			}
			record, err := load(i)
			if err != nil {
				return nil, nil, err
			}
			outcomes[i-from] = h.judgeOne(judge, i, record)
		}
		if inPeriod {
			settings = judge.Settings()
		}
	}
	return outcomes, settings, nil
}

type pricedRecord struct {
	sparkledger.Record
	attempts []attempt
}

type attempt struct {
	rules.Input
	hours Hours
}

func (h *hearing) attemptsOf(record sparkledger.Record) []attempt {
	cluster := h.cluster(record.Cluster)
	var attempts []attempt
	for _, charge := range pricing.Charges(record, cluster, pricing.AllTime) {
		hours := hoursOf(h.rate, charge.CoreSeconds, charge.MiBSeconds)
		attempts = append(attempts, attempt{rules.Input{Record: record, Run: charge.Run, Cluster: cluster, Rate: h.rate.Price()}, hours})
	}
	return attempts
}

// judgeOne judges each attempt of an application, and fills in its rows.
func (h *hearing) judgeOne(judge *rules.Job, index int, record pricedRecord) outcome {
	last, start := lastRun(record.Record), time.UnixMilli(h.job.history[index].start)
	o := outcome{
		index: index, start: start, inPeriod: h.periods[h.current].Contains(start), status: statusOf(record.Record, last),
		hours: Hours{Rate: h.rate}, tuning: tuningSettings(last), flagged: map[string]flag{},
	}
	if last != nil {
		o.inputBytes = float64(last.SourceBytes())
	}
	for _, attempt := range record.attempts {
		verdict := judge.Judge(attempt.Input)
		o.hours = o.hours.plus(attempt.hours)
		for _, finding := range verdict.Findings {
			f := o.flagged[finding.Rule]
			o.flagged[finding.Rule] = flag{
				saving:  f.saving.plus(attempt.hours.Times(finding.Share)),
				kinds:   append(f.kinds, finding.Kind),
				advised: slices.AppendSeq(f.advised, maps.Keys(finding.Settings)),
			}
		}
		o.unassessed = verdict.NotAssessed // the last attempt decides
		for _, row := range h.rows[record.AppID] {
			if attempt.Run == nil || attempt.Run.Attempt == row.Attempt {
				row.take(verdict)
			}
		}
	}
	return o
}

func (r *Run) take(verdict rules.Verdict) {
	r.NotAssessed, r.Settings = verdict.NotAssessed, verdict.Settings
	r.Findings = make([]Finding, len(verdict.Findings))
	for i, finding := range verdict.Findings {
		r.Findings[i] = Finding{finding, Open}
	}
}
