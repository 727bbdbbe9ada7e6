package store

import "context"

// Fetched reports whether a source listed the log with that key.
func (s *Store) Fetched(ctx context.Context, cluster, source, key string) (fetched bool, err error) {
	err = s.read(ctx, func(q *session) error {
		_, err := q.one(ctx, `SELECT count(*) FROM log_fetch WHERE cluster = ? AND source = ? AND key = ?`,
			[]any{cluster, source, key}, &fetched)
		return err
	})
	return fetched, err
}
