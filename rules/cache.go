package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sparkledger"
)

// A cacheLife is a cache with the stages that filled and read it.
type cacheLife struct {
	*sparkledger.Cache
	stages []*sparkledger.Stage // the first fills it
	reads  int
}

func checkCache(r *review) outcome {
	if unknown, ok := r.lacks(sparkledger.GapCaches, sparkledger.GapStages); ok || len(r.run.Caches) == 0 {
		return unknown
	}
	// A run that was cut short might have read its caches later.
	ended := r.finished()
	var fixes []fix
	for _, c := range r.cacheLives() {
		if ended && c.reads <= 1 {
			fixes = append(fixes, r.neverRereadFix(c))
		} else if f, ok := r.doesNotFitFix(c); ok {
			fixes = append(fixes, f)
		} else if f, ok := r.heldFix(c); ok && ended {
			fixes = append(fixes, f)
		}
	}
	switch {
	case len(fixes) > 0:
		return flagged(oneOfEachKind(fixes)...)
	case !ended:
		return notAssessed("the run did not finish, so later reads of its caches are unknown", "")
	case !logsBlocks(r.run):
		return outcome{unknown: &NotAssessed{Kind: "does-not-fit", Reason: "evictions of cached blocks were not logged", Setting: settingBlockUpdates}}
	}
	return outcome{}
}

func (r *review) cacheLives() []cacheLife {
	firstAttempts := map[int]*sparkledger.Stage{}
	for i := range slices.Backward(r.run.Stages) {
		firstAttempts[r.run.Stages[i].ID] = &r.run.Stages[i]
	}
	var lives []cacheLife
	for i := range r.run.Caches {
		c := cacheLife{Cache: &r.run.Caches[i]}
		for _, use := range c.Uses {
			stage := firstAttempts[use.Stage]
			if stage == nil || slices.Contains(c.stages, stage) {
				continue
			}
			c.stages = append(c.stages, stage)
			// Adaptive execution fills a cache in a stage of its own, which reads
			// nothing. An RDD action on the cache itself does read it.
			if use.Readers > 0 || !stage.SQL {
				c.reads += max(use.Readers, 1)
			}
		}
		// A local checkpoint is stored like a cache, but is there to cut the lineage.
		if len(c.stages) > 0 && !strings.Contains(strings.ToLower(c.CallSite), "checkpoint") {
			lives = append(lives, c)
		}
	}
	return lives
}

// size is measured where blocks were logged. Else it is estimated from a later
// stage, for which reading the cache counts as input. It is zero if unknown.
func (c cacheLife) size() int64 {
	if stored := c.PeakMemoryBytes + c.PeakDiskBytes; stored > 0 && c.Evictions == 0 && !c.partlyStored() {
		return stored
	}
	var size int64
	for _, stage := range c.stages[1:] {
		if stage.Tasks == c.Partitions && stage.ShuffleReadBytes == 0 {
			// Tasks that compute their partition again may read nothing.
			size = max(size, cmp.Or(stage.MedianBytes, stage.Largest.Bytes)*int64(c.Partitions))
		}
	}
	return max(size, c.PeakMemoryBytes+c.PeakDiskBytes)
}

// partlyStored reports whether some partitions were computed but never stored.
func (c cacheLife) partlyStored() bool {
	return c.StoredPartitions < min(c.Partitions, c.stages[0].Succeeded)
}

func (c cacheLife) String() string {
	size := "size not logged"
	if n := c.size(); n > 0 {
		size = "about " + bytesText(n)
	}
	return fmt.Sprintf(`The cache behind "%s" (RDD %d, %s)`, c.site(), c.RDD, size)
}

// site is where the cached data is defined or first used: Spark does not log
// the call to persist. PySpark's RDDs name only a line of Spark itself.
func (c cacheLife) site() string {
	if c.CallSite == "" || strings.Contains(c.CallSite, "PythonRDD.scala") {
		return c.stages[0].Name
	}
	return c.CallSite
}

func (r *review) neverRereadFix(c cacheLife) fix {
	filler := c.stages[0]
	f := fix{Finding: Finding{
		Kind:     "never-reread",
		Evidence: fmt.Sprintf("%v was filled in stage %d and used only once, so nothing was spared a second computation.", c, filler.ID),
		Advice:   fmt.Sprintf(`Remove the persist() or cache() behind "%s".`, c.site()),
		Stage:    refer(filler),
	}}
	if !r.explainedStages[filler] {
		size := cmp.Or(c.size(), dataOf(filler))
		f.saves, f.stages = r.lessWork(filler, min(storeTime(size), filler.TaskTime/2)), []*sparkledger.Stage{filler}
	}
	f.Method = fmt.Sprintf("Storing a cache is taken to move %s a second, and to be at most half of a stage: %v.", bytesText(storedBytesPerSecond), f.saves)
	if c.size() == 0 {
		f.Method += fmt.Sprintf(" Its size is unknown, so the %s that the stage handled stand in; %s would measure it.", bytesText(dataOf(filler)), settingBlockUpdates)
	}
	return f
}

