package eventlog

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/goccy/go-json"

	"sparkledger"
)

// A handler decodes one kind of event and applies it.
type handler func(r *replay, line []byte) error

// handlers lists the events that a run is built from.
var handlers = map[string]handler{
	"SparkListenerLogStart":              on((*replay).logStarted),
	"DBCEventLoggingListenerMetadata":    on((*replay).logStarted), // Databricks' name for it
	"SparkListenerApplicationStart":      on((*replay).applicationStarted),
	"SparkListenerApplicationEnd":        on((*replay).applicationEnded),
	"SparkListenerEnvironmentUpdate":     on((*replay).environmentUpdated),
	"SparkListenerResourceProfileAdded":  on((*replay).profileAdded),
	"SparkListenerJobEnd":                on((*replay).jobEnded),
	"SparkListenerExecutorAdded":         on((*replay).executorAdded),
	"SparkListenerExecutorRemoved":       on((*replay).executorRemoved),
	"SparkListenerBlockManagerAdded":     on((*replay).blockManagerAdded),
	"SparkListenerBlockManagerRemoved":   on((*replay).blockManagerRemoved),
	"SparkListenerStageExecutorMetrics":  on((*replay).metricsSampled),
	"SparkListenerExecutorMetricsUpdate": on((*replay).metricsSampled),
	"SparkListenerStageSubmitted":        on((*replay).stageSubmitted),
	"SparkListenerStageCompleted":        on((*replay).stageCompleted),
	"SparkListenerTaskStart":             onTask((*replay).taskStarted),
	"SparkListenerTaskEnd":               onTask((*replay).taskEnded),
	"SparkListenerBlockUpdated":          on((*replay).blockUpdated),
	"SparkListenerUnpersistRDD":          on((*replay).unpersisted),
}

// signsOfLife lists the events that are read for their time alone, which may be
// the last of a log that never ends. A long one is skipped like any other.
var signsOfLife = map[string]bool{
	"SparkListenerJobStart": true,
	"org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart":         true,
	"org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd":           true,
	"org.apache.spark.sql.streaming.StreamingQueryListener$QueryProgressEvent": true,
	"org.apache.spark.sql.streaming.StreamingQueryListener$QueryIdleEvent":     true,
}

func on[E any](apply func(*replay, *E)) handler {
	return func(r *replay, line []byte) error {
		var event E
		if err := json.Unmarshal(line, &event); err != nil {
			return err
		}
		apply(r, &event)
		return nil
	}
}

func onTask(apply func(*replay, *taskEvent)) handler {
	return func(r *replay, line []byte) error {
		task := newTaskEvent()
		if err := json.Unmarshal(line, &task); err != nil {
			return err
		}
		apply(r, &task)
		return nil
	}
}

// line applies one line of the log. A line that cannot be decoded is noted and
// passed over; an error ends the reading.
func (r *replay) line(line []byte) error {
	r.lines++
	if line = bytes.TrimSpace(line); len(line) == 0 {
		return nil
	}
	if r.scannedTask(line) {
		r.events++
		return r.stop
	}
	name, ok := eventName(line)
	if !ok && r.events == 0 {
		return errNoEvent
	}
	if !ok {
		return r.badLine("")
	}
	r.events++
	if handle := handlers[string(name)]; handle != nil {
		if len(line) > maxLineValues && bytes.Count(line, []byte(",")) > maxLineValues {
			return fmt.Errorf("%w: line %d has over %d values", ErrTooLarge, r.lines, maxLineValues)
		}
		if handle(r, line) != nil {
			return r.badLine(string(name))
		}
	} else if signsOfLife[string(name)] && len(line) < longLine {
		// The time is a bonus, so a shape that differs is no fault.
		_ = on((*replay).sawSignOfLife)(r, line)
	}
	return r.stop
}

func eventName(line []byte) ([]byte, bool) {
	if name, ok := leadingEventName(line); ok {
		return name, true
	}
	var event struct {
		Name string `json:"Event"`
	}
	err := json.Unmarshal(line, &event)
	return []byte(event.Name), err == nil && event.Name != ""
}

// badLine leaves the decoder's own message out, since that may quote the line.
func (r *replay) badLine(event string) error {
	if r.badLines++; r.badLines > maxBadLines {
		return fmt.Errorf("%w, and over %d more are not", r.firstBadLine, maxBadLines-1)
	}
	if r.firstBadLine == nil {
		r.firstBadLine = fmt.Errorf("line %d is not a valid event", r.lines)
	}
	r.addGaps(sparkledger.GapStages)
	if event == "" || strings.HasPrefix(event, "SparkListenerExecutor") {
		r.addGaps(sparkledger.GapExecutors)
	}
	return nil
}
