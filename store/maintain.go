package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sparkledger"
)

// Prune drops the stages, caches and memory peaks of runs that ended before a
// time, and returns how many runs that was. Their costs stay as they are, and
// their gaps tell the rules what is gone. SQLite reuses the space.
func (s *Store) Prune(ctx context.Context, before time.Time) (int, error) {
	// Small transactions keep the write-ahead log short, and let others write.
	for pruned, after := 0, int64(0); ; {
		var batch int
		err := s.write(ctx, func(q *session) (err error) {
			batch, after, err = q.pruneBatch(ctx, before, after)
			return err
		})
		if err != nil || batch == 0 {
			return pruned, err
		}
		pruned += batch
	}
}

// pruneBatch prunes the next runs after a row, and returns the last of them.
func (s *session) pruneBatch(ctx context.Context, before time.Time, after int64) (pruned int, last int64, err error) {
	gapsByRow := map[int64]string{}
	err = s.each(ctx, `SELECT t.id, t.gaps FROM detail d CROSS JOIN attempt t ON t.id = d.attempt
		WHERE d.attempt > ? AND t.end_ms < ? ORDER BY d.attempt LIMIT 1000`, []any{after, before.UnixMilli()},
		func(rows *sql.Rows) error {
			var gaps string
			err := rows.Scan(&last, &gaps)
			gapsByRow[last] = gaps
			return err
		})
	if err != nil {
		return 0, 0, err
	}
	for id, stored := range gapsByRow {
		gaps := append(splitList[sparkledger.Gap](stored), sparkledger.GapStages, sparkledger.GapTasks, sparkledger.GapCaches)
		slices.Sort(gaps)
		if err := s.exec(ctx, `UPDATE attempt SET gaps = ? WHERE id = ?`, joinGaps(slices.Compact(gaps)), id); err != nil {
			return 0, 0, err
		}
		if err := s.exec(ctx, `DELETE FROM detail WHERE attempt = ?`, id); err != nil {
			return 0, 0, err
		}
	}
	return len(gapsByRow), last, nil
}

// Backup writes a consistent and compact copy of the database to path, even
// while a crawl writes. A file that is there is replaced only by a whole copy.
func (s *Store) Backup(ctx context.Context, path string) error {
	if err := s.backup(ctx, path); err != nil {
		return fmt.Errorf("backup to %s: %w", path, err)
	}
	return nil
}

func (s *Store) backup(ctx context.Context, path string) error {
	source, err := os.Stat(s.path)
	if err != nil {
		return err
	}
	if target, err := os.Stat(path); err == nil && os.SameFile(source, target) {
		return errors.New("that is the database itself")
	}
	// SQLite would apply such a log to the new copy, and so damage it.
	if _, err := os.Stat(path + "-wal"); err == nil {
		return errors.New("a database of that name is in use, or was not closed")
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = s.db.ExecContext(ctx, `VACUUM INTO ?`, temporary.Name())
	if err := errors.Join(err, temporary.Sync(), temporary.Close(), os.Chmod(temporary.Name(), source.Mode())); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), path)
}
