package rules

import (
	"fmt"
	"maps"
	"sort"

	"sparkledger"
)

const (
	keyHeap        = "spark.executor.memory"
	keyOverhead    = "spark.executor.memoryOverhead"
	keyOldOverhead = "spark.yarn.executor.memoryOverhead"
	keyPython      = "spark.executor.pyspark.memory"
	keyCores       = "spark.executor.cores"

	minOverheadMiB = 384
	// smallestHeapMiB is Spark's default. Below it, the 300 MiB that Spark
	// reserves leave little for work, and there is next to nothing to save.
	smallestHeapMiB = 1024
	// sizeStepMiB keeps advised sizes round.
	sizeStepMiB = 128
)

// overheadKey is the spelling that the run's Spark version reads.
func (r *review) overheadKey() string {
	if r.run.SparkAtLeast(2, 3) {
		return keyOverhead
	}
	return keyOldOverhead
}

// executorWith is the default executor under the plan and the given settings,
// sized as Spark and YARN would size it.
func (r *review) executorWith(settings map[string]string) sparkledger.Container {
	trial := sparkledger.Run{AppID: r.run.AppID, SparkVersion: r.run.SparkVersion, Settings: sparkledger.Settings{}}
	maps.Copy(trial.Settings, r.run.Settings)
	maps.Copy(trial.Settings, r.plan.settings)
	maps.Copy(trial.Settings, settings)
	cluster := r.Cluster
	cluster.Reported = r.sizing.Allocation
	c := trial.Size(cluster).Default
	if _, stated := trial.Settings[keyCores]; !stated {
		c.Cores = r.executor.Cores
	}
	return c
}

// room is what the granted container leaves beside the heap and Spark's own
// off-heap memory. Rounding adds to it, since YARN kills at the granted size.
func room(c sparkledger.Container) int64 { return c.GrantedMiB - c.HeapMiB - c.OffHeapMiB }

// inContainer is ", in a container of ..." where the executor has one.
func (r *review) inContainer(c sparkledger.Container) string {
	switch now := r.plan.executor.GrantedMiB; {
	case !containerised(r.run):
		return ""
	case c.GrantedMiB == now:
		return ", in the same container of " + mibText(now)
	default:
		return fmt.Sprintf(", in a container of %d instead of %s", c.GrantedMiB, mibText(now))
	}
}

// largestMiB is the largest container that can be advised.
func (r *review) largestMiB() int64 {
	largest := int64(1 << 40)
	if len(r.Cluster.Nodes) > 0 {
		largest = 0
		for _, node := range r.Cluster.Nodes {
			largest = max(largest, node.MiB)
		}
	}
	if maximum := r.sizing.Allocation.MaximumMiB; maximum > 0 {
		largest = min(largest, maximum)
	}
	// The run shows that its own size is granted, whatever the nodes are today.
	return max(largest, r.executor.GrantedMiB)
}

// heapFilling is the largest round heap whose request, with the given settings,
// is at most limitMiB. It is zero if there is none.
func (r *review) heapFilling(limitMiB int64, settings map[string]string) int64 {
	trial := map[string]string{}
	maps.Copy(trial, settings)
	steps := sort.Search(int(limitMiB/sizeStepMiB), func(i int) bool {
		trial[keyHeap] = sparkSize(int64(i+1) * sizeStepMiB)
		return r.executorWith(trial).RequestMiB() > limitMiB
	})
	return int64(steps) * sizeStepMiB
}

// grownHeap is a heap of at least wantedMiB that fills its container, or the
// largest that the cluster allows.
func (r *review) grownHeap(wantedMiB int64) int64 {
	wantedMiB = roundUp(wantedMiB, sizeStepMiB)
	grant := r.executorWith(map[string]string{keyHeap: sparkSize(wantedMiB)}).GrantedMiB
	// Python may be living on the rounding, so its room is not given to the heap.
	if grant <= r.largestMiB() && r.worst.runsPython {
		return wantedMiB
	}
	return r.heapFilling(min(grant, r.largestMiB()), nil)
}

// heapNeeded is the heap that the job's worst recent run needs, with headroom.
// It is the present heap if that run was short of memory or was not measured.
func (r *review) heapNeeded() int64 {
	if r.worst.heapMiB == 0 || r.worst.shortOfHeap {
		return r.plan.executor.HeapMiB
	}
	return roundUp(scale(r.worst.heapMiB, r.limits.Oversized.HeadroomRatio), sizeStepMiB)
}

// likelyBesideMiB is what the job's worst recent run kept beside its heap. Native
// memory can live in the part of a heap that is never touched, where only the
// JVM's resident size shows it.
func (r *review) likelyBesideMiB() int64 {
	native := r.worst.jvmMiB - min(r.heapNeeded(), r.executor.HeapMiB) - r.executor.OffHeapMiB
	return max(r.worst.besideHeapMiB, native+r.worst.pythonMiB)
}

// canTrimTo reports whether the job can be expected to run in a smaller
// container: its heap is trimmed slightly or still covers the measured peak,
// and what lives beside the heap still fits.
func (r *review) canTrimTo(smaller sparkledger.Container) bool {
	const slightShare, smallestMiB = 0.15, 512
	if r.worst.shortOfHeap || smaller.HeapMiB < smallestMiB || !r.fitsBeside(smaller) {
		return false
	}
	return ratio(smaller.HeapMiB, r.plan.executor.HeapMiB) >= 1-slightShare || smaller.HeapMiB >= r.heapNeeded()
}

// fitsBeside reports whether a container leaves enough room beside its heap.
// Python that was not measured may be using all the room that it has now.
func (r *review) fitsBeside(c sparkledger.Container) bool {
	unmeasured := r.worst.runsPython && !r.worst.processesMeasured
	if (r.worst.killed || unmeasured) && room(c) < room(r.plan.executor) {
		return false
	}
	resident := min(r.heapNeeded(), c.HeapMiB) + c.OffHeapMiB + r.likelyBesideMiB()
	return resident <= c.GrantedMiB && ratio(r.worst.besideHeapMiB, room(c)) < r.limits.Overhead.AtRiskShare
}
