package rules

import (
	"fmt"
	"slices"
	"time"

	"sparkledger"
)

// noticeOfLoss is how far apart Spark may log a task's error and the removal of
// the executor whose death caused it.
const noticeOfLoss = 5 * time.Second

// storedBytesPerSecond is the assumed speed at which a task puts data aside and
// reads it back, in a spill or a cache. Spark times neither.
const storedBytesPerSecond = 200 * mib

func storeTime(bytes int64) time.Duration { return seconds(float64(bytes) / storedBytesPerSecond) }

// timeSaved is what a fix takes off a run, in seconds.
type timeSaved struct {
	held float64 // executor time
	wall float64 // the run's length, for which the driver is paid
}

func (t timeSaved) plus(other timeSaved) timeSaved {
	return timeSaved{t.held + other.held, t.wall + other.wall}
}

func (t timeSaved) String() string {
	return fmt.Sprintf("%s of executor time and %s of the run", timeText(seconds(t.held)), timeText(seconds(t.wall)))
}

// heldSeconds is the executor time that the run held within a span.
func (r *review) heldSeconds(span sparkledger.Span) (held float64) {
	for i := range r.run.Executors {
		held += r.run.Lifetime(&r.run.Executors[i]).Clip(span).Duration().Seconds()
	}
	return held
}

// idleSeconds is the part of heldSeconds in which executors ran no task.
func (r *review) idleSeconds(span sparkledger.Span) (idle float64) {
	for i := range r.run.Executors {
		for _, gap := range r.run.Executors[i].Idle {
			idle += gap.Clip(span).Duration().Seconds()
		}
	}
	return idle
}

// union joins the spans that overlap, so that no moment is counted twice.
func union(spans []sparkledger.Span) (joined []sparkledger.Span) {
	for _, span := range slices.SortedFunc(slices.Values(spans), func(a, b sparkledger.Span) int { return a.Start.Compare(b.Start) }) {
		if last := len(joined) - 1; last < 0 || span.Start.After(joined[last].End) {
			joined = append(joined, span)
		} else if span.End.After(joined[last].End) {
			joined[last].End = span.End
		}
	}
	return joined
}

// atOnce is the most executors that were held at one moment of the span.
func (r *review) atOnce(span sparkledger.Span) int {
	var starts, ends []time.Time
	for i := range r.run.Executors {
		if life := r.run.Lifetime(&r.run.Executors[i]).Clip(span); life.Duration() > 0 {
			starts, ends = append(starts, life.Start), append(ends, life.End)
		}
	}
	slices.SortFunc(starts, time.Time.Compare)
	slices.SortFunc(ends, time.Time.Compare)
	most, gone := 0, 0
	for i, start := range starts {
		for !ends[gone].After(start) {
			gone++
		}
		most = max(most, i+1-gone)
	}
	return most
}

// tasksEach is how many tasks one executor runs at a time.
func (r *review) tasksEach() float64 {
	cores := r.executor.Cores
	if len(r.run.Executors) > 0 {
		cores = float64(r.run.Executors[0].Cores)
	} else if r.run.Manager() == sparkledger.Local {
		cores = r.sizing.Driver.Cores
	}
	return max(cores/max(r.run.Settings.Float("spark.task.cpus", 1), 1), 1)
}

// slots is how many tasks the run could work on at once during a span.
func (r *review) slots(span sparkledger.Span) float64 {
	return float64(max(r.atOnce(span), 1)) * r.tasksEach()
}

// spread is how long a stage's slots take for the given work, evenly shared.
func (r *review) spread(stage *sparkledger.Stage, work time.Duration) time.Duration {
	return scale(work, 1/r.slots(stage.Span()))
}

// working is a stage's span without the wait for the run's first executor.
func (r *review) working(stage *sparkledger.Stage) sparkledger.Span {
	if len(r.run.Executors) == 0 {
		return stage.Span()
	}
	return stage.Span().Clip(sparkledger.Span{Start: r.run.Executors[0].Added, End: r.run.End})
}

// endSooner is what is saved if a stage ends sooner by d. The part of that time
// in which other stages keep the slots busy is not saved.
func (r *review) endSooner(stage *sparkledger.Stage, d time.Duration) timeSaved {
	tail := sparkledger.Span{Start: stage.End.Add(-d), End: stage.End}.Clip(stage.Span())
	var otherWork float64
	for i := range r.run.Stages {
		if other := &r.run.Stages[i]; other != stage {
			otherWork += other.TaskTime.Seconds() * ratio(other.Span().Clip(tail).Duration(), other.Span().Duration())
		}
	}
	free := max(1-ratio(otherWork, tail.Duration().Seconds()*r.slots(tail)), 0)
	return timeSaved{held: free * r.heldSeconds(tail), wall: free * tail.Duration().Seconds()}
}

// lessWork is what is saved if a stage's tasks take less time in all.
func (r *review) lessWork(stage *sparkledger.Stage, work time.Duration) timeSaved {
	return timeSaved{held: work.Seconds() / r.tasksEach(), wall: r.spread(stage, work).Seconds()}
}

func (r *review) totalTaskTime() (total time.Duration) {
	for i := range r.run.Stages {
		total += r.run.Stages[i].TaskTime
	}
	return total
}

func (r *review) shareOfRun(d time.Duration) float64 { return ratio(d, r.run.Span().Duration()) }
