package rules

import (
	"fmt"
	"maps"
	"slices"

	"sparkledger"
)

const ruleOverhead = "overhead"

func checkOverhead(r *review) outcome {
	fixes := r.driverFixes(ruleOverhead)
	if kills := r.open(cause.besideHeap); len(kills) > 0 {
		return flagged(append(fixes, r.undo(r.killFix(kills), kills))...)
	}
	if len(fixes) > 0 || !containerised(r.run) || slices.ContainsFunc(r.faults, func(f *fault) bool { return ofMemory(f.cause) }) {
		return flagged(fixes...)
	}
	if ratio(r.own.besideHeapMiB, room(r.executor)) >= r.limits.Overhead.AtRiskShare {
		return flagged(r.atRiskFix())
	}
	if unknown, ok := r.lacks(sparkledger.GapExecutors); ok || r.own.processesMeasured || len(r.run.Executors) == 0 {
		return unknown
	}
	answer := r.unmeasured("no executor was killed, but the memory of its processes was not measured", settingProcessTree)
	answer.unknown.Kind = "at-risk"
	return answer
}

// killFix lets the pattern of the kills pick the fix.
func (r *review) killFix(kills []*fault) fix {
	if profile, view, ok := r.struckProfile(kills); ok {
		c := view.executor
		return fix{Finding: Finding{
			Kind:     "undersized",
			Evidence: view.killEvidence(kills),
			Advice:   view.resizeProfile(profile, "memoryOverhead", c.OverheadMiB, moreRoom(room(c))-c.PythonMiB),
		}}
	}
	stages := stagesOf(kills)
	evidence := r.killEvidence(kills)
	switch {
	case !containerised(r.run):
		return r.uncontainedFix(kills)
	case allCausedBy(kills, virtualKill):
		return r.virtualFix(kills, evidence)
	case r.pythonIsConsumer(kills, stages):
		return r.pythonFix(kills, evidence)
	case len(stages) > 0 && !slices.ContainsFunc(stages, isNarrow):
		return r.shuffleFix(kills, stages[0], evidence)
	}
	settings, advice := r.makeRoom(r.roomAfter(kills), 0)
	return fix{Finding: Finding{
		Kind:     "undersized",
		Evidence: evidence + " No single task, shuffle or Python worker accounts for it.",
		Advice:   advice,
		Settings: settings,
	}}
}

func (r *review) killEvidence(kills []*fault) string {
	beside := fmt.Sprintf("The container of %s leaves %s beside the heap.", mibText(r.executor.GrantedMiB), mibText(room(r.executor)))
	switch {
	case allCausedBy(kills, pythonCap):
		return pythonRanOut(kills) + " " + beside
	case allCausedBy(kills, probableKill):
		return fmt.Sprintf("%s ended with exit 137%s. That is probably a memory kill, but the message does not say so. %s",
			count(len(kills), "executor"), inStage(kills), beside)
	}
	kind := "physical"
	if allCausedBy(kills, virtualKill) {
		kind = "virtual"
	}
	text := fmt.Sprintf("%s exceeded the %s memory limit and got killed%s", count(len(kills), "executor"), kind, inStage(kills))
	if used, limit := highestQuoted(kills, kind); limit > 0 {
		text += fmt.Sprintf(", at up to %.1f of %.1f GiB", float64(used)/1024, float64(limit)/1024)
	}
	return text + ". " + beside
}

func pythonRanOut(kills []*fault) string {
	return fmt.Sprintf("Python ran out of memory in %s%s.", count(len(kills), "task"), inStage(kills))
}

func highestQuoted(kills []*fault, kind string) (used, limit int64) {
	for _, kill := range kills {
		if u, l := quotedMiB(kill.reasons(), kind); u > used {
			used, limit = u, l
		}
	}
	return used, limit
}

// pythonIsConsumer goes by measured memory where there is any, and else by
// whether every kill struck a stage that runs Python.
func (r *review) pythonIsConsumer(kills []*fault, stages []*sparkledger.Stage) bool {
	if own := r.own; own.processesMeasured && !allCausedBy(kills, pythonCap) {
		return 2*own.pythonMiB >= room(r.executor) && 2*own.pythonMiB >= own.besideHeapMiB
	}
	return len(stages) > 0 && !slices.ContainsFunc(stages, func(s *sparkledger.Stage) bool { return !s.Python })
}

// isNarrow reports whether a stage fetches too little to fill network buffers.
func isNarrow(stage *sparkledger.Stage) bool {
	return !readsShuffle(stage) || stage.Succeeded > 0 && stage.ShuffleReadBytes/int64(stage.Succeeded) < mib
}

