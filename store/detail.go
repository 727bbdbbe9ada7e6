package store

import (
	"errors"
	"sync"
	"time"

	"github.com/goccy/go-json"
	"github.com/klauspost/compress/zstd"

	"sparkledger"
)

// A label is what people ask of an executor. It is plain JSON, which the
// executors view reads, and it outlives pruning.
type label struct {
	ID      string   `json:"id"`
	Host    string   `json:"host"`
	Reasons []string `json:"reasons,omitempty"`

	// These are for the view alone.
	Cores   float64 `json:"cores"`
	MiB     int64   `json:"mib"`
	Added   int64   `json:"added"`
	Removed int64   `json:"removed,omitempty"`
}

func encodeLabels(run *sparkledger.Run, sizing sparkledger.Sizing) ([]byte, error) {
	labels := make([]label, len(run.Executors))
	for i, e := range run.Executors {
		container := sizing.Executors[i]
		labels[i] = label{ID: e.ID, Host: e.Host, Reasons: e.Reasons, Cores: container.Cores, MiB: container.GrantedMiB, Added: e.Added.UnixMilli()}
		if !e.Removed.IsZero() {
			labels[i].Removed = e.Removed.UnixMilli()
		}
	}
	return json.Marshal(labels)
}

var errMismatch = errors.New("the stored parts of a run do not match")

// decodeLabels fills in a run that has its outline.
func decodeLabels(data []byte, run *sparkledger.Run) error {
	var labels []label
	if err := json.Unmarshal(data, &labels); err != nil {
		return err
	}
	if len(labels) != len(run.Executors) {
		return errMismatch
	}
	for i, l := range labels {
		e := &run.Executors[i]
		e.ID, e.Host, e.Reasons = l.ID, l.Host, l.Reasons
	}
	return nil
}

// A detail is the rest of a run. Stages and caches are stored under their Go
// field names: a new field needs no migration, but a renamed one does.
type detail struct {
	Executors []executorDetail
	Stages    []sparkledger.Stage
	Caches    []sparkledger.Cache
}

type executorDetail struct {
	Peak     sparkledger.MemoryPeaks
	TaskTime time.Duration
	Idle     []sparkledger.Span
}

// Neither can fail, since their options are constants.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
		return encoder
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(1<<30))
		return decoder
	})
)

func encodeDetail(run *sparkledger.Run) ([]byte, error) {
	d := detail{Stages: run.Stages, Caches: run.Caches}
	for _, e := range run.Executors {
		d.Executors = append(d.Executors, executorDetail{e.Peak, e.TaskTime, e.Idle})
	}
	data, err := json.Marshal(d)
	return compressor().EncodeAll(data, nil), err
}

// decodeDetail fills in a run that has its outline.
func decodeDetail(compressed []byte, run *sparkledger.Run) error {
	data, err := decompressor().DecodeAll(compressed, nil)
	if err != nil {
		return err
	}
	var d detail
	if err := json.Unmarshal(data, &d); err != nil {
		return err
	}
	if len(d.Executors) != len(run.Executors) {
		return errMismatch
	}
	run.Stages, run.Caches = d.Stages, d.Caches
	for i, stored := range d.Executors {
		e := &run.Executors[i]
		e.Peak, e.TaskTime, e.Idle = stored.Peak, stored.TaskTime, stored.Idle
	}
	return nil
}
