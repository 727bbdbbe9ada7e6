package rules

import (
	"maps"
	"strconv"
	"time"

	"sparkledger"
)

// A Job judges the runs of one recurring job, so that advice covers its worst
// recent run and not only the last. Observe each recent run, oldest first; then
// Judge those to be reported; then take the Settings.
type Job struct {
	limits  Thresholds
	worst   demand
	history []pastRun
	// slowHosts counts the stragglers of each host.
	slowHosts        map[string]int
	firstMemoryFault time.Time
	newest           *review // the last run observed

	settings map[string]string
	// lastAdvised sizes the merged settings, to keep them within the cluster's maximum.
	lastAdvised *review
}

// NewJob starts the review of one job.
func NewJob(limits Thresholds) *Job {
	return &Job{limits: limits, slowHosts: map[string]int{}, settings: map[string]string{}}
}

// Observe notes what a recent run needed and cost.
func (j *Job) Observe(in Input) {
	if in.Run == nil {
		return
	}
	r := newReview(in, j)
	j.worst, j.newest = r.worst, r
	if j.firstMemoryFault.IsZero() && len(r.open(ofMemory)) > 0 {
		j.firstMemoryFault = r.run.Start
	}
	if r.finished() {
		j.history = append(j.history, r.asPast())
	}
	for _, s := range r.stragglers() {
		j.slowHosts[r.hostOf(s.stage.Slowest.Executor)]++
	}
}

// Judge applies every rule to one attempt.
func (j *Job) Judge(in Input) Verdict {
	var verdict Verdict
	if in.Run == nil {
		verdict = judgeWithoutLog(in)
	} else {
		r := newReview(in, j)
		verdict = r.judge()
		if len(verdict.Settings) > 0 {
			j.lastAdvised = r
		}
		for i, f := range verdict.Findings {
			verdict.Findings[i].Applied = j.applied(r, f)
		}
	}
	for _, f := range verdict.Findings {
		for key, value := range f.Settings {
			if !f.Applied {
				j.settings[key] = safer(key, j.settings[key], value)
			}
		}
	}
	return verdict
}

// judgeWithoutLog can only read why YARN says that the driver died.
func judgeWithoutLog(in Input) Verdict {
	verdict := Verdict{Settings: map[string]string{}}
	for _, rule := range All() {
		f, found := driverFix(in, sparkledger.Container{})
		if !found || f.Rule != rule.Name {
			verdict.NotAssessed = append(verdict.NotAssessed, NotAssessed{Rule: rule.Name, Reason: "there is no Spark event log"})
			continue
		}
		f.Share = mostSaved
		verdict.Findings = append(verdict.Findings, f.Finding)
		maps.Copy(verdict.Settings, f.Settings)
	}
	return verdict
}

// Settings merges the settings of every judged run into one set.
func (j *Job) Settings() map[string]string {
	settings := maps.Clone(j.settings)
	// A larger heap from one run and more overhead from another may not both fit.
	if r := j.lastAdvised; r != nil && r.executorWith(settings).RequestMiB() > r.largestMiB() {
		settings[keyHeap] = sparkSize(r.heapFilling(r.largestMiB(), settings))
	}
	return settings
}

// safer picks, of two values advised for a key, the one that serves both runs.
func safer(key, earlier, later string) string {
	if earlier == "" {
		return later
	}
	switch key {
	case keyHeap, keyOverhead, keyOldOverhead, keyPython, keyDriverHeap, keyDriverOverhead,
		keyShufflePartitions, keyInitialPartitions, keyParallelism, keyInstances, keyMaxExecutors:
		if magnitude(key, earlier) > magnitude(key, later) {
			return earlier
		}
	case keyCores, keyAdvisorySize, keySkewThreshold, keySkewFactor, keyFileSplit:
		if magnitude(key, earlier) < magnitude(key, later) {
			return earlier
		}
	}
	return later
}

func itoa[N int | int64 | float64](n N) string { return strconv.FormatInt(int64(n), 10) }
