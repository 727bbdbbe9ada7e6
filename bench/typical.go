//go:build bench

package main

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"sparkledger"
	"sparkledger/history/eventlog"
)

const (
	typicalExecutors = 20
	typicalStages    = 30
)

// readRecordings gives the example runs. Most have a planted fault, so the rules
// and the workbooks have more to do than in a real fleet.
func readRecordings(ctx context.Context) ([]*sparkledger.Run, error) {
	logs, err := eventlog.Find("examples/logs")
	if err != nil {
		return nil, err
	}
	runs := make([]*sparkledger.Run, len(logs))
	for i, log := range logs {
		if runs[i], err = log.Read(ctx, eventlog.Options{}); err != nil {
			return nil, fmt.Errorf("%s: %w", log.Path, err)
		}
	}
	return runs, nil
}

// typical repeats a recording's executors and stages up to the typical numbers.
// Each repeat gets figures of its own, or it would compress to nothing.
func typical(recorded *sparkledger.Run, random *rand.Rand) *sparkledger.Run {
	run := *recorded
	run.Settings = maps.Clone(recorded.Settings)
	run.Settings["spark.master"] = "yarn"
	run.Executors, run.Stages = nil, nil
	rounds := (typicalStages + len(recorded.Stages) - 1) / len(recorded.Stages)
	length := recorded.Span().Duration()
	run.End = run.Start.Add(time.Duration(rounds) * length)

	for i := range typicalExecutors {
		e := recorded.Executors[i%len(recorded.Executors)]
		if i >= len(recorded.Executors) {
			e.ID = strconv.Itoa(100 + i)
		}
		e.Host = fmt.Sprintf("ip-10-0-%d-%d.eu-west-1.compute.internal", random.IntN(256), random.IntN(256))
		moveExecutor(&e, time.Duration(random.Int64N(length.Milliseconds()/100))*time.Millisecond)
		e.TaskTime *= time.Duration(rounds)
		vary(random, time.Millisecond, &e.TaskTime)
		vary(random, 1, &e.Peak.Heap, &e.Peak.JVMNonHeap, &e.Peak.Direct, &e.Peak.Unified, &e.Peak.JVMRSS, &e.Peak.PythonRSS)
		run.Executors = append(run.Executors, e)
	}
	for i := range typicalStages {
		s, round := recorded.Stages[i%len(recorded.Stages)], i/len(recorded.Stages)
		s.ID += 100 * round
		moveStage(&s, time.Duration(round)*length)
		vary(random, time.Millisecond, &s.TaskTime, &s.RunTime, &s.GCTime, &s.MedianTime, &s.MedianColdTime, &s.Slowest.Time, &s.Largest.Time)
		vary(random, 1, &s.CPUTime)
		vary(random, 1, &s.InputBytes, &s.OutputBytes, &s.ShuffleReadBytes, &s.ShuffleWriteBytes, &s.MemorySpillBytes, &s.DiskSpillBytes,
			&s.PeakTaskMemory, &s.MedianBytes, &s.MedianRecords, &s.Slowest.Bytes, &s.Slowest.Records, &s.Largest.Bytes, &s.Largest.Records)
		run.Stages = append(run.Stages, s)
	}
	return &run
}

// vary changes each value by up to a twentieth, in whole units.
func vary[T ~int64](random *rand.Rand, unit T, values ...*T) {
	for _, value := range values {
		*value = T(float64(*value/unit)*(0.95+0.1*random.Float64())) * unit
	}
}

// moved is a copy of a run that starts at another time.
func moved(original *sparkledger.Run, start time.Time) *sparkledger.Run {
	run, by := *original, start.Sub(original.Start)
	run.Executors, run.Stages, run.Caches = slices.Clone(run.Executors), slices.Clone(run.Stages), slices.Clone(run.Caches)
	move(by, &run.Start, &run.End)
	for i := range run.Executors {
		moveExecutor(&run.Executors[i], by)
	}
	for i := range run.Stages {
		moveStage(&run.Stages[i], by)
	}
	for i := range run.Caches {
		move(by, &run.Caches[i].Released)
	}
	return &run
}

func moveExecutor(e *sparkledger.Executor, by time.Duration) {
	move(by, &e.Requested, &e.Added, &e.Removed)
	e.Idle = slices.Clone(e.Idle)
	for i := range e.Idle {
		move(by, &e.Idle[i].Start, &e.Idle[i].End)
	}
}

func moveStage(s *sparkledger.Stage, by time.Duration) {
	move(by, &s.Start, &s.End, &s.Slowest.Start, &s.Largest.Start)
	s.Failures = slices.Clone(s.Failures)
	for i := range s.Failures {
		move(by, &s.Failures[i].Span.Start, &s.Failures[i].Span.End)
	}
}

func move(by time.Duration, times ...*time.Time) {
	for _, t := range times {
		if !t.IsZero() {
			*t = t.Add(by)
		}
	}
}
