package store

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"sparkledger"
)

func TestPruningKeepsTheCostHistory(t *testing.T) {
	s := newStore(t)
	old := recorded(t, "overhead-python")
	recent := hourRun("recent", old.End)
	save(t, s, "prod", old, recent)
	before, usage := outlines(t, s, allTime), query(t, s, `SELECT * FROM usage`)+query(t, s, `SELECT * FROM executors`)

	for _, want := range []int{1, 0} {
		pruned, err := s.Prune(t.Context(), old.End.Add(time.Minute))
		check(t, err)
		equal(t, pruned, want)
	}
	before[0].Runs[0].Gaps = []sparkledger.Gap{sparkledger.GapCaches, sparkledger.GapStages, sparkledger.GapTasks}
	equal(t, outlines(t, s, allTime), before)
	equal(t, query(t, s, `SELECT * FROM usage`)+query(t, s, `SELECT * FROM executors`), usage)
	equal(t, len(full(t, s, "prod", old.AppID).Runs[0].Stages), 0)
	equal(t, full(t, s, "prod", "recent").Runs[0], recent)

	save(t, s, "prod", old) // from an archive
	equal(t, full(t, s, "prod", old.AppID).Runs[0], old)
}

func TestPruningGoesOnPastOneBatch(t *testing.T) {
	s := newStore(t)
	for i := range 1100 {
		save(t, s, "prod", hourRun(fmt.Sprint(i), monday))
	}
	pruned, err := s.Prune(t.Context(), allTime.End)
	check(t, err)
	equal(t, pruned, 1100)
}

func TestBackup(t *testing.T) {
	s := newStore(t)
	folder := t.TempDir()
	path := filepath.Join(folder, "it's a copy.db")
	for _, id := range []string{"first", "second"} {
		save(t, s, "prod", hourRun(id, monday))
		check(t, s.Backup(t.Context(), path))
	}
	files, err := os.ReadDir(folder)
	check(t, err)
	equal(t, len(files), 1)

	restored := openAt(t, path)
	equal(t, outlines(t, restored, allTime), outlines(t, s, allTime))
	equal(t, full(t, restored, "prod", "second"), full(t, s, "prod", "second"))
	equal(t, query(t, restored, `PRAGMA journal_mode`), "wal\n")

	failsWith(t, s.Backup(t.Context(), s.path), "the database itself")
	failsWith(t, s.Backup(t.Context(), path), "in use")
	failsWith(t, s.Backup(t.Context(), filepath.Join(folder, "missing", "copy.db")), "backup to")
}
