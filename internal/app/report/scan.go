package report

import (
	"cmp"
	"time"

	"sparkledger"
	"sparkledger/internal/app/config"
	"sparkledger/internal/period"
	"sparkledger/internal/pricing"
)

type jobKey struct{ team, cluster, name string }

// An application is what is kept of each one in a job's history: enough to
// choose those that are loaded in full.
type application struct {
	id     string
	start  int64  // in Unix milliseconds
	tuning uint64 // changes when its settings do; zero without a log
}

// scan charges one application's outline to each period that it overlaps.
func (l *Ledger) scan(record sparkledger.Record) error {
	traits, span := traitsOf(record), spanOf(record)
	var adHoc bool
	traits.Job, adHoc = l.config.JobOf(&traits)
	l.seen(record.Cluster, span)

	var job *Job
	for i, p := range l.periods {
		if span.End.Before(p.Start) || !span.Start.Before(p.End) {
			continue
		}
		charges := pricing.Charges(record, l.cluster(record.Cluster), p.Span)
		if len(charges) == 0 {
			continue
		}
		match := l.config.TeamAt(&traits, charges[0].Span.Start)
		owner := l.job(jobKey{match.Team, record.Cluster, traits.Job}, adHoc)
		if owner != job {
			job = owner
			job.history = append(job.history, application{record.AppID, span.Start.UnixMilli(), tuningOf(lastRun(record))})
		}
		l.book(i, job, record, charges)
		if i == l.current {
			job.runs = append(job.runs, l.runsOf(record, job, match, charges)...)
		}
	}
	return nil
}

// book adds charges to the trend, and to the job's figures for the period before.
func (l *Ledger) book(index int, job *Job, record sparkledger.Record, charges []pricing.Charge) {
	l.hasRuns[index] = true
	team := l.team(job.Team)
	team.clusters[job.Cluster] = true
	for _, charge := range charges {
		usage := l.usageOf(record, charge)
		team.usage[index].add(usage...)
		if index == l.current-1 {
			job.Before.Runs++
			job.Before.Usage.add(usage...)
		}
	}
}

// usageOf divides a charge among the rates that were in force during it.
func (l *Ledger) usageOf(record sparkledger.Record, charge pricing.Charge) (usage Usage) {
	add := func(part pricing.Charge) {
		usage.add(hoursOf(l.config.RateAt(record.Cluster, part.Span.Start), part.CoreSeconds, part.MiBSeconds))
	}
	changes := l.config.RateChanges(record.Cluster, charge.Span)
	if len(changes) == 0 {
		add(charge)
		return usage
	}
	start := charge.Span.Start
	for _, end := range append(changes, charge.Span.End) {
		for _, part := range pricing.Charges(record, l.cluster(record.Cluster), sparkledger.Span{Start: start, End: end}) {
			if part.Run == charge.Run {
				add(part)
			}
		}
		start = end
	}
	return usage
}

func (l *Ledger) runsOf(record sparkledger.Record, job *Job, match config.Match, charges []pricing.Charge) []*Run {
	traits, split := traitsOf(record), !within(spanOf(record), l.periods[l.current])
	runs := make([]*Run, len(charges))
	for i, charge := range charges {
		run := &Run{
			Job: job, AppID: record.AppID, Name: traits.Name, User: traits.User, Queue: traits.Queue, Type: "SPARK",
			TeamRule: match.Rule(), Status: statusOf(record, charge.Run),
			Charge: charge, Usage: l.usageOf(record, charge), Split: split,
		}
		if app := record.YARN; app != nil {
			run.Type, run.FinalStatus, run.Start, run.End = app.Type, app.FinalStatus, app.Start, app.End
			if i == 0 && !split && billedByYARN(charge) {
				run.yarnMiBSeconds = float64(app.MiBSeconds)
			}
		}
		if logged := charge.Run; logged != nil {
			run.Attempt, run.SparkVersion, run.Start, run.End = logged.Attempt, logged.SparkVersion, logged.Start, logged.End
			run.HasLog, run.Complete, run.Executors = true, logged.Complete, len(logged.Executors)
		}
		run.Charge.Run = nil // an outline is too large to keep for every run
		runs[i] = run
	}
	return runs
}

func billedByYARN(charge pricing.Charge) bool {
	return charge.Source == pricing.FromYARN || charge.Source == pricing.FromYARNAndLog
}

func within(span sparkledger.Span, p period.Period) bool {
	return !span.Start.Before(p.Start) && !span.End.After(p.End)
}

func traitsOf(record sparkledger.Record) config.Traits {
	traits := config.Traits{Cluster: record.Cluster}
	if run := lastRun(record); run != nil {
		traits.Name, traits.User, traits.Settings = run.Name, run.User, run.Settings
		traits.Labels, traits.SparkVersion = run.Labels, run.SparkVersion
		traits.Queue, traits.Tags = run.Settings["spark.yarn.queue"], splitList(run.Settings["spark.yarn.tags"])
	}
	if app := record.YARN; app != nil {
		traits.Name, traits.User = cmp.Or(traits.Name, app.Name), cmp.Or(traits.User, app.User)
		traits.Queue, traits.Tags = cmp.Or(app.Queue, traits.Queue), append(traits.Tags, app.Tags...)
	}
	return traits
}

// spanOf is all the time for which an application can be charged.
func spanOf(record sparkledger.Record) sparkledger.Span {
	var span sparkledger.Span
	widen := func(t time.Time) {
		if t.IsZero() {
			return
		}
		if span.Start.IsZero() || t.Before(span.Start) {
			span.Start = t
		}
		if t.After(span.End) {
			span.End = t
		}
	}
	if app := record.YARN; app != nil {
		widen(app.Start)
		widen(app.End)
	}
	for _, run := range record.Runs {
		widen(run.Start)
		widen(run.End)
		for i := range run.Executors {
			widen(run.Executors[i].Removed)
		}
	}
	return span
}
