package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"sync"

	"sparkledger"
)

// Records calls visit for every application that overlaps the span, in order of
// start, each with all its attempts. visit may use the store.
//
// The runs are outlines: they hold what pricing needs, but no stages or caches,
// and of each executor only its cores, profile, times and storage pool. Its
// reasons are there only for the first that quotes a memory limit.
func (s *Store) Records(ctx context.Context, span sparkledger.Span, visit func(sparkledger.Record) error) error {
	var visitErr error
	err := s.read(ctx, func(q *session) error {
		after := position{start: math.MinInt64}
		next, err := s.outlinePage(ctx, q, span, &after)
		for err == nil && visitErr == nil && len(next) > 0 {
			// Reading a page takes as long as pricing one, so the two share the cores.
			page := next
			var reading sync.WaitGroup
			reading.Go(func() { next, err = s.outlinePage(ctx, q, span, &after) })
			for i := 0; i < len(page) && visitErr == nil; i++ {
				visitErr = visit(*page[i])
			}
			reading.Wait()
		}
		return err
	})
	return cmp.Or(visitErr, err)
}

// A position is a place in the index of applications by time.
type position struct{ start, end, id int64 }

// inPage selects the next applications that overlap a span, from the index alone.
const inPage = `(SELECT id FROM application INDEXED BY application_by_time
	WHERE (start_ms, end_ms, id) > (?1, ?2, ?3) AND start_ms <= ?4 AND end_ms >= ?5
	ORDER BY start_ms, end_ms, id LIMIT 500) a`

// outlinePage reads the applications after a position, and moves that on.
func (s *Store) outlinePage(ctx context.Context, q *session, span sparkledger.Span, after *position) ([]*sparkledger.Record, error) {
	// Stored times are whole milliseconds; this is the last before the span's end.
	args := []any{after.start, after.end, after.id, span.End.Add(-1).UnixMilli(), span.Start.UnixMilli()}
	var page []*sparkledger.Record
	byID := map[int64]*sparkledger.Record{}
	err := q.each(ctx, `SELECT start_ms, end_ms, id, cluster, app_id FROM `+inPage+` CROSS JOIN application USING (id)
		ORDER BY start_ms, end_ms, id`, args,
		func(rows *sql.Rows) error {
			record := &sparkledger.Record{}
			err := rows.Scan(&after.start, &after.end, &after.id, &record.Cluster, &record.AppID)
			page, byID[after.id] = append(page, record), record
			return err
		})
	if err != nil {
		return nil, err
	}
	err = q.each(ctx, `SELECT `+yarnColumns+` FROM `+inPage+` CROSS JOIN yarn_account y ON y.application = a.id`, args,
		func(rows *sql.Rows) error {
			id, account, err := scanAccount(rows)
			if err == nil {
				account.ID, byID[id].YARN = byID[id].AppID, account
			}
			return err
		})
	if err != nil {
		return nil, err
	}
	attempts, err := q.attempts(ctx, `SELECT `+attemptColumns+` FROM `+inPage+` CROSS JOIN attempt t ON t.application = a.id`, args, false)
	if err != nil {
		return nil, err
	}
	for _, attempt := range attempts {
		record := byID[attempt.application]
		if err := s.decodeAttempt(ctx, q, attempt); err != nil {
			return nil, fmt.Errorf("%s: %w", record.AppID, err)
		}
		attempt.run.AppID = record.AppID
		record.Runs = append(record.Runs, attempt.run)
	}
	for _, record := range page {
		slices.SortFunc(record.Runs, oldestFirst)
	}
	return page, nil
}

func oldestFirst(a, b *sparkledger.Run) int {
	return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(len(a.Attempt), len(b.Attempt)), cmp.Compare(a.Attempt, b.Attempt))
}

// Record gives one application in full. If there is none, the error wraps
// fs.ErrNotExist.
func (s *Store) Record(ctx context.Context, cluster, appID string) (sparkledger.Record, error) {
	record := sparkledger.Record{Cluster: cluster, AppID: appID}
	err := s.read(ctx, func(q *session) error {
		var id int64
		found, err := q.one(ctx, `SELECT id FROM application WHERE app_id = ? AND cluster = ?`, []any{appID, cluster}, &id)
		if err != nil || !found {
			return cmp.Or(err, fmt.Errorf("%s on cluster %s: %w", appID, cluster, fs.ErrNotExist))
		}
		if record.YARN, err = q.account(ctx, id, appID); err != nil {
			return err
		}
		if record.Runs, err = s.fullRuns(ctx, q, id); err != nil {
			return fmt.Errorf("%s: %w", appID, err)
		}
		return nil
	})
	for _, run := range record.Runs {
		run.AppID = appID
	}
	return record, err
}

// fullRuns gives the attempts of an application, without its id.
func (s *Store) fullRuns(ctx context.Context, q *session, application int64) ([]*sparkledger.Run, error) {
	attempts, err := q.attempts(ctx, `SELECT `+attemptColumns+`, l.json, d.zstd_json FROM attempt t
		JOIN executor_label l ON l.attempt = t.id LEFT JOIN detail d ON d.attempt = t.id
		WHERE t.application = ?`, []any{application}, true)
	if err != nil {
		return nil, err
	}
	var runs []*sparkledger.Run
	for _, attempt := range attempts {
		if err := s.decodeAttempt(ctx, q, attempt); err != nil {
			return nil, err
		}
		runs = append(runs, attempt.run)
	}
	slices.SortFunc(runs, oldestFirst)
	return runs, nil
}

// An attemptRow is a run as far as scanning fills it, and what is left to decode.
// Decoding waits until the query is over, so that another can take its turn.
type attemptRow struct {
	run                     *sparkledger.Run
	application, settings   int64
	outline, labels, detail []byte
}

const attemptColumns = `t.application, t.attempt, t.name, t.user, t.spark_version, t.start_ms, t.end_ms,
	t.complete, t.failed, t.origin, t.gaps, t.settings, t.outline`

func (s *session) attempts(ctx context.Context, query string, args []any, inFull bool) ([]*attemptRow, error) {
	var attempts []*attemptRow
	err := s.each(ctx, query, args, func(rows *sql.Rows) error {
		run := &sparkledger.Run{}
		a := &attemptRow{run: run}
		var gaps string
		columns := []any{&a.application, &run.Attempt, &run.Name, &run.User, &run.SparkVersion,
			storedTime{&run.Start}, storedTime{&run.End}, &run.Complete, &run.Failed,
			(*string)(&run.Origin), &gaps, &a.settings, &a.outline}
		if inFull {
			columns = append(columns, &a.labels, &a.detail)
		}
		err := rows.Scan(columns...)
		run.Gaps = splitList[sparkledger.Gap](gaps)
		attempts = append(attempts, a)
		return err
	})
	return attempts, err
}

func (s *Store) decodeAttempt(ctx context.Context, q *session, a *attemptRow) (err error) {
	if a.run.Settings, err = s.settingsByID(ctx, q, a.settings); err != nil {
		return err
	}
	if err := decodeOutline(a.outline, a.run); err != nil || a.labels == nil {
		return err
	}
	if err := decodeLabels(a.labels, a.run); err != nil || a.detail == nil {
		return err
	}
	return decodeDetail(a.detail, a.run)
}
