package rules

import (
	"slices"
	"strings"

	"sparkledger"
)

// The exit statuses of a process that a signal ended.
const (
	statusKilled     = 137
	statusTerminated = 143
)

// inferHeapFaults finds the heap faults among losses that only a signal explains.
// On YARN the JVM signals itself when its heap runs out, usually before any task
// can report the error, so the log holds nothing but the exit status.
func inferHeapFaults(run *sparkledger.Run, faults []*fault) {
	if run.Manager() != sparkledger.YARN || threwOtherMemoryError(faults) {
		return
	}
	// A collector may give up once its old generation, two thirds of the heap, is
	// full, and the last sample comes before that. A SIGKILL has other likely
	// senders, so it takes a fuller heap.
	signal, fullShare := statusTerminated, 0.6
	if strings.Contains(run.Settings["spark.executor.extraJavaOptions"], "kill -9") {
		signal, fullShare = statusKilled, 0.85
	}
	var signalled []*fault
	var full bool
	for _, f := range faults {
		if f.lost && f.status == signal && (f.cause == unexplained || f.cause == probableKill) {
			signalled = append(signalled, f)
			full = full || ratio(f.executor.Peak.Heap, f.heapMiB*mib) >= fullShare
		}
	}
	// One large allocation fails without any sample showing a full heap.
	if full || signal == statusTerminated && keepsStriking(signalled) {
		for _, f := range signalled {
			f.cause = probableHeap
		}
	}
}

// threwOtherMemoryError reports whether the JVM ran out of something else, such
// as threads, to which it answers with the same signal.
func threwOtherMemoryError(faults []*fault) bool {
	return slices.ContainsFunc(faults, func(f *fault) bool { return slices.ContainsFunc(f.victims, victim.ranOutBesideHeap) })
}

func (v victim) ranOutBesideHeap() bool {
	return v.Reason != "ExecutorLostFailure" && strings.Contains(v.Message, "OutOfMemoryError") && causeOfException(v.Message) != heapFault
}

// mayHideHeapFault is enough to keep a heap from being cut, but not to raise it.
func (f *fault) mayHideHeapFault() bool {
	return f.cause == unexplained && f.status == statusTerminated
}

// keepsStriking reports whether three or more executors were lost, and not all at
// once, as they are when a node shuts down.
func keepsStriking(losses []*fault) bool {
	return len(losses) >= 3 && slices.ContainsFunc(losses, func(f *fault) bool {
		return f.executor.Removed.Sub(losses[0].executor.Removed).Abs() >= noticeOfLoss
	})
}
