package rules

import (
	"time"

	"sparkledger"
)

// A demand is what one run, or the worst of several, needed of an executor.
type demand struct {
	heapMiB       int64 // zero if not measured
	besideHeapMiB int64 // JVM and Python together
	pythonMiB     int64
	jvmMiB        int64 // resident, heap included
	// otherMiB is R workers and piped commands. A JVM that is caught forking counts
	// here too, so it may hold back a saving but never raises an alarm.
	otherMiB int64

	processesMeasured bool
	runsPython        bool
	killed            bool // for memory beside the heap
	shortOfHeap       bool // a heap fault, a spill or a cache that did not fit

	tasksAtOnce int           // the most tasks that were ready at one time
	shuffleWork time.Duration // of the heaviest stage that reads a shuffle
}

func (d demand) with(other demand) demand {
	return demand{
		heapMiB:           max(d.heapMiB, other.heapMiB),
		besideHeapMiB:     max(d.besideHeapMiB, other.besideHeapMiB),
		pythonMiB:         max(d.pythonMiB, other.pythonMiB),
		jvmMiB:            max(d.jvmMiB, other.jvmMiB),
		otherMiB:          max(d.otherMiB, other.otherMiB),
		processesMeasured: d.processesMeasured || other.processesMeasured,
		runsPython:        d.runsPython || other.runsPython,
		killed:            d.killed || other.killed,
		shortOfHeap:       d.shortOfHeap || other.shortOfHeap,
		tasksAtOnce:       max(d.tasksAtOnce, other.tasksAtOnce),
		shuffleWork:       max(d.shuffleWork, other.shuffleWork),
	}
}

func (r *review) demand() demand {
	var d demand
	for i := range r.run.Executors {
		if r.isDefault(i) {
			d = d.with(r.executorDemand(r.run.Executors[i].Peak))
		}
	}
	for _, f := range r.faults {
		d.killed = d.killed || f.cause.besideHeap()
		d.shortOfHeap = d.shortOfHeap || f.cause.inHeap() || f.mayHideHeapFault()
	}
	var running []*sparkledger.Stage
	for i := range r.run.Stages {
		stage := &r.run.Stages[i]
		d.runsPython = d.runsPython || stage.Python
		d.shortOfHeap = d.shortOfHeap || stage.DiskSpillBytes > 0
		if readsShuffle(stage) {
			d.shuffleWork = max(d.shuffleWork, stage.RunTime)
		}
		var tasks int
		running, tasks = stillRunning(append(running, stage), stage.Start)
		d.tasksAtOnce = max(d.tasksAtOnce, tasks, stage.Tasks)
	}
	for i := range r.run.Caches {
		c := &r.run.Caches[i]
		d.shortOfHeap = d.shortOfHeap || c.Evictions > 0 || c.UsesMemory && c.PeakDiskBytes > 0
	}
	return d
}

func (r *review) executorDemand(peak sparkledger.MemoryPeaks) demand {
	d := demand{
		heapMiB:           peak.Heap / mib,
		pythonMiB:         peak.PythonRSS / mib,
		jvmMiB:            peak.JVMRSS / mib,
		otherMiB:          peak.OtherRSS / mib,
		processesMeasured: peak.JVMRSS > 0,
	}
	// Whatever is resident beyond the whole heap is certainly outside it.
	outside := max((peak.JVMNonHeap+peak.Direct)/mib, d.jvmMiB-r.executor.HeapMiB-r.executor.OffHeapMiB)
	d.besideHeapMiB = outside + d.pythonMiB
	return d
}

func stillRunning(stages []*sparkledger.Stage, now time.Time) (running []*sparkledger.Stage, tasks int) {
	running = stages[:0]
	for _, stage := range stages {
		if stage.End.After(now) {
			running = append(running, stage)
			tasks += stage.Tasks
		}
	}
	return running, tasks
}

func readsShuffle(stage *sparkledger.Stage) bool {
	return stage.ShuffleReadBytes > stage.InputBytes || stage.Succeeded == 0 && stage.Shuffled
}
