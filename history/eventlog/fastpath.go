package eventlog

// This file holds the code that is written for speed. None of it changes a
// result: whatever it does not recognise goes to the JSON library.
//
// Task events are over 95% of a large log. Spark writes them without spaces and
// in a fixed order, so scanTask compares the text that it expects instead of
// parsing, and jumps over the accumulators, which are half of the bytes.

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// leadingEventName reads the name from a line that begins with it, as all that
// Spark writes do. An event that is not needed then costs only finding its end.
func leadingEventName(line []byte) ([]byte, bool) {
	s := scanner{rest: line}
	if !s.accept(`{"Event":`) {
		return nil, false
	}
	s.accept(" ")
	name := s.text()
	return name, !s.failed && len(name) > 0
}

// scanTask decodes the start or the successful end of a task, as Spark 2.4 to
// 4.1 write it. It reports false for any other line, and leaves task undefined.
func scanTask(line []byte, task *taskEvent) bool {
	*task = newTaskEvent()
	s := scanner{rest: line}
	ended := s.accept(`{"Event":"SparkListenerTaskEnd"`)
	if !ended && !s.accept(`{"Event":"SparkListenerTaskStart"`) {
		return false
	}
	task.Stage = int(s.number(`,"Stage ID":`))
	task.StageAttempt = int(s.number(`,"Stage Attempt ID":`))
	if ended {
		s.expect(`,"Task Type":`)
		s.text()
		s.expect(`,"Task End Reason":{"Reason":"Success"}`)
		task.End.Reason = "Success"
	}
	s.taskInfo(&task.Info)
	if s.accept(`,"Task Executor Metrics":`) {
		s.executorMetrics(&task.Peaks)
	}
	if s.accept(`,"Task Metrics":`) {
		s.taskMetrics(&task.Metrics)
	}
	return !s.failed && string(s.rest) == "}"
}

func (s *scanner) taskInfo(info *taskInfo) {
	s.expect(`,"Task Info":{`)
	info.ID = s.number(`"Task ID":`)
	info.Index = int(s.number(`,"Index":`))
	s.number(`,"Attempt":`)
	if s.accept(`,"Partition ID":`) {
		info.Partition = int(s.digits())
	}
	info.Launched = s.number(`,"Launch Time":`)
	s.expect(`,"Executor ID":`)
	info.Executor = string(s.text())
	s.expect(`,"Host":`)
	s.text()
	s.expect(`,"Locality":`)
	s.text()
	s.expect(`,"Speculative":false`)
	s.number(`,"Getting Result Time":`)
	info.Finished = s.number(`,"Finish Time":`)
	s.expect(`,"Failed":false`)
	s.accept(`,"Killed":false`)
	s.expect(`,"Accumulables":[`)
	s.skipAccumulables()
}

// skipAccumulables moves past the end of the task's info. A bracket may also be
// part of an accumulator's name or value, but then what follows differs: within
// a string, a quote would be escaped.
func (s *scanner) skipAccumulables() {
	for {
		bracket := bytes.IndexByte(s.rest, ']')
		if bracket < 0 {
			s.failed = true
			return
		}
		s.rest = s.rest[bracket+1:]
		if s.accept("}") && (s.sees(`,"Task Executor Metrics":`) || s.sees(`,"Task Metrics":`) || len(s.rest) == 1) {
			return
		}
	}
}

func (s *scanner) executorMetrics(m *executorMetrics) {
	s.expect("{")
	m.Heap = s.number(`"JVMHeapMemory":`)
	m.JVMNonHeap = s.number(`,"JVMOffHeapMemory":`)
	s.number(`,"OnHeapExecutionMemory":`)
	s.number(`,"OffHeapExecutionMemory":`)
	s.number(`,"OnHeapStorageMemory":`)
	s.number(`,"OffHeapStorageMemory":`)
	m.Unified = s.number(`,"OnHeapUnifiedMemory":`)
	s.number(`,"OffHeapUnifiedMemory":`)
	m.Direct = s.number(`,"DirectPoolMemory":`)
	s.number(`,"MappedPoolMemory":`)
	s.number(`,"ProcessTreeJVMVMemory":`)
	m.JVMRSS = s.number(`,"ProcessTreeJVMRSSMemory":`)
	s.number(`,"ProcessTreePythonVMemory":`)
	m.PythonRSS = s.number(`,"ProcessTreePythonRSSMemory":`)
	s.number(`,"ProcessTreeOtherVMemory":`)
	m.OtherRSS = s.number(`,"ProcessTreeOtherRSSMemory":`)
	s.number(`,"MinorGCCount":`)
	s.number(`,"MinorGCTime":`)
	s.number(`,"MajorGCCount":`)
	s.number(`,"MajorGCTime":`)
	s.number(`,"TotalGCTime":`)
	s.number(`,"ConcurrentGCCount":`)
	s.number(`,"ConcurrentGCTime":`)
	s.expect("}")
}

