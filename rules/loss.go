package rules

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sparkledger"
)

// A cause is why an executor or a task ended.
type cause int

const (
	released     cause = iota // scale-down, shutdown, or no removal at all
	unexplained               // lost, with nothing that says why
	preempted                 // by the scheduler, for other work
	nodeLost                  // includes a reclaimed spot instance
	physicalKill              // the container's memory limit
	virtualKill               // YARN's virtual memory limit
	probableKill              // a bare SIGKILL
	pythonCap                 // spark.executor.pyspark.memory
	heapFault                 // an OutOfMemoryError of the heap
	probableHeap              // the signal that the JVM sends itself when its heap runs out
	fetchFailure              // shuffle output was out of reach, though no executor was lost
)

func (c cause) besideHeap() bool {
	return c == physicalKill || c == virtualKill || c == probableKill || c == pythonCap
}

func (c cause) inHeap() bool { return c == heapFault || c == probableHeap }

// phrases are searched for in every failure of every run. A regular expression
// of alternatives would cost many times as much.
type phrases []string

func (p phrases) in(text string) bool {
	return slices.ContainsFunc(p, func(phrase string) bool { return strings.Contains(text, phrase) })
}

var (
	heapWords    = phrases{"Java heap space", "GC overhead limit exceeded", "Requested array size exceeds", "SparkOutOfMemoryError", "(JVM OOM)"}
	virtualWords = phrases{"exceeding virtual memory", "beyond virtual memory", "'VIRTUAL' memory limit"}
	killWords    = phrases{"exceeding memory limits", "exceeding physical memory limits", "beyond physical memory", "'PHYSICAL' memory limit", "OOMKilled"}
	releaseWords = phrases{"killed by driver", "explicit termination request", "spark scale down", "after Application shutdown", "Shutdown hooks cannot be modified"}
	nodeWords    = phrases{"*lost* node", "worker lost", "decommission", "deleted by a user or the framework", "not found in the cluster", "node shutdown"}
	preemptWords = phrases{"was preempted", "reason: Preempt"}
	// The kubelet ends a pod with SIGKILL when its node runs short of disk or memory.
	evictionWords = phrases{"reason: Evicted", "node was low on resource"}
)

// All but the last begin with plain text, which lets a search skip ahead.
var (
	exitStatus = regexp.MustCompile(`xit(?: [sS]tatus:|ed with (?:exit )?code|Code:)\s*(-?\d+)`) // "Exit" or "exit"
	// Spark 4 adds a list of guesses, which can name OutOfMemoryError without evidence.
	sparkGuesses = regexp.MustCompile(`Possible causes:.*?(Diagnostics:|$)`)
	// Spark 2 words both kinds of kill alike, up to the figures.
	virtualFigures = regexp.MustCompile(`memory limits\. [0-9.]+ [KMGT]?B of [0-9.]+ [KMGT]?B virtual`)
	quotedUse      = regexp.MustCompile(`([0-9.]+)\s+([KMGT])B\s+of\s+([0-9.]+)\s+([KMGT])B\s+(physical|virtual)\s+memory\s+used`)
)

// causeIn reads removal reasons or YARN's diagnostics.
func causeIn(text string) (c cause, status int) {
	text = sparkGuesses.ReplaceAllString(strings.Join(strings.Fields(text), " "), "")
	if m := exitStatus.FindStringSubmatch(text); m != nil {
		status, _ = strconv.Atoi(m[1])
	}
	switch {
	case text == "":
		return released, status
	case status == -103 || virtualWords.in(text) || virtualFigures.MatchString(text):
		return virtualKill, status
	case status == -104 || killWords.in(text):
		return physicalKill, status
	case status == -102 || preemptWords.in(text):
		return preempted, status
	case status == 52 || heapWords.in(text):
		return heapFault, status
	case releaseWords.in(text), status == -105, status == -107:
		return released, status
	case status == -100 || status == -101 || nodeWords.in(strings.ToLower(text)):
		return nodeLost, status
	case status == statusKilled && !evictionWords.in(text):
		return probableKill, status
	default:
		return unexplained, status
	}
}

// causeOfLoss weighs an executor's reasons against what its tasks threw.
func causeOfLoss(run *sparkledger.Run, e *sparkledger.Executor, victims []victim) (c cause, status int) {
	c, status = causeIn(strings.Join(e.Reasons, " "))
	threwHeapError := slices.ContainsFunc(victims, func(v victim) bool { return causeOfException(v.Message) == heapFault })
	switch {
	case threwHeapError && (c == unexplained || c == probableKill):
		return heapFault, status
	case c == heapFault && !threwHeapError && slices.ContainsFunc(victims, victim.ranOutBesideHeap):
		return unexplained, status // exit 52 follows every kind of OutOfMemoryError
	case c == probableKill && !containerised(run):
		return unexplained, status // there is no limit to exceed
	default:
		return c, status
	}
}

// causeOfException tells memory errors from the rest.
func causeOfException(message string) cause {
	switch {
	case heapWords.in(message):
		return heapFault
	case strings.Contains(message, "MemoryError") && !strings.Contains(message, "OutOf"):
		return pythonCap
	default:
		return unexplained
	}
}

// quotedMiB reads "2.1 GB of 2 GB physical memory used"; kind is "physical" or
// "virtual". Both are zero if YARN cut the figures from its message.
func quotedMiB(text, kind string) (used, limit int64) {
	inMiB := func(number, unit string) int64 {
		n, _ := strconv.ParseFloat(number, 64)
		return int64(n * map[string]float64{"K": 1.0 / 1024, "M": 1, "G": 1024, "T": 1 << 20}[unit])
	}
	for _, m := range quotedUse.FindAllStringSubmatch(text, -1) {
		if m[5] == kind {
			used, limit = max(used, inMiB(m[1], m[2])), inMiB(m[3], m[4])
		}
	}
	return used, limit
}

func containerised(run *sparkledger.Run) bool {
	return run.Manager() == sparkledger.YARN || run.Manager() == sparkledger.Kubernetes
}
