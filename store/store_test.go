package store

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"sparkledger"
	"sparkledger/history/eventlog"
)

var (
	monday  = time.Date(2026, 12, 14, 0, 0, 0, 0, time.UTC)
	allTime = sparkledger.Span{End: time.Unix(1<<40, 0)}
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t testing.TB, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func failsWith(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

func openAt(t testing.TB, path string) *Store {
	t.Helper()
	s, err := Open(t.Context(), path)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func newStore(t testing.TB) *Store { return openAt(t, filepath.Join(t.TempDir(), "test.db")) }

func recorded(t testing.TB, name string) *sparkledger.Run {
	t.Helper()
	logs, err := eventlog.Find(filepath.Join("..", "testdata", "logs", name))
	check(t, err)
	run, err := logs[0].Read(t.Context(), eventlog.Options{})
	check(t, err)
	return run
}

// hourRun is a complete run with one executor.
func hourRun(appID string, start time.Time) *sparkledger.Run {
	return &sparkledger.Run{
		AppID: appID, Name: "orders", User: "sales", SparkVersion: "3.5.5",
		Start: start, End: start.Add(time.Hour), Complete: true, Origin: sparkledger.FromEventLog,
		Settings:  sparkledger.Settings{"spark.master": "yarn", "spark.executor.memory": "8g"},
		Executors: []sparkledger.Executor{{ID: "1", Host: "node-1", Cores: 4, Added: start}},
		Stages:    []sparkledger.Stage{{Name: "save at Orders.scala:41", Start: start, End: start.Add(time.Minute)}},
	}
}

func save(t testing.TB, s *Store, cluster string, runs ...*sparkledger.Run) {
	t.Helper()
	for _, run := range runs {
		check(t, s.SaveRun(t.Context(), cluster, run, Fetch{Cluster: cluster, Source: "test", Key: run.AppID + "/" + run.Attempt, Done: true}))
	}
}

func full(t testing.TB, s *Store, cluster, appID string) sparkledger.Record {
	t.Helper()
	record, err := s.Record(t.Context(), cluster, appID)
	check(t, err)
	return record
}

func outlines(t testing.TB, s *Store, span sparkledger.Span) []sparkledger.Record {
	t.Helper()
	var records []sparkledger.Record
	check(t, s.Records(t.Context(), span, func(r sparkledger.Record) error {
		records = append(records, r)
		return nil
	}))
	return records
}

func TestRecordedRunsComeBackWhole(t *testing.T) {
	s := newStore(t)
	entries, err := os.ReadDir("../testdata/logs")
	check(t, err)
	for _, entry := range entries {
		if entry.IsDir() {
			run := recorded(t, entry.Name())
			save(t, s, entry.Name(), run)
			equal(t, full(t, s, entry.Name(), run.AppID).Runs, []*sparkledger.Run{run})
		}
	}
	records := outlines(t, s, allTime)
	equal(t, len(records), len(entries)-1) // all but the README
	for _, record := range records {
		outline, whole := record.Runs[0], full(t, s, record.Cluster, record.AppID).Runs[0]
		equal(t, outline.Size(sparkledger.Cluster{}), whole.Size(sparkledger.Cluster{}))
		for i := range whole.Executors {
			equal(t, outline.Lifetime(&outline.Executors[i]), whole.Lifetime(&whole.Executors[i]))
			equal(t, outline.Executors[i].Requested, whole.Executors[i].Requested)
		}
		whole.Executors, whole.Stages, whole.Caches = outline.Executors, nil, nil
		equal(t, outline, whole)
	}
}
