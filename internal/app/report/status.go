package report

import "sparkledger"

// Status is how an attempt ended, as far as is known.
type Status string

// The statuses. An event log alone cannot prove success: Spark ends it in the
// same way when the driver's own code throws. Such a run has only "finished".
const (
	Succeeded Status = "succeeded"
	Finished  Status = "finished"
	Failed    Status = "failed"
	Killed    Status = "killed"
	Running   Status = "running"
	Unknown   Status = "unknown"
)

// IsFailure reports whether the attempt is known to have ended without its result.
func (s Status) IsFailure() bool { return s == Failed || s == Killed }

func (s Status) endedWell() bool { return s == Succeeded || s == Finished }

// statusOf weighs YARN's word against the log's. The run is nil if there is no log.
func statusOf(record sparkledger.Record, run *sparkledger.Run) Status {
	if run != nil && run != record.Runs[len(record.Runs)-1] {
		return Failed // or there would have been no further attempt
	}
	app := record.YARN
	if app != nil && app.Finished {
		switch app.FinalStatus {
		case "FAILED":
			return Failed
		case "KILLED":
			return Killed
		case "SUCCEEDED":
			// In client mode YARN never learns how the driver fared.
			if run != nil && run.Failed && run.Attempt == "" {
				return Failed
			}
			return Succeeded
		}
	}
	switch {
	case run != nil && run.Complete && run.Failed:
		return Failed
	case run != nil && run.Complete:
		return Finished
	case app != nil && !app.Finished:
		return Running
	default:
		return Unknown
	}
}

// lastRun is an application's last attempt, or nil if it has no log.
func lastRun(record sparkledger.Record) *sparkledger.Run {
	if len(record.Runs) == 0 {
		return nil
	}
	return record.Runs[len(record.Runs)-1]
}
