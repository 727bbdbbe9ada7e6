package store

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"sparkledger"
	"sparkledger/internal/base/expect"
)

func TestPruningKeepsTheCostHistory(t *testing.T) {
	s := newStore(t)
	old := recorded(t, "overhead-python")
	recent := hourRun("recent", old.End)
	save(t, s, "prod", old, recent)
	before, usage := outlines(t, s, allTime), query(t, s, `SELECT * FROM usage`)+query(t, s, `SELECT * FROM executors`)

	for _, want := range []int{1, 0} {
		pruned, err := s.Prune(t.Context(), old.End.Add(time.Minute))
		expect.NoError(t, err)
		expect.Equal(t, pruned, want)
	}
	before[0].Runs[0].Pruned = true
	before[0].Runs[0].Gaps = []sparkledger.Gap{sparkledger.GapCaches, sparkledger.GapStages, sparkledger.GapTasks}
	expect.Equal(t, outlines(t, s, allTime), before)
	expect.Equal(t, query(t, s, `SELECT * FROM usage`)+query(t, s, `SELECT * FROM executors`), usage)
	expect.Equal(t, len(full(t, s, "prod", old.AppID).Runs[0].Stages), 0)
	expect.Equal(t, full(t, s, "prod", "recent").Runs[0], recent)

	save(t, s, "prod", old) // from an archive
	expect.Equal(t, full(t, s, "prod", old.AppID).Runs[0], old)
}

func TestPruningGoesOnPastOneBatch(t *testing.T) {
	s := newStore(t)
	for i := range 1100 {
		save(t, s, "prod", hourRun(fmt.Sprint(i), monday))
	}
	pruned, err := s.Prune(t.Context(), allTime.End)
	expect.NoError(t, err)
	expect.Equal(t, pruned, 1100)
}

func TestBackup(t *testing.T) {
	s := newStore(t)
	folder := t.TempDir()
	path := filepath.Join(folder, "it's a copy.db")
	for _, id := range []string{"first", "second"} {
		save(t, s, "prod", hourRun(id, monday))
		expect.NoError(t, s.Backup(t.Context(), path))
	}
	files, err := os.ReadDir(folder)
	expect.NoError(t, err)
	expect.Equal(t, len(files), 1)

	restored := openAt(t, path)
	expect.Equal(t, outlines(t, restored, allTime), outlines(t, s, allTime))
	expect.Equal(t, full(t, restored, "prod", "second"), full(t, s, "prod", "second"))
	expect.Equal(t, query(t, restored, `PRAGMA journal_mode`), "wal\n")

	expect.Error(t, s.Backup(t.Context(), s.path), "the database itself")
	expect.Error(t, s.Backup(t.Context(), path), "in use")
	expect.Error(t, s.Backup(t.Context(), filepath.Join(folder, "missing", "copy.db")), "backup to")
}
