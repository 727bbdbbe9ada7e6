package rules

import (
	"fmt"
	"math"
)

// killHeadroom is added to what a container was seen to use, which is only a
// floor: it was killed, or sampled, while it still grew.
const killHeadroom = 1.25

// moreRoom is the least that is worth trying after a kill: twice a small room,
// and half as much again as a large one.
func moreRoom(nowMiB int64) int64 { return nowMiB + max(nowMiB/2, min(nowMiB, 1024)) }

// roomAfter is the room beside the heap that should end the kills.
func (r *review) roomAfter(kills []*fault) int64 {
	used, _ := highestQuoted(kills, "physical")
	beside := max(r.likelyBesideMiB(), used-r.executor.HeapMiB-r.executor.OffHeapMiB)
	return max(moreRoom(room(r.executor)), scale(beside, killHeadroom))
}

// makeRoomForPython budgets the Python workers and, where Spark can, caps them.
func (r *review) makeRoomForPython(seenMiB int64) (map[string]string, string) {
	// Spark enforces the cap on address space, which exceeds resident memory by
	// the interpreter's libraries and thread stacks.
	const addressSpaceEachMiB = 256
	budget := roundUp(scale(seenMiB, killHeadroom)+int64(r.tasksEach())*addressSpaceEachMiB, sizeStepMiB)
	jvm := max(r.executor.OverheadMiB, minOverheadMiB)
	if !r.run.IsPython() || !r.run.SparkAtLeast(2, 4) {
		return r.makeRoom(jvm+budget, 0)
	}
	return r.makeRoom(jvm+budget, budget)
}

// makeRoom gives the settings, and the advice in words, that leave roomMiB
// beside the heap, of which pythonMiB is set aside for Python. The room is taken
// from the heap if the heap can spare it.
func (r *review) makeRoom(roomMiB, pythonMiB int64) (map[string]string, string) {
	now := r.plan.executor
	roomMiB = roundUp(roomMiB, sizeStepMiB)
	heap := r.heapBeside(roomMiB)
	if heap+now.OffHeapMiB+roomMiB > r.largestMiB() {
		return r.makeRoomAtMaximum()
	}
	grant := r.sizing.Allocation.Grant(heap + now.OffHeapMiB + roomMiB)
	roomMiB = min(grant, r.largestMiB()) - heap - now.OffHeapMiB

	settings := map[string]string{r.overheadKey(): sparkSize(roomMiB - max(pythonMiB, now.PythonMiB))}
	advice := fmt.Sprintf("Leave %s beside the heap instead of %s", mibText(roomMiB), mibText(room(now)))
	if pythonMiB > 0 {
		settings[keyPython] = sparkSize(pythonMiB)
		advice += fmt.Sprintf(", with Python capped at %s of it", mibText(pythonMiB))
	}
	if heap < now.HeapMiB {
		settings[keyHeap] = sparkSize(heap)
		advice += fmt.Sprintf(". The heap peaked at %s, so cut it to %s", mibText(r.worst.heapMiB), mibText(heap))
	}
	if grant == now.GrantedMiB {
		return settings, fmt.Sprintf("%s. The container stays at %s.", advice, mibText(grant))
	}
	return settings, fmt.Sprintf("%s. The container goes from %d to %s.", advice, now.GrantedMiB, mibText(r.executorWith(settings).GrantedMiB))
}

// heapBeside is the heap to keep beside the given room: one that pays for the
// whole room, else one that keeps the container's size or the cluster's maximum,
// else the present one.
func (r *review) heapBeside(roomMiB int64) int64 {
	now := r.plan.executor
	needed := max(r.heapNeeded(), smallestHeapMiB)
	for _, heap := range []int64{
		now.HeapMiB - roomMiB,
		now.GrantedMiB - now.OffHeapMiB - roomMiB,
		min(r.largestMiB()-now.OffHeapMiB-roomMiB, now.HeapMiB),
	} {
		if heap >= needed && heap <= now.HeapMiB {
			return heap
		}
	}
	return now.HeapMiB
}

// makeRoomAtMaximum does what can be done where the room that is needed would
// take the container above the cluster's maximum.
func (r *review) makeRoomAtMaximum() (map[string]string, string) {
	now := r.plan.executor
	settings := map[string]string{}
	advice := fmt.Sprintf("The cluster grants at most %s, which is too little for this job as it runs now.", mibText(r.largestMiB()))
	if r.largestMiB() > now.GrantedMiB {
		settings[r.overheadKey()] = sparkSize(r.largestMiB() - now.HeapMiB - now.OffHeapMiB - now.PythonMiB)
		advice += " Take that much."
	}
	if now.Cores < 2 {
		return settings, advice + " Make each task hold less, with more partitions or smaller batches, or ask for a higher maximum."
	}
	cores := math.Floor(now.Cores / 2)
	settings[keyCores] = itoa(cores)
	return settings, fmt.Sprintf("%s Run %s an executor instead of %.0f, so that each task has more room.", advice, count(int(cores), "core"), now.Cores)
}
