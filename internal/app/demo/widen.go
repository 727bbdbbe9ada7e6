package demo

import "sparkledger"

// Widen gives a run as it would be on YARN with some times the executors, tasks and data.
func Widen(run *sparkledger.Run, times int) *sparkledger.Run {
	return scale{time: 1, executors: times, cores: 1, bytes: 1}.apply(run, run.Start)
}
