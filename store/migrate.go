package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// applicationID marks a file as ours: the letters "SpkL".
const applicationID = 0x53706b4c

// A released migration is never edited. The database's user_version counts
// those that it has had.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

// migrations gives the scripts in the order of their numbers.
func migrations() []string {
	names, _ := fs.Glob(migrationFiles, "migrations/*.sql") // embedded, so it cannot fail
	scripts := make([]string, len(names))
	for i, name := range names {
		script, _ := migrationFiles.ReadFile(name)
		scripts[i] = string(script)
	}
	return scripts
}

// migrate brings the database up to date, and writes nothing to one that is, that
// is newer, or that belongs to another program.
func migrate(ctx context.Context, db *sql.DB, scripts []string) error {
	version, err := checkVersion(db.QueryRowContext(ctx, versionQuery), len(scripts))
	if err != nil {
		return err
	}
	if err := useWriteAheadLog(ctx, db); err != nil || version == len(scripts) {
		return err
	}
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	// Another process may have migrated it while this one waited for the lock.
	if version, err = checkVersion(tx.QueryRowContext(ctx, versionQuery), len(scripts)); err != nil {
		return err
	}
	for ; version < len(scripts); version++ {
		mark := fmt.Sprintf("\nPRAGMA application_id = %d; PRAGMA user_version = %d;", applicationID, version+1)
		if _, err := tx.ExecContext(ctx, scripts[version]+mark); err != nil {
			return fmt.Errorf("migration %d: %w", version+1, err)
		}
	}
	return tx.Commit()
}

const versionQuery = `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
	FROM pragma_application_id, pragma_user_version`

func checkVersion(row *sql.Row, newest int) (int, error) {
	var id, version, objects int
	switch err := row.Scan(&id, &version, &objects); {
	case err != nil:
		return 0, err
	case id != applicationID && (id != 0 || objects > 0 || version != 0) || version < 0:
		return 0, errors.New("the file is another program's database")
	case version > newest:
		return 0, fmt.Errorf("its format is version %d, newer than this program's %d: upgrade sparkledger", version, newest)
	}
	return version, nil
}

// useWriteAheadLog lets readers go on while a crawl writes. The mode stays with
// the file, though not with a backup. SQLite does not wait for the lock that
// changing it needs, so the waiting is done here.
func useWriteAheadLog(ctx context.Context, db *sql.DB) error {
	for deadline := time.Now().Add(busyTimeout); ; time.Sleep(10 * time.Millisecond) {
		_, err := db.ExecContext(ctx, `PRAGMA journal_mode = WAL`)
		switch code := resultCode(err); {
		case code == sqlite3.SQLITE_READONLY: // a backup can be read all the same
			return nil
		case code != sqlite3.SQLITE_BUSY || time.Now().After(deadline):
			return err
		}
	}
}

// resultCode is SQLite's primary code for an error, or zero.
func resultCode(err error) int {
	if cause, ok := errors.AsType[*sqlite.Error](err); ok {
		return cause.Code() & 0xff
	}
	return 0
}
