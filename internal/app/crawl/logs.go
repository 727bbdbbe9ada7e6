package crawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"sparkledger"
	"sparkledger/history/eventlog"
	"sparkledger/internal/base/remote"
	"sparkledger/internal/base/scrub"
	"sparkledger/store"
)

// A listedLog is an event log that a source offers, on a server or on disk.
type listedLog struct {
	key         string // its name in the database and in messages
	fingerprint string // changes when the log does; empty if the source cannot tell
	start, end  time.Time
	// growing logs are dear to fetch and likely to change again.
	growing bool
	// read may give a part of the run beside an error.
	read func(ctx context.Context, last store.Fetch) (*sparkledger.Run, error)
}

// A tally counts what a visit did with the logs that it listed.
type tally struct {
	store.Crawl
	unchanged  int // stored by an earlier crawl
	postponed  int // unfinished, and not yet due again
	tooOld     int // ended before Since
	unfinished int // of Read
	rebuilt    int // of Read: made from REST summaries
	badPaths   int // files and folders that gave no logs

	mu          sync.Mutex
	failuresRun int // applications in a row that the server failed to deliver
}

// readLogs reads and stores each log that is due, and records every failure.
func (v *visit) readLogs(ctx context.Context, logs []listedLog) error {
	fetches, err := v.store.Fetches(ctx, v.Cluster, v.Source)
	if err != nil {
		return storeError{err}
	}
	v.Listed = len(logs)
	due := v.selectDue(logs, fetches)
	v.progress(len(due), 0)

	// Stopping early lets the logs under way finish; only the queue is dropped.
	workers, stopped := errgroup.WithContext(ctx)
	workers.SetLimit(v.Config.Crawl.Concurrency)
	for _, log := range due {
		workers.Go(func() error {
			defer v.progress(0, 1)
			if stopped.Err() != nil {
				return ctx.Err()
			}
			return v.readLog(ctx, log, fetches[log.key])
		})
	}
	err = workers.Wait()
	if left := v.left(); err != nil && left > 0 && !errors.As(err, &storeError{}) {
		return fmt.Errorf("stopped early, with %s left for the next crawl: %w", count(left, "log"), err)
	}
	return err
}

func (t *tally) left() int {
	return t.Listed - t.Read - t.Failed - t.unchanged - t.postponed - t.tooOld
}

// selectDue puts the oldest logs first, as they are the next to be deleted, and
// those that failed before last, so that they cannot starve the others.
func (v *visit) selectDue(logs []listedLog, fetches map[string]store.Fetch) []listedLog {
	var due []listedLog
	for _, log := range logs {
		last := fetches[log.key]
		if v.sawEnd(log.end); last.Done && log.end.IsZero() {
			v.sawEnd(last.At) // a file's run had ended by then
		}
		switch {
		case v.Refetch || isDue(log, last, v.Start):
			due = append(due, log)
		case last.Error != "":
			v.Failed++
			v.log.Warn(fmt.Sprintf("%s: still unread after %s, next try after %s: %s",
				log.key, count(last.Tries, "crawl"), v.when(nextTry(last)), last.Error),
				"event", "log_failed", "log", log.key)
		case last.Done || last.Fingerprint == log.fingerprint:
			v.unchanged++
		default:
			v.postponed++
		}
	}
	slices.SortStableFunc(due, func(a, b listedLog) int {
		return cmp.Or(failures(fetches[a.key])-failures(fetches[b.key]), a.start.Compare(b.start))
	})
	return due
}

func (t *tally) sawEnd(end time.Time) {
	if !end.IsZero() && (t.OldestListed.IsZero() || end.Before(t.OldestListed)) {
		t.OldestListed = end
	}
}

// stopsSource reports whether a failed read is no fault of its log, and would
// meet every other log too.
func stopsSource(ctx context.Context, err error) bool {
	return ctx.Err() != nil || errors.Is(err, remote.ErrUnavailable) || errors.Is(err, remote.ErrCredentials)
}

