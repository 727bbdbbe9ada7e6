package store

import (
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"sparkledger"
)

// An outline is what pricing needs of a run's executors. It is one small JSON
// value, since reading a row for each executor would take ten times as long.
type outline struct {
	Executors []lifetime                  `json:"executors"`
	Profiles  map[int]sparkledger.Profile `json:"profiles,omitempty"`
	// Kills holds the reasons of the first executor of each profile whose end
	// quotes a memory limit, by its index. They show how YARN rounded.
	Kills map[int][]string `json:"kills,omitempty"`
}

// A lifetime is an executor as numbers, at the positions below.
type lifetime [6]int64

const (
	addedAt      = iota // milliseconds after the run's start
	heldFor             // milliseconds, or absent
	coresAt             // cores
	profileAt           // resource profile
	storageBytes        // the storage pool
	awaitedFor          // milliseconds from the request to being added, or absent

	absent = -1
)

func encodeOutline(run *sparkledger.Run) ([]byte, error) {
	o := outline{Executors: make([]lifetime, len(run.Executors)), Profiles: run.Profiles, Kills: map[int][]string{}}
	quoted := map[int]bool{}
	for i, e := range run.Executors {
		o.Executors[i] = lifetime{
			addedAt:      e.Added.UnixMilli() - run.Start.UnixMilli(),
			heldFor:      absent,
			coresAt:      int64(e.Cores),
			profileAt:    int64(e.Profile),
			storageBytes: e.StorageBytes,
			awaitedFor:   absent,
		}
		if !e.Requested.IsZero() {
			o.Executors[i][awaitedFor] = max(e.Added.UnixMilli()-e.Requested.UnixMilli(), 0)
		}
		if !e.Removed.IsZero() {
			o.Executors[i][heldFor] = max(e.Removed.UnixMilli()-e.Added.UnixMilli(), 0)
		}
		if !quoted[e.Profile] && slices.ContainsFunc(e.Reasons, quotesLimit) {
			o.Kills[i], quoted[e.Profile] = e.Reasons, true
		}
	}
	return json.Marshal(o)
}

func quotesLimit(reason string) bool {
	return strings.Contains(strings.Join(strings.Fields(reason), " "), "B physical memory used")
}

// decodeOutline fills in a run whose start is set.
func decodeOutline(data []byte, run *sparkledger.Run) error {
	var o outline
	if err := json.Unmarshal(data, &o); err != nil {
		return err
	}
	run.Profiles = o.Profiles
	if len(o.Executors) > 0 {
		run.Executors = make([]sparkledger.Executor, len(o.Executors))
	}
	for i, l := range o.Executors {
		e := &run.Executors[i]
		e.Added = run.Start.Add(time.Duration(l[addedAt]) * time.Millisecond)
		if l[heldFor] != absent {
			e.Removed = e.Added.Add(time.Duration(l[heldFor]) * time.Millisecond)
		}
		if l[awaitedFor] != absent {
			e.Requested = e.Added.Add(-time.Duration(l[awaitedFor]) * time.Millisecond)
		}
		e.Cores, e.Profile, e.StorageBytes = int(l[coresAt]), int(l[profileAt]), l[storageBytes]
		e.Reasons = o.Kills[i]
	}
	return nil
}