// missingShare is the part of a cache that memory did not hold.
func (r *review) missingShare(c cacheLife) float64 {
	switch {
	case !c.UsesMemory || len(c.stages) < 2:
		return 0
	case !logsBlocks(r.run):
		// Without block updates, only a cache larger than the whole pool is sure not to fit.
		pool := int64(r.atOnce(c.stages[1].Span())) * r.storageBytes()
		if pool == 0 {
			return 0
		}
		return max(1-ratio(pool, max(c.size(), 1)), 0)
	case c.UsesDisk:
		return min(ratio(c.PeakDiskBytes, c.size()), 1)
	}
	unstored := min(c.Partitions, c.stages[0].Succeeded) - c.StoredPartitions
	return min(ratio(max(unstored, 0), c.Partitions)+ratio(c.Restores, c.Partitions*(len(c.stages)-1)), 1)
}

func (r *review) storageBytes() int64 {
	if len(r.run.Executors) == 0 {
		return 0
	}
	return r.run.Executors[0].StorageBytes + r.executor.OffHeapMiB*mib
}

func (r *review) doesNotFitFix(c cacheLife) (fix, bool) {
	missing := r.missingShare(c)
	if missing < r.limits.Cache.MissingShare {
		return fix{}, false
	}
	f := fix{Finding: Finding{Kind: "does-not-fit", Stage: refer(c.stages[1])}}
	if c.UsesDisk {
		f.Evidence = fmt.Sprintf("%v does not fit in memory: %s of it was pushed to disk.", c, percent(missing))
		f.Advice = fmt.Sprintf(`Keep only the columns and rows that are read again in the cache behind "%s", or persist it with StorageLevel.DISK_ONLY and leave the memory to the tasks.`, c.site())
		f.Method = "Nothing is computed twice, so no saving is claimed."
		return f, true
	}
	for _, stage := range c.stages[1:] {
		if !r.explainedStages[stage] {
			recomputing := min(scale(c.stages[0].TaskTime, missing), stage.TaskTime)
			f.saves = f.saves.plus(r.lessWork(stage, max(recomputing-storeTime(c.size()), 0)))
		}
	}
	f.stages = c.stages
	f.Evidence = fmt.Sprintf("%v does not fit in memory: about %s of it was computed again in each of %s.", c, percent(missing), count(len(c.stages)-1, "later stage"))
	f.Advice = fmt.Sprintf(`Persist the data behind "%s" with StorageLevel.DISK_ONLY instead of in memory only, so that each partition is computed once; or cache fewer columns and rows.`, c.site())
	f.Method = fmt.Sprintf("Each later stage is spared that part of the first computation, and reads the cache from disk at %s a second instead: %v.",
		bytesText(storedBytesPerSecond), f.saves)
	return f, true
}

func (r *review) heldFix(c cacheLife) (fix, bool) {
	last := slices.MaxFunc(c.stages, func(a, b *sparkledger.Stage) int { return a.End.Compare(b.End) })
	held := sparkledger.Span{Start: last.End, End: cmp.Or(c.Released, r.run.End)}
	f := fix{Finding: Finding{Kind: "held", Stage: refer(last)}}
	var working float64
	for i := range r.run.Stages {
		stage := &r.run.Stages[i]
		working += ratio(stage.Span().Clip(held).Duration(), held.Duration())
		if held.Contains(stage.Start) && !r.explainedStages[stage] {
			f.saves = f.saves.plus(r.lessWork(stage, scale(spillTime(stage), min(ratio(c.size(), stage.MemorySpillBytes), 1))))
		}
	}
	if !c.UsesMemory || r.shareOfRun(held.Duration()) < r.limits.Cache.HeldShare || working < 0.5 {
		return fix{}, false
	}
	f.Evidence = fmt.Sprintf("%v was last read in stage %d, then kept for %s (%s of the run) while other stages worked.",
		c, last.ID, timeText(held.Duration()), percent(r.shareOfRun(held.Duration())))
	f.Advice = fmt.Sprintf("Call unpersist() after %s.", stageText(last))
	f.Method = "Only the spill of later stages counts, up to the cache's size. Otherwise the freed memory saves nothing until the executors are made smaller."
	return f, true
}

// oneOfEachKind folds the findings of a job that caches in a loop, and counts
// each stage's time once.
func oneOfEachKind(fixes []fix) []fix {
	slices.SortStableFunc(fixes, func(a, b fix) int { return cmp.Compare(b.saves.held, a.saves.held) })
	var folded []fix
	others := map[string]int{}
	counted := map[*sparkledger.Stage]bool{}
	for _, f := range fixes {
		if slices.ContainsFunc(f.stages, func(s *sparkledger.Stage) bool { return counted[s] }) {
			f.saves = timeSaved{}
		}
		for _, stage := range f.stages {
			counted[stage] = true
		}
		i := slices.IndexFunc(folded, func(first fix) bool { return first.Kind == f.Kind })
		if i < 0 {
			folded = append(folded, f)
			continue
		}
		others[f.Kind]++
		folded[i].saves = folded[i].saves.plus(f.saves)
		folded[i].stages = slices.Concat(folded[i].stages, f.stages)
	}
	for i := range folded {
		if n := others[folded[i].Kind]; n > 0 {
			folded[i].Evidence += fmt.Sprintf(" The same holds for %s.", count(n, "more cache"))
		}
	}
	return folded
}
