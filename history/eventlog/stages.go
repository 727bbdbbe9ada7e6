package eventlog

import (
	"cmp"
	"slices"

	"sparkledger"
	"sparkledger/internal/base/scrub"
)

type stageKey struct{ id, attempt int }

// A stage is the summary of one stage attempt, and what it takes to build it.
type stage struct {
	sparkledger.Stage
	completed int64

	// These are let go once the stage completes.
	warmFrom map[*executor]int64 // tasks launched from then on are not cold
	samples  struct{ millis, coldMillis, bytes, records []int64 }
}

func (r *replay) stageSubmitted(event *stageEvent) {
	info := &event.Info
	// Since Spark 2.2 a submission without a time is a stage with nothing to run.
	if info.Submitted == 0 && r.run.SparkAtLeast(2, 2) {
		return
	}
	if s := r.stage(info); s != nil {
		s.SQL = event.Properties.Execution != ""
	}
}

func (r *replay) stageCompleted(event *stageEvent) {
	info := &event.Info
	if info.Submitted == 0 && r.stages[stageKey{info.ID, info.Attempt}] == nil {
		return
	}
	s := r.stage(info)
	now := r.at(info.Completed)
	r.noteCacheSizes(info.RDDs)
	if s == nil {
		return
	}
	if info.Submitted != 0 {
		s.Start = timeOf(r.at(info.Submitted))
	}
	s.completed = now
	s.Failure = scrub.Text(info.Failure, scrub.ReasonBytes)
	s.settleMedians()
}

// stage finds or starts a stage. It is nil once the run has too many to keep.
func (r *replay) stage(info *stageInfo) *stage {
	key := stageKey{info.ID, info.Attempt}
	if s := r.stages[key]; s != nil {
		return s
	}
	now := r.at(info.Submitted)
	if len(r.submitted) == maxStages {
		r.addGaps(sparkledger.GapStages, sparkledger.GapCaches)
		return nil
	}
	s := &stage{Stage: sparkledger.Stage{
		ID:      info.ID,
		Attempt: info.Attempt,
		Name:    scrub.Text(info.Name, scrub.LabelBytes),
		Start:   timeOf(now),
		Tasks:   info.Tasks,
	}}
	s.describe(r.walkLineage(info))
	r.stages[key] = s
	r.submitted = append(r.submitted, s)
	return s
}

// settleMedians works out the medians once. A task that succeeds after its stage
// has completed still adds to the totals.
func (s *stage) settleMedians() {
	if len(s.samples.millis) > 0 {
		s.MedianTime = durationOf(lowerMedian(s.samples.millis))
		s.MedianColdTime = durationOf(lowerMedian(s.samples.coldMillis))
		s.MedianBytes = lowerMedian(s.samples.bytes)
		s.MedianRecords = lowerMedian(s.samples.records)
	}
	s.samples, s.warmFrom = stage{}.samples, nil
}

func lowerMedian(values []int64) int64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

func (r *replay) finishStages() []sparkledger.Stage {
	var stages []sparkledger.Stage
	var planned, missing int
	for _, s := range r.submitted {
		s.settleMedians()
		s.End = timeOf(cmp.Or(s.completed, r.end))
		stages = append(stages, s.Stage)
		// A later attempt can complete on the strength of an earlier one's tasks.
		if s.completed != 0 && s.Failure == "" && s.Attempt == 0 {
			planned += s.Tasks
			missing += max(s.Tasks-s.Succeeded, 0)
		}
	}
	// Spark drops events when its queue is full, or is told to leave tasks out.
	// With over a tenth of them gone, executors would look idle when they were not.
	if missing*10 > planned {
		r.addGaps(sparkledger.GapTasks)
	}
	return stages
}
