// Package pricing turns what is known of an application into the quantities
// that are billed for a period.
package pricing

import (
	"slices"
	"time"

	"sparkledger"
)

// AllTime is the period that holds every charge whole.
var AllTime = sparkledger.Span{End: time.Unix(1<<40, 0)}

// Source says where a charge's quantities came from.
type Source string

// The sources of a charge.
const (
	FromLog        Source = "event log"
	FromREST       Source = "History Server REST"
	FromYARNAndLog Source = "YARN and event log" // memory from YARN, cores from Spark
	FromYARN       Source = "YARN only"
)

// A Charge is the part of one attempt that falls into a period.
type Charge struct {
	Run    *sparkledger.Run // nil if only YARN knows the application
	Span   sparkledger.Span // the time charged, within the period
	Source Source

	// CoreSeconds and MiBSeconds are billed, driver or application master included.
	CoreSeconds float64
	MiBSeconds  float64

	// The rest is what the log alone shows, and is unknown without a Run.
	ExecutorCoreSeconds float64
	ExecutorMiBSeconds  float64
	LogMiBSeconds       float64 // executors and driver or application master
	Assumed             []string
}

// Cost prices the charge.
func (c Charge) Cost(rate sparkledger.Rate) float64 { return rate.Cost(c.CoreSeconds, c.MiBSeconds) }

// clusterOf adds what the ResourceManager said when it ran the application to
// what is known of the cluster today.
func clusterOf(record sparkledger.Record, cluster sparkledger.Cluster) sparkledger.Cluster {
	if record.YARN != nil && record.YARN.Allocation.StepMiB > 0 {
		cluster.Reported = record.YARN.Allocation
	}
	return cluster
}

// Charges gives one charge for each attempt that overlaps the period. Charges
// for adjoining periods add up to the charge for both together.
func Charges(record sparkledger.Record, cluster sparkledger.Cluster, period sparkledger.Span) []Charge {
	if len(record.Runs) == 0 {
		return yarnOnly(record.YARN, period)
	}
	cluster = clusterOf(record, cluster)
	charges := make([]Charge, 0, len(record.Runs))
	var logged Charge // all attempts, in all periods
	for _, run := range record.Runs {
		sizing := run.Size(cluster)
		if record.YARN != nil {
			whole := logCharge(run, sizing, AllTime)
			logged.CoreSeconds += whole.CoreSeconds
			logged.MiBSeconds += whole.MiBSeconds
		}
		if span := heldSpan(run); overlaps(span, period) {
			charges = append(charges, logCharge(run, sizing, period))
		}
	}
	if !accounts(record) {
		return charges
	}
	return followYARN(record, charges, logged, period)
}

func logCharge(run *sparkledger.Run, sizing sparkledger.Sizing, period sparkledger.Span) Charge {
	c := Charge{Run: run, Span: heldSpan(run).Clip(period), Source: FromLog, Assumed: sizing.Assumed}
	if run.Origin == sparkledger.FromREST {
		c.Source = FromREST
	}
	if slices.Contains(run.Gaps, sparkledger.GapExecutors) {
		c.Assumed = append(slices.Clip(c.Assumed), "no cost for executors that the source has dropped")
	}
	held := func(container sparkledger.Container, span sparkledger.Span) (coreSeconds, mibSeconds float64) {
		seconds := span.Clip(period).Duration().Seconds()
		return seconds * container.Cores, seconds * float64(container.GrantedMiB)
	}
	c.CoreSeconds, c.MiBSeconds = held(sizing.Driver, run.Span())
	onYARN := run.Manager() == sparkledger.YARN
	for i, container := range sizing.Executors {
		e := &run.Executors[i]
		cores, memory := held(container, run.Lifetime(e))
		c.ExecutorCoreSeconds += cores
		c.ExecutorMiBSeconds += memory
		if onYARN && !e.Requested.IsZero() {
			cores, memory = held(container, launch(e).Clip(run.Span()))
			c.CoreSeconds += cores
			c.MiBSeconds += memory
		}
	}
	c.CoreSeconds += c.ExecutorCoreSeconds
	c.MiBSeconds += c.ExecutorMiBSeconds
	c.LogMiBSeconds = c.MiBSeconds
	return c
}

// longestLaunch bounds the time that a JVM needs to register. A request that
// took longer was waiting in a queue, where it held nothing.
const longestLaunch = 10 * time.Second

// launch is the time for which YARN counts a container before Spark knows it.
func launch(e *sparkledger.Executor) sparkledger.Span {
	return sparkledger.Span{Start: e.Requested, End: e.Added}.Clip(sparkledger.Span{Start: e.Added.Add(-longestLaunch), End: e.Added})
}

// heldSpan covers the run and its executors, whose removal can be logged just
// after the application's end.
func heldSpan(run *sparkledger.Run) sparkledger.Span {
	span := run.Span()
	for i := range run.Executors {
		if removed := run.Executors[i].Removed; removed.After(span.End) {
			span.End = removed
		}
	}
	return span
}

// overlaps gives something without duration to the period in which it starts.
func overlaps(span, period sparkledger.Span) bool {
	return span.Clip(period).Duration() > 0 || period.Contains(span.Start)
}
