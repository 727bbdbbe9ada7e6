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
	// leadIn is scanned before the trend, to learn whether its first period is whole.
	leadIn = 48 * time.Hour
	// mostJudges bounds the memory, since each holds one job's runs in full.
	mostJudges = 4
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

	crawls []store.Crawl
	unread []store.Fetch
}

type teamState struct {
	usage    []Usage // one for each period
	clusters map[string]bool
}

// Build reads one snapshot of the database. Outlines are streamed for the costs;
// only the runs to be judged are loaded in full, a few jobs at a time.
func Build(ctx context.Context, db *store.Store, cfg *config.Config, p period.Period, now time.Time) (*Ledger, error) {
	l := &Ledger{
		config: cfg, now: now.In(cfg.Zone()), periods: periodsFor(p, cfg.Zone()), accounts: cfg.Accounts(p),
		clusters: map[string]*clusterState{}, teams: map[string]*teamState{}, jobs: map[jobKey]*Job{},
	}
	l.current, l.hasRuns = len(l.periods)-1, make([]bool, len(l.periods))
	if err := l.readBookkeeping(ctx, db); err != nil {
		return nil, fmt.Errorf("read the crawls: %w", err)
	}
	span := sparkledger.Span{Start: earlier(l.periods[0].Start, p.Start).Add(-leadIn), End: p.End}
	if err := db.Records(ctx, span, l.scan); err != nil {
		return nil, fmt.Errorf("read the runs: %w", err)
	}
	if err := l.judgeAll(ctx, db); err != nil {
		return nil, err
	}
	return l, nil
}

// judgeAll judges jobs side by side. Each changes only its own job, and reads
// a ledger that the scan has completed.
func (l *Ledger) judgeAll(ctx context.Context, db *store.Store) error {
	judges, ctx := errgroup.WithContext(ctx)
	judges.SetLimit(min(runtime.GOMAXPROCS(0), mostJudges))
	for _, job := range l.jobs {
		judges.Go(func() error {
			if err := l.judge(ctx, db, job); err != nil {
				return fmt.Errorf("judge job %q: %w", job.Name, err)
			}
			return nil
		})
	}
	return judges.Wait()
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
		l.teams[name] = &teamState{usage: make([]Usage, len(l.periods)), clusters: map[string]bool{}}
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