func (r *review) pythonFix(kills []*fault, evidence string) fix {
	python := max(r.worst.pythonMiB, r.executor.PythonMiB)
	if r.worst.processesMeasured {
		evidence += fmt.Sprintf(" Python workers were measured at %s.", mibText(r.own.pythonMiB))
		// The fatal spike usually falls between two samples; the kill message has it.
		used, _ := highestQuoted(kills, "physical")
		python = max(python, used-r.worst.jvmMiB)
	} else {
		evidence += " Each time the stage was running Python workers, whose memory was not measured."
		python = max(python, scale(r.roomAfter(kills), 1/killHeadroom))
	}
	settings, advice := r.makeRoomForPython(python)
	return fix{Finding: Finding{Kind: "python", Evidence: evidence, Advice: advice, Settings: settings}}
}

// uncontainedFix is for Python that ran out of memory where there is no container
// to enlarge: it met its own cap, or the end of the machine's memory.
func (r *review) uncontainedFix(kills []*fault) fix {
	f := Finding{
		Kind:     "python",
		Evidence: pythonRanOut(kills),
		Advice:   "This cluster manager reserves nothing beside the heap. Leave more of each machine's memory free, run fewer cores on it, or use smaller batches.",
	}
	if limit := r.run.Settings.Bytes(keyPython, mib, 0) / mib; limit > 0 {
		f.Settings = map[string]string{keyPython: sparkSize(moreRoom(limit))}
		f.Advice = fmt.Sprintf("Raise Python's cap from %d to %s, and leave that much free on the machine for each executor.", limit, mibText(moreRoom(limit)))
	}
	return fix{Finding: f}
}

// shuffleFix lowers what one executor fetches at a time. More room is given too,
// but only if the heap has it to spare.
func (r *review) shuffleFix(kills []*fault, stage *sparkledger.Stage, evidence string) fix {
	partitions := 2 * int64(stage.Tasks)
	settings := r.morePartitions(stage, partitions)
	advice := fmt.Sprintf("Fetch less at a time: use %d shuffle partitions instead of %d", partitions, stage.Tasks)
	if cores := r.plan.executor.Cores; cores > 4 {
		settings[keyCores] = "4"
		advice += fmt.Sprintf(", and 4 cores an executor instead of %.0f", cores)
	}
	advice += "."
	if roomier, how := r.makeRoom(r.roomAfter(kills), 0); len(settings) == 0 || r.executorWith(roomier).GrantedMiB <= r.plan.executor.GrantedMiB {
		maps.Copy(settings, roomier)
		advice += " " + how
	}
	evidence += " Every kill struck a stage that reads a wide shuffle"
	if stage.Succeeded > 0 {
		evidence += fmt.Sprintf(", at %s a task", bytesText(stage.MedianBytes))
	}
	return fix{Finding: Finding{Kind: "shuffle", Evidence: evidence + ".", Advice: advice, Settings: settings}}
}

// virtualFix enlarges the grant, since the virtual limit is a multiple of it.
// Moving memory from the heap would leave that limit where it is.
func (r *review) virtualFix(kills []*fault, evidence string) fix {
	now := r.plan.executor
	growth := killHeadroom
	if used, limit := highestQuoted(kills, "virtual"); limit > 0 {
		growth *= ratio(used, limit)
	}
	grant := min(r.sizing.Allocation.Grant(scale(now.GrantedMiB, growth)), r.largestMiB())
	f := Finding{
		Kind:     "virtual",
		Evidence: evidence + " Address space ran out, not real memory.",
		Advice:   "Ask the cluster's owner to set yarn.nodemanager.vmem-check-enabled=false or to raise yarn.nodemanager.vmem-pmem-ratio, which costs nothing.",
	}
	if grant > now.GrantedMiB {
		f.Settings = map[string]string{r.overheadKey(): sparkSize(grant - now.HeapMiB - now.OffHeapMiB - now.PythonMiB)}
		f.Advice += fmt.Sprintf(" Until then, a container of %s raises the virtual limit with it.", mibText(grant))
	}
	return fix{Finding: f}
}

func (r *review) atRiskFix() fix {
	own := r.own
	f := Finding{
		Kind: "at-risk",
		Evidence: fmt.Sprintf("No executor was killed, but memory beside the heap peaked at %s, and the container of %s leaves %s for it.",
			mibText(own.besideHeapMiB), mibText(r.executor.GrantedMiB), mibText(room(r.executor))),
		Method: "Nothing has been lost yet, so only a smaller container would count as a saving.",
	}
	if 2*own.pythonMiB >= own.besideHeapMiB {
		f.Evidence += fmt.Sprintf(" Python workers took %s of that.", mibText(own.pythonMiB))
		f.Settings, f.Advice = r.makeRoomForPython(r.worst.pythonMiB)
	} else {
		f.Settings, f.Advice = r.makeRoom(scale(r.worst.besideHeapMiB, killHeadroom), 0)
	}
	return fix{Finding: f}
}
