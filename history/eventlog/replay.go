package eventlog

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"sparkledger"
	"sparkledger/internal/base/scrub"
)

// A replay builds a run from its events, in the order of the log. This file has
// the events of the application as a whole; executors, stages, tasks and caches
// have a file each.
type replay struct {
	options Options
	run     sparkledger.Run

	start    applicationStart
	standIn  applicationStart // from the environment, should the start be missing
	end      int64
	earliest int64
	clock    int64 // the latest time that any event has given

	lastJobFailed bool
	exitCode      int

	executors map[string]*executor // every id that an event has named
	arrivals  []*executor

	stages     map[stageKey]*stage
	submitted  []*stage
	running    map[int64]runningTask
	unresolved map[partitionKey][]failureRef
	endedTasks int

	caches      map[int]*cache
	cacheOrder  []*cache
	cacheBlocks int

	tasks        taskScanner
	lines        int
	events       int
	badLines     int
	firstBadLine error
	stop         error // set by a handler to end the reading
}

func newReplay(options Options) *replay {
	return &replay{
		options:    options,
		run:        sparkledger.Run{Origin: sparkledger.FromEventLog, Settings: sparkledger.Settings{}},
		executors:  map[string]*executor{},
		stages:     map[stageKey]*stage{},
		running:    map[int64]runningTask{},
		unresolved: map[partitionKey][]failureRef{},
		caches:     map[int]*cache{},
	}
}

// lastPlausibleTime is the start of the year 2200, in milliseconds.
const lastPlausibleTime = 7_258_118_400_000

// at notes the time of an event and returns it. An event without a plausible
// time is taken to have happened with the one before it.
func (r *replay) at(millis int64) int64 {
	if millis <= 0 || millis > lastPlausibleTime {
		return r.clock
	}
	r.clock = max(r.clock, millis)
	if r.earliest == 0 || millis < r.earliest {
		r.earliest = millis
	}
	return millis
}

func timeOf(millis int64) time.Time {
	if millis <= 0 || millis > lastPlausibleTime {
		return time.Time{}
	}
	return time.UnixMilli(millis).UTC()
}

func durationOf(millis int64) time.Duration { return time.Duration(max(millis, 0)) * time.Millisecond }

func (r *replay) addGaps(gaps ...sparkledger.Gap) {
	for _, gap := range gaps {
		if !slices.Contains(r.run.Gaps, gap) {
			r.run.Gaps = append(r.run.Gaps, gap)
		}
	}
}

func (r *replay) logStarted(e *logStart) {
	if r.run.Complete {
		r.stop = errJoinedLogs
		return
	}
	r.run.SparkVersion = scrub.Text(e.Version, scrub.LabelBytes)
}

func (r *replay) applicationStarted(e *applicationStart) {
	if r.start.ID != "" && (e.ID != r.start.ID || e.Attempt != r.start.Attempt) {
		r.stop = errJoinedLogs
		return
	}
	r.start = *e
	r.start.Time = r.at(e.Time)
}

func (r *replay) applicationEnded(e *applicationEnd) {
	r.run.Complete = true
	r.end = r.at(e.Time)
	r.exitCode = e.ExitCode
}

func (r *replay) jobEnded(e *jobEnd) {
	r.at(e.Time)
	r.lastJobFailed = e.Result.Result == "JobFailed"
}

func (r *replay) sawSignOfLife(e *signOfLife) {
	r.at(cmp.Or(e.JobSubmitted, e.QueryTime))
	if t, err := time.Parse(time.RFC3339, cmp.Or(e.StreamIdle, e.Progress.Time)); err == nil {
		r.at(t.UnixMilli())
	}
}

func (r *replay) environmentUpdated(e *environmentUpdate) {
	if len(e.Spark) == 0 {
		return
	}
	r.run.Settings = KeepSettings(e.Spark, r.options)
	maps.Copy(r.run.Settings, yarnSettings(e.Hadoop, ""))
	started, _ := strconv.ParseInt(e.Spark["spark.app.startTime"], 10, 64)
	r.standIn = applicationStart{
		ID:      e.Spark["spark.app.id"],
		Attempt: cmp.Or(e.Spark["spark.app.attempt.id"], e.Spark["spark.yarn.app.attemptId"]),
		Name:    e.Spark["spark.app.name"],
		User:    e.System.User,
		Time:    started,
	}
}

func (r *replay) profileAdded(e *resourceProfileAdded) {
	if e.ID == 0 {
		return
	}
	if len(r.run.Profiles) >= maxProfiles {
		r.stop = tooMany(maxProfiles, "resource profiles")
		return
	}
	if r.run.Profiles == nil {
		r.run.Profiles = map[int]sparkledger.Profile{}
	}
	r.run.Profiles[e.ID] = sparkledger.Profile{
		Cores:       int(e.Requests["cores"].Amount),
		HeapMiB:     e.Requests["memory"].Amount,
		OverheadMiB: e.Requests["memoryOverhead"].Amount,
		OffHeapMiB:  e.Requests["offHeap"].Amount,
		PythonMiB:   e.Requests["pyspark.memory"].Amount,
	}
}

// finish closes what is still open and returns the run, or nil if no event said
// which application it is or when it ran.
func (r *replay) finish() *sparkledger.Run {
	start := r.start
	if start == (applicationStart{}) {
		start = r.standIn
		r.at(start.Time)
		start.Time = r.earliest
	}
	start.ID = cmp.Or(start.ID, r.standIn.ID)
	start.Time = cmp.Or(start.Time, r.earliest)
	if start.ID == "" || start.Time == 0 {
		return nil
	}
	r.end = max(cmp.Or(r.end, r.clock), start.Time)

	run := r.run
	run.AppID, run.Attempt = scrub.Text(start.ID, scrub.LabelBytes), scrub.Text(start.Attempt, scrub.LabelBytes)
	run.Name, run.User = scrub.Text(start.Name, scrub.NameBytes), scrub.Text(start.User, scrub.LabelBytes)
	run.Start, run.End = timeOf(start.Time), timeOf(r.end)
	run.Failed = r.lastJobFailed || r.exitCode != 0
	r.closeRunningTasks()
	run.Executors = r.finishExecutors()
	run.Stages = r.finishStages()
	run.Caches = r.finishCaches()
	run.Gaps = slices.Sorted(slices.Values(r.run.Gaps))
	return &run
}

var errJoinedLogs = errors.New("the file goes on with the log of another application or attempt")