// readLog returns an error only if the visit should stop.
func (v *visit) readLog(ctx context.Context, log listedLog, last store.Fetch) error {
	run, readErr := log.read(ctx, last)
	if readErr != nil && stopsSource(ctx, readErr) {
		return readErr
	}
	if errors.Is(readErr, eventlog.ErrNotALog) || errors.Is(readErr, eventlog.ErrNotStarted) || errors.Is(readErr, errMoved) {
		v.countSkipped(log, readErr)
		return nil
	}
	if run != nil && (run.Start.IsZero() || run.End.IsZero()) {
		run, readErr = nil, errors.New("the application's start or end is not stated")
	}
	tooOld := readErr == nil && run.Complete && run.End.Before(v.Since)
	// A failed refetch must not mark a stored log as unread.
	stillStored := readErr != nil && last.Done && last.Fingerprint == log.fingerprint
	if !tooOld && !stillStored {
		if err := v.save(ctx, run, v.fetchAfter(log, last, run, readErr)); err != nil {
			return storeError{err}
		}
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	if readErr != nil {
		if run != nil {
			readErr = fmt.Errorf("%w; the part that could be read is kept", readErr)
		}
		return v.countFailure(log, last, readErr)
	}
	v.failuresRun = 0
	if run.Complete {
		v.sawEnd(run.End)
	}
	if tooOld {
		v.tooOld++
		return nil
	}
	v.Read++
	if !run.Complete {
		v.unfinished++
	}
	if run.Origin == sparkledger.FromREST {
		v.rebuilt++
	}
	return nil
}

func (v *visit) fetchAfter(log listedLog, last store.Fetch, run *sparkledger.Run, readErr error) store.Fetch {
	fetch := store.Fetch{
		Cluster: v.Cluster, Source: v.Source, Key: log.key, Fingerprint: log.fingerprint,
		At: v.Now(), Tries: 1, AppStart: log.start,
	}
	if run != nil {
		fetch.AppStart = run.Start
		fetch.Done = run.Complete && readErr == nil
	}
	if readErr != nil {
		fetch.Error = scrub.Text(readErr.Error(), 1000)
	}
	sameOutcome := !fetch.Done && (last.Error == "") == (readErr == nil)
	if sameOutcome && (log.growing || last.Fingerprint == log.fingerprint) {
		fetch.Tries = last.Tries + 1
	}
	return fetch
}

func (v *visit) save(ctx context.Context, run *sparkledger.Run, fetch store.Fetch) error {
	if run == nil {
		return v.store.SaveFetch(ctx, fetch)
	}
	cluster, err := v.clusterOf(ctx, run.AppID)
	if err != nil {
		return err
	}
	return v.store.SaveRun(ctx, cluster, run, fetch)
}

// countSkipped is for what is no failure: a foreign file, or a log that the next crawl will find.
func (v *visit) countSkipped(log listedLog, why error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !errors.Is(why, eventlog.ErrNotALog) {
		v.postponed++
		return
	}
	v.Listed--
	v.log.Info(fmt.Sprintf("%s: skipped, %v", log.key, why), "event", "file_skipped", "log", log.key)
}

// mostFailuresInARow is where faults of single applications begin to look like a fault of the server.
const mostFailuresInARow = 8

func (v *visit) countFailure(log listedLog, last store.Fetch, err error) error {
	v.Failed++
	v.log.Warn(describe(log.key, err), "event", "log_failed", "log", log.key)
	ownFault := last.Error != "" || errors.Is(err, remote.ErrNotFound) || errors.Is(err, eventlog.ErrTooLarge)
	if v.source.kind != historyServer || ownFault {
		return nil
	}
	if v.failuresRun++; v.failuresRun >= mostFailuresInARow {
		return fmt.Errorf("%d applications in a row failed, the last with: %w", v.failuresRun, err)
	}
	return nil
}
