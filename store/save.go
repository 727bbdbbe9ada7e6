package store

import (
	"context"
	"errors"
	"slices"

	"github.com/goccy/go-json"

	"sparkledger"
)

// SaveRun stores an attempt and the fetch that brought it, in one transaction.
// It is safe to repeat, and never trades what is stored for something lesser.
func (s *Store) SaveRun(ctx context.Context, cluster string, run *sparkledger.Run, fetch Fetch) error {
	if run.AppID == "" || run.Start.IsZero() || run.End.IsZero() {
		return errors.New("a run needs an application id, a start and an end")
	}
	// Encoding is done first, so that other writers need not wait for it.
	encoded, err := encodeRun(run)
	if err != nil {
		return err
	}
	return s.write(ctx, func(q *session) error {
		if err := q.saveFetch(ctx, fetch); err != nil {
			return err
		}
		application, err := q.applicationRow(ctx, cluster, run.AppID)
		if err != nil {
			return err
		}
		stored, err := s.storedAttempt(ctx, q, application, run.Attempt)
		if err != nil || stored != nil && !supersedes(run, stored) {
			return err
		}
		if stored != nil && slices.Contains(run.Gaps, sparkledger.GapExecutors) {
			if encoded, err = encodeRun(withExecutorsOf(run, stored)); err != nil {
				return err
			}
		}
		return q.putRun(ctx, application, encoded)
	})
}

func (s *Store) storedAttempt(ctx context.Context, q *session, application int64, attempt string) (*sparkledger.Run, error) {
	runs, err := s.fullRuns(ctx, q, application)
	if i := slices.IndexFunc(runs, func(run *sparkledger.Run) bool { return run.Attempt == attempt }); i >= 0 {
		return runs[i], nil
	}
	return nil, err
}

// supersedes reports whether a new account of an attempt should replace the
// stored one.
func supersedes(run, stored *sparkledger.Run) bool {
	switch {
	case run.Complete != stored.Complete:
		return run.Complete
	case run.Origin == sparkledger.FromEventLog && stored.Origin == sparkledger.FromREST:
		return true
	case run.Origin == sparkledger.FromREST && stored.Origin == sparkledger.FromEventLog && stored.Complete:
		return false
	case !run.End.Equal(stored.End):
		return run.End.After(stored.End)
	default:
		return len(run.Gaps) <= len(stored.Gaps) && (run.Origin == stored.Origin || run.Origin == sparkledger.FromEventLog)
	}
}

// withExecutorsOf puts back the executors that an earlier crawl saw, and that
// compaction or the History Server has dropped since. They were dropped for being
// dead, so one that was alive then is charged up to that crawl.
func withExecutorsOf(run, earlier *sparkledger.Run) *sparkledger.Run {
	known := map[string]bool{}
	for _, e := range run.Executors {
		known[e.ID] = true
	}
	merged := *run
	merged.Executors = slices.Clone(run.Executors)
	for _, e := range earlier.Executors {
		if !known[e.ID] {
			e.Removed = earlier.Lifetime(&e).End
			merged.Executors = append(merged.Executors, e)
		}
	}
	slices.SortStableFunc(merged.Executors, func(a, b sparkledger.Executor) int { return a.Added.Compare(b.Added) })
	return &merged
}

// An encodedRun is a run in the form of its rows.
type encodedRun struct {
	*sparkledger.Run
	settings, outline, labels, detail []byte
	held                              sparkledger.Span // by the run or any executor
	coreSeconds, mibSeconds           float64
}

func encodeRun(run *sparkledger.Run) (*encodedRun, error) {
	sizing := run.Size(sparkledger.Cluster{})
	e := &encodedRun{Run: run, held: run.Span()}
	e.addUsage(run.Span(), sizing.Driver)
	for i, container := range sizing.Executors {
		e.addUsage(run.Lifetime(&run.Executors[i]), container)
	}
	var errs [4]error
	e.settings, errs[0] = json.Marshal(run.Settings) // sorts its keys, so equal settings are equal text
	e.outline, errs[1] = encodeOutline(run)
	e.labels, errs[2] = encodeLabels(run, sizing)
	e.detail, errs[3] = encodeDetail(run)
	return e, errors.Join(errs[:]...)
}

func (e *encodedRun) addUsage(span sparkledger.Span, container sparkledger.Container) {
	e.coreSeconds += span.Duration().Seconds() * container.Cores
	e.mibSeconds += span.Duration().Seconds() * float64(container.GrantedMiB)
	if span.Start.Before(e.held.Start) {
		e.held.Start = span.Start
	}
	if span.End.After(e.held.End) {
		e.held.End = span.End
	}
}

func (s *session) putRun(ctx context.Context, application int64, run *encodedRun) error {
	settings, err := s.settingsRow(ctx, run.settings)
	if err != nil {
		return err
	}
	var id int64
	_, err = s.one(ctx, `
		INSERT INTO attempt (application, attempt, name, user, spark_version, start_ms, end_ms,
			complete, failed, origin, gaps, settings, outline, log_core_seconds, log_mib_seconds)
		VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)
		ON CONFLICT DO UPDATE SET name = ?3, user = ?4, spark_version = ?5, start_ms = ?6, end_ms = ?7,
			complete = ?8, failed = ?9, origin = ?10, gaps = ?11, settings = ?12, outline = ?13,
			log_core_seconds = ?14, log_mib_seconds = ?15
		RETURNING id`,
		[]any{application, run.Attempt, run.Name, run.User, run.SparkVersion, millis(run.Start), millis(run.End),
			run.Complete, run.Failed, string(run.Origin), joinGaps(run.Gaps), settings, string(run.outline),
			run.coreSeconds, run.mibSeconds},
		&id)
	if err != nil {
		return err
	}
	if err := s.exec(ctx, `REPLACE INTO executor_label VALUES (?, ?)`, id, string(run.labels)); err != nil {
		return err
	}
	if err := s.exec(ctx, `REPLACE INTO detail VALUES (?, ?)`, id, run.detail); err != nil {
		return err
	}
	return s.widen(ctx, application, run.held)
}
