package store

import (
	"context"
	"database/sql"
	"time"
)

// A Fetch is the latest outcome of reading one log from one source.
type Fetch struct {
	Cluster     string
	Source      string
	Key         string // "appID/attempt", or a file's path
	Fingerprint string // changes when the log does
	Done        bool   // there is no need to read it again
	At          time.Time
	Tries       int
	Error       string    // empty unless it failed
	AppStart    time.Time // zero if unknown
}

// SaveFetch records a fetch that brought no run, in place of the one before.
func (s *Store) SaveFetch(ctx context.Context, fetch Fetch) error {
	return s.write(ctx, func(q *session) error { return q.saveFetch(ctx, fetch) })
}

func (s *session) saveFetch(ctx context.Context, f Fetch) error {
	if f.Key == "" {
		return nil
	}
	return s.exec(ctx, `REPLACE INTO log_fetch VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		f.Cluster, f.Source, f.Key, f.Fingerprint, f.Done, millis(f.At), f.Tries, f.Error, millis(f.AppStart))
}

// Fetches gives the fetches from one source, by key.
func (s *Store) Fetches(ctx context.Context, cluster, source string) (map[string]Fetch, error) {
	fetches := map[string]Fetch{}
	err := s.eachFetch(ctx, `WHERE cluster = ? AND source = ?`, []any{cluster, source}, func(f Fetch) {
		f.Cluster, f.Source = cluster, source // one copy of each for all
		fetches[f.Key] = f
	})
	return fetches, err
}

// FailedFetches gives the logs whose latest fetch failed.
func (s *Store) FailedFetches(ctx context.Context) ([]Fetch, error) {
	var failed []Fetch
	err := s.eachFetch(ctx, `WHERE error <> '' ORDER BY cluster, source, key`, nil, func(f Fetch) { failed = append(failed, f) })
	return failed, err
}

func (s *Store) eachFetch(ctx context.Context, where string, args []any, visit func(Fetch)) error {
	query := `SELECT cluster, source, key, fingerprint, done, at_ms, tries, error, app_start_ms FROM log_fetch ` + where
	return s.read(ctx, func(q *session) error {
		return q.each(ctx, query, args, func(rows *sql.Rows) error {
			var f Fetch
			err := rows.Scan(&f.Cluster, &f.Source, &f.Key, &f.Fingerprint, &f.Done, storedTime{&f.At}, &f.Tries, &f.Error, storedTime{&f.AppStart})
			visit(f)
			return err
		})
	})
}

// Fetched reports whether a source listed the log with that key.
func (s *Store) Fetched(ctx context.Context, cluster, source, key string) (fetched bool, err error) {
	err = s.read(ctx, func(q *session) error {
		_, err := q.one(ctx, `SELECT count(*) FROM log_fetch WHERE cluster = ? AND source = ? AND key = ?`,
			[]any{cluster, source, key}, &fetched)
		return err
	})
	return fetched, err
}
