package report

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"sparkledger"
	"sparkledger/internal/app/config"
	"sparkledger/internal/period"
	"sparkledger/store"
)

const (
	trendPeriods = 13
	// leadIn is read before the trend, to learn whether its first period is whole.
	leadIn = 48 * time.Hour
	// mostAnalyses bounds the memory, since each holds one job's runs in full.
	mostAnalyses = 4
)

// A Ledger is a period's runs, priced and judged, with the history behind them.
// It holds a row for each run of the period, and only totals of earlier ones.
type Ledger struct {
	config *config.Config
	now    time.Time

	periods []period.Period // the trend's, then the reported one unless it is the last of them
	current int
	hasRuns []bool
	stored  sparkledger.Span

	accounts []config.Account
	clusters map[string]*clusterState
	teams    map[string]*teamState
	jobs     map[jobKey]*Job

	crawls   []store.Crawl
	unread   []store.Fetch
	excluded []Excluded
}

type teamState struct {
	Usage    []Usage         `json:"usage"` // one for each period
	Clusters map[string]bool `json:"clusters"`
}

// Build reads one snapshot of the database. What pricing needs is streamed; only
// the runs to be judged are loaded in full, a few jobs at a time.
func Build(ctx context.Context, db *store.Store, cfg *config.Config, p period.Period, now time.Time) (*Ledger, error) {
	return BuildFrom(ctx, db, db.Records, cfg, p, now)
}

// Records visits the applications that overlap a span, in order of start.
type Records func(context.Context, sparkledger.Span, func(sparkledger.Record) error) error

// BuildFrom is Build for some of the applications. A run's cost does not depend on the others.
func BuildFrom(ctx context.Context, db *store.Store, records Records, cfg *config.Config, p period.Period, now time.Time) (*Ledger, error) {
	l := &Ledger{
		config: cfg, now: now.In(cfg.Zone()), periods: periodsFor(p, cfg.Zone()), accounts: cfg.Accounts(p),
		clusters: map[string]*clusterState{}, teams: map[string]*teamState{}, jobs: map[jobKey]*Job{},
	}
	l.current, l.hasRuns = len(l.periods)-1, make([]bool, len(l.periods))
	if err := l.readBookkeeping(ctx, db); err != nil {
		return nil, fmt.Errorf("read the crawls: %w", err)
	}
	span := sparkledger.Span{Start: earlier(l.periods[0].Start, p.Start).Add(-leadIn), End: p.End}
	if err := records(ctx, span, l.accrue); err != nil {
		return nil, fmt.Errorf("read the runs: %w", err)
	}
	if err := l.evaluateAll(ctx, db); err != nil {
		return nil, err
	}
	l.relateJobs()
	return l, nil
}

// evaluateAll judges jobs side by side. Each changes only its own job, and reads
// a ledger that is wholly accrued.
func (l *Ledger) evaluateAll(ctx context.Context, db *store.Store) error {
	analyses, ctx := errgroup.WithContext(ctx)
	analyses.SetLimit(min(runtime.GOMAXPROCS(0), mostAnalyses))
	for _, job := range l.jobs {
		analyses.Go(func() error {
			if err := l.evaluate(ctx, db, job); err != nil {
				return fmt.Errorf("judge job %q: %w", job.Name, err)
			}
			return nil
		})
	}
	return analyses.Wait()
}

// periodsFor ends with p. A report on everything has its last weeks as its trend.
func periodsFor(p period.Period, zone *time.Location) []period.Period {
	periods := make([]period.Period, trendPeriods)
	periods[trendPeriods-1] = p
	if p.Kind == period.All {
		periods[trendPeriods-1] = period.WeekOf(p.Day(p.Days()-1), zone)
		periods = append(periods, p)
	}
	for i := trendPeriods - 1; i > 0; i-- {
		periods[i-1] = periods[i].Previous()
	}
	return periods
}

func (l *Ledger) readBookkeeping(ctx context.Context, db *store.Store) error {
	nodes, err := db.Nodes(ctx)
	if err != nil {
		return err
	}
	for name, types := range nodes {
		// Configured node types win: they are named, and include those that are not up.
		if state := l.clusterState(name); len(state.facts.Nodes) == 0 {
			state.facts.Nodes = types
		}
	}
	if l.stored, _, err = db.Extent(ctx); err != nil {
		return err
	}
	if l.unread, err = db.FailedFetches(ctx); err != nil {
		return err
	}
	if l.crawls, err = db.Crawls(ctx); err != nil {
		return err
	}
	slices.SortStableFunc(l.crawls, func(a, b store.Crawl) int { return a.Start.Compare(b.Start) })
	for _, crawl := range l.crawls {
		l.clusterState(crawl.Cluster).note(crawl)
	}
	return nil
}

func (l *Ledger) team(name string) *teamState {
	if l.teams[name] == nil {
		l.teams[name] = &teamState{Usage: make([]Usage, len(l.periods)), Clusters: map[string]bool{}}
	}
	return l.teams[name]
}

func (l *Ledger) job(key jobKey, adHoc bool) *Job {
	if l.jobs[key] == nil {
		l.jobs[key] = &Job{Team: key.team, Cluster: key.cluster, Name: key.name, AdHoc: adHoc}
	}
	return l.jobs[key]
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
