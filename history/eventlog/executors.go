package eventlog

import (
	"cmp"
	"slices"

	"sparkledger"
	"sparkledger/internal/base/scrub"
)

// An executor gathers what events say of one id. It becomes part of the run only
// once it is added: Spark also logs the removal of executors that never started.
type executor struct {
	sparkledger.Executor
	added, removed int64
	busy           busySpans
	lastReason     string // before scrubbing; each lost task repeats it
}

const driverID = "driver"

func (r *replay) executor(id string) *executor {
	e := r.executors[id]
	if e == nil {
		e = &executor{Executor: sparkledger.Executor{ID: scrub.Text(id, scrub.LabelBytes)}}
		r.executors[e.ID] = e
		if len(r.executors) > maxExecutors {
			r.stop = tooMany(maxExecutors, "executors")
		}
	}
	return e
}

func (r *replay) executorAdded(event *executorAdded) {
	now := r.at(event.Time)
	e := r.executor(event.ID)
	if e.added != 0 || now == 0 || e.ID == driverID {
		return
	}
	e.added = now
	e.Host = scrub.Text(event.Info.Host, scrub.LabelBytes)
	e.Cores, e.Profile = max(event.Info.Cores, 0), event.Info.Profile
	e.Requested = timeOf(event.Info.Requested)
	r.arrivals = append(r.arrivals, e)
}

func (r *replay) executorRemoved(event *executorRemoved) {
	now := r.at(event.Time)
	e := r.executor(event.ID)
	if e.added != 0 && e.removed == 0 {
		e.removed = max(now, e.added)
	}
	e.addReason(event.Reason)
	r.forgetBlocksOn(e)
}

func (e *executor) addReason(text string) {
	if text == "" || text == e.lastReason || len(e.Reasons) == maxReasons {
		return
	}
	e.lastReason = text
	if reason := scrub.Text(text, scrub.ReasonBytes); !slices.Contains(e.Reasons, reason) {
		e.Reasons = append(e.Reasons, reason)
	}
}

func (r *replay) blockManagerAdded(event *blockManagerEvent) {
	r.at(event.Time)
	// Before Spark 2.2 there is only the total, which includes any off-heap pool.
	r.executor(event.Manager.Executor).StorageBytes = cmp.Or(event.OnHeap, event.Memory)
}

func (r *replay) blockManagerRemoved(event *blockManagerEvent) {
	r.at(event.Time)
	r.forgetBlocksOn(r.executor(event.Manager.Executor))
}

func (r *replay) metricsSampled(event *metricsEvent) {
	e := r.executor(event.Executor)
	e.raisePeaks(&event.Metrics)
	for i := range event.Updates {
		e.raisePeaks(&event.Updates[i].Metrics)
	}
}

func (e *executor) raisePeaks(m *executorMetrics) {
	p := &e.Peak
	p.Heap = max(p.Heap, m.Heap)
	p.JVMNonHeap = max(p.JVMNonHeap, m.JVMNonHeap)
	p.Direct = max(p.Direct, m.Direct)
	p.Unified = max(p.Unified, m.Unified)
	p.JVMRSS = max(p.JVMRSS, m.JVMRSS)
	p.PythonRSS = max(p.PythonRSS, m.PythonRSS)
	p.OtherRSS = max(p.OtherRSS, m.OtherRSS)
}

func (e *executor) ranTask(span interval) {
	e.TaskTime += durationOf(span.length())
	e.busy.add(span)
}

func (r *replay) finishExecutors() []sparkledger.Executor {
	for _, e := range r.executors {
		if e.added == 0 && len(e.busy) > 0 && e.ID != driverID {
			r.addGaps(sparkledger.GapExecutors)
		}
	}
	var executors []sparkledger.Executor
	for _, e := range r.arrivals {
		e.Added, e.Removed = timeOf(e.added), timeOf(e.removed)
		e.Idle = e.busy.idle(interval{e.added, cmp.Or(e.removed, r.end)})
		executors = append(executors, e.Executor)
	}
	return executors
}