func (s *scanner) taskMetrics(m *taskMetrics) {
	s.expect("{")
	s.number(`"Executor Deserialize Time":`)
	s.number(`,"Executor Deserialize CPU Time":`)
	m.RunMillis = s.number(`,"Executor Run Time":`)
	m.CPUNanos = s.number(`,"Executor CPU Time":`)
	m.PeakMemory = s.number(`,"Peak Execution Memory":`)
	s.number(`,"Peak On Heap Execution Memory":`)
	s.number(`,"Peak Off Heap Execution Memory":`)
	s.number(`,"Result Size":`)
	m.GCMillis = s.number(`,"JVM GC Time":`)
	s.number(`,"Result Serialization Time":`)
	m.MemorySpill = s.number(`,"Memory Bytes Spilled":`)
	m.DiskSpill = s.number(`,"Disk Bytes Spilled":`)

	s.expect(`,"Shuffle Read Metrics":{`)
	s.number(`"Remote Blocks Fetched":`)
	s.number(`,"Local Blocks Fetched":`)
	s.number(`,"Fetch Wait Time":`)
	m.ShuffleRead.RemoteBytes = s.number(`,"Remote Bytes Read":`)
	s.number(`,"Remote Bytes Read To Disk":`)
	m.ShuffleRead.LocalBytes = s.number(`,"Local Bytes Read":`)
	m.ShuffleRead.Records = s.number(`,"Total Records Read":`)
	s.number(`,"Remote Requests Duration":`)
	if s.accept(`,"Push Based Shuffle":{`) {
		s.skipObject()
	}

	s.expect(`},"Shuffle Write Metrics":{`)
	m.ShuffleWrite.Bytes = s.number(`"Shuffle Bytes Written":`)
	s.number(`,"Shuffle Write Time":`)
	s.number(`,"Shuffle Records Written":`)
	s.expect(`},"Input Metrics":{`)
	m.Input.Bytes = s.number(`"Bytes Read":`)
	m.Input.Records = s.number(`,"Records Read":`)
	s.expect(`},"Output Metrics":{`)
	m.Output.Bytes = s.number(`"Bytes Written":`)
	s.number(`,"Records Written":`)
	s.expect(`},"Updated Blocks":[]}`)
}

// A scanner walks along a line. After a mismatch it goes on harmlessly, so that
// its users check failed only once.
type scanner struct {
	rest   []byte
	failed bool
}

func (s *scanner) sees(text string) bool {
	return len(s.rest) >= len(text) && string(s.rest[:len(text)]) == text
}

func (s *scanner) accept(text string) bool {
	if !s.sees(text) {
		return false
	}
	s.rest = s.rest[len(text):]
	return true
}

func (s *scanner) expect(text string) {
	if !s.accept(text) {
		s.failed = true
	}
}

// number reads a member that some Spark versions lack, and is zero if it is not
// next. A member that stands elsewhere fails the next expect.
func (s *scanner) number(key string) int64 {
	if !s.accept(key) {
		return 0
	}
	return s.digits()
}

func (s *scanner) digits() int64 {
	const maxDigits = 18 // cannot overflow
	var value int64
	rest, n := s.rest, 0
	for ; n < len(rest) && rest[n]-'0' <= 9; n++ {
		value = value*10 + int64(rest[n]-'0')
	}
	if n == 0 || n > maxDigits {
		s.failed = true
	}
	s.rest = rest[n:]
	return value
}

// text reads a string without escapes.
func (s *scanner) text() []byte {
	s.expect(`"`)
	end := bytes.IndexByte(s.rest, '"')
	if end < 0 || bytes.IndexByte(s.rest[:end], '\\') >= 0 {
		s.failed = true
		return nil
	}
	text := s.rest[:end]
	s.rest = s.rest[end+1:]
	return text
}

// skipObject moves past the rest of an object that holds only numbers.
func (s *scanner) skipObject() {
	s.rest = s.rest[bytes.IndexByte(s.rest, '}')+1:]
}

// zstdDecoders keeps decoders between logs, since each holds a window of several
// megabytes that would have to be allocated and cleared again.
var zstdDecoders sync.Pool

func borrowZstd() *zstd.Decoder {
	if decoder, ok := zstdDecoders.Get().(*zstd.Decoder); ok {
		return decoder
	}
	// Logs are decoded side by side, so goroutines within one would only add
	// hand-overs. Without the low-memory mode the window is moved far less often.
	decoder, err := zstd.NewReader(nil,
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false), zstd.WithDecoderMaxWindow(maxWindowBytes))
	if err != nil {
		panic(err) // the options are constants
	}
	return decoder
}

func returnZstd(decoder *zstd.Decoder) {
	if decoder.Reset(nil) == nil {
		zstdDecoders.Put(decoder)
	}
}
