package report

import "sparkledger"

// Status is the root package's, under the names that fixed.go uses.
type Status sparkledger.Status

// The statuses of an attempt that has not been seen to end.
const (
	Running = Status(sparkledger.Running)
	Unknown = Status(sparkledger.Unknown)
)

// IsFailure reports whether the attempt is known to have ended without its result.
func (s Status) IsFailure() bool { return sparkledger.Status(s).IsFailure() }

func (s Status) endedWell() bool { return sparkledger.Status(s).EndedWell() }

// Fix is Resolved.
type Fix = Resolved
