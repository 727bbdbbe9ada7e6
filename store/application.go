package store

import (
	"context"
	"math"

	"sparkledger"
)

// DefaultCluster is the cluster of a source that no configuration names. An
// application that is also seen on a named cluster is stored once, on that one.
const DefaultCluster = "default"

// applicationRow finds or makes the row of an application.
func (s *session) applicationRow(ctx context.Context, cluster, appID string) (int64, error) {
	var id int64
	var stored string
	found, err := s.one(ctx, `
		SELECT id, cluster FROM application
		WHERE app_id = ?1 AND (cluster = ?2 OR cluster = ?3 OR ?2 = ?3)
		ORDER BY cluster <> ?2, id LIMIT 1`,
		[]any{appID, cluster, DefaultCluster}, &id, &stored)
	switch {
	case err != nil:
	case !found:
		_, err = s.one(ctx, `INSERT INTO application (cluster, app_id, start_ms, end_ms) VALUES (?, ?, ?, ?) RETURNING id`,
			[]any{cluster, appID, int64(math.MaxInt64), int64(math.MinInt64)}, &id)
	case stored == DefaultCluster && cluster != DefaultCluster:
		err = s.exec(ctx, `UPDATE application SET cluster = ? WHERE id = ?`, cluster, id)
	}
	return id, err
}

// widen makes an application's span cover another.
func (s *session) widen(ctx context.Context, application int64, span sparkledger.Span) error {
	return s.exec(ctx, `UPDATE application SET start_ms = min(start_ms, ?), end_ms = max(end_ms, ?) WHERE id = ?`,
		span.Start.UnixMilli(), span.End.UnixMilli(), application)
}

// Extent is the time from the earliest start to the latest end of all that is
// stored. ok is false if nothing is.
func (s *Store) Extent(ctx context.Context) (extent sparkledger.Span, ok bool, err error) {
	err = s.read(ctx, func(q *session) error {
		_, err := q.one(ctx, `SELECT min(start_ms), max(end_ms) FROM application`, nil,
			storedTime{&extent.Start}, storedTime{&extent.End})
		return err
	})
	return extent, !extent.Start.IsZero(), err
}
