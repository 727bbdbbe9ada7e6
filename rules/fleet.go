package rules

import (
	"cmp"
	"fmt"
	"slices"

	"sparkledger"
)

func checkFleet(r *review) outcome {
	if f, ok := r.smallExecutorsFix(); ok {
		return flagged(f)
	}
	if !containerised(r.run) || len(r.run.Executors) == 0 {
		return outcome{}
	}
	if len(r.Cluster.Nodes) == 0 {
		return notAssessed("the cluster's node types are not known: crawl the ResourceManager, or state them for the cluster", "")
	}
	// The run did get its executors, so the nodes have changed or their cores are not enforced.
	if len(r.nodesHosting(r.executor)) == 0 {
		return notAssessed("the run's executors fit none of the known node types, so these do not describe where it ran", "")
	}
	for _, node := range r.Cluster.Nodes {
		if pack(node, r.executor).executors == 0 {
			return flagged(r.noFitFix(node))
		}
	}
	// Packing is worth changing only for an executor that is otherwise right.
	if slices.ContainsFunc(r.faults, func(f *fault) bool { return ofMemory(f.cause) }) {
		return outcome{}
	}
	worst := pack(slices.MaxFunc(r.Cluster.Nodes, func(a, b sparkledger.NodeType) int {
		return cmp.Compare(pack(a, r.executor).stranded(), pack(b, r.executor).stranded())
	}), r.executor)
	// Other jobs fill the rest of a node that this one does not take alone.
	if worst.stranded() < r.limits.Fleet.StrandedShare || r.atOnce(r.run.Span()) <= worst.executors {
		return outcome{}
	}
	return flagged(r.strandedFix(worst))
}

// smallExecutorsFix finds tasks that ran out of memory on small executors and
// then passed on a larger one.
func (r *review) smallExecutorsFix() (fix, bool) {
	var faults []*fault
	var small, needed sparkledger.Container
	for _, f := range r.open(ofMemory) {
		for _, v := range f.victims {
			died, passed := r.indexOf(v.Executor), r.indexOf(v.PassedOn)
			if died < 0 || passed < 0 || r.sizing.Executors[passed].GrantedMiB <= r.sizing.Executors[died].GrantedMiB {
				continue
			}
			small = r.sizing.Executors[died]
			if r.sizing.Executors[passed].GrantedMiB > needed.GrantedMiB {
				needed = r.sizing.Executors[passed]
			}
			if !slices.Contains(faults, f) {
				faults = append(faults, f)
			}
		}
	}
	if len(faults) == 0 {
		return fix{}, false
	}
	f := Finding{
		Kind: "small-executors",
		Evidence: fmt.Sprintf("Tasks ran out of memory %s%s on executors of %s, and then passed on one of %s.",
			count(len(faults), "time"), inStage(faults), mibText(small.GrantedMiB), mibText(needed.GrantedMiB)),
		Advice:   fmt.Sprintf("Make %s the job's smallest executor.%s", shapeText(needed), r.smallestNodeFor(needed)),
		Settings: map[string]string{keyHeap: sparkSize(needed.HeapMiB), keyCores: itoa(needed.Cores)},
	}
	if containerised(r.run) {
		f.Settings[r.overheadKey()] = sparkSize(needed.OverheadMiB)
	}
	return r.undo(fix{Finding: f}, faults), true
}

func (r *review) noFitFix(node sparkledger.NodeType) fix {
	return fix{Finding: Finding{
		Kind:     "no-fit",
		Evidence: fmt.Sprintf("An executor of %s does not fit %s, so such nodes do nothing for this job.", shapeText(r.executor), nodeText(node)),
		Advice:   "Keep that node type out of the fleet that runs this job." + r.smallestNodeFor(r.executor),
		Method:   methodStranded,
	}}
}

const methodStranded = "Capacity that no container holds is not in the run's cost, so no saving is claimed."

func (r *review) strandedFix(p packing) fix {
	f := Finding{Kind: "stranded", Evidence: p.String(), Method: methodStranded}
	oneMore := p.node.MiB / int64(p.executors+1)
	if step := r.sizing.Allocation.StepMiB; step > 0 {
		oneMore = oneMore / step * step
	}
	settings := map[string]string{keyHeap: sparkSize(r.heapFilling(oneMore, nil))}
	trimmed := r.executorWith(settings)
	if better := pack(p.node, trimmed); better.executors > p.executors && r.canTrimTo(trimmed) {
		f.Settings = settings
		f.Advice = fmt.Sprintf("Cut the heap to %s. %v", mibText(trimmed.HeapMiB), better)
		f.Method = fmt.Sprintf("The same executor time is priced at %d instead of %s.", trimmed.GrantedMiB, mibText(r.executor.GrantedMiB))
		return fix{Finding: f}
	}
	whole := sparkledger.Container{Cores: float64(p.node.Cores / p.executors), GrantedMiB: p.node.MiB / int64(p.executors)}
	f.Advice = fmt.Sprintf("Executors of %s would fill that node. Reshape the job towards that, or run it on nodes with about %.1f GiB a core.",
		shapeText(whole), float64(r.executor.GrantedMiB)/1024/r.executor.Cores)
	return fix{Finding: f}
}

func (r *review) nodesHosting(executor sparkledger.Container) []sparkledger.NodeType {
	return slices.DeleteFunc(slices.Clone(r.Cluster.Nodes), func(n sparkledger.NodeType) bool { return pack(n, executor).executors == 0 })
}

// smallestNodeFor names the smallest node type that hosts an executor.
func (r *review) smallestNodeFor(executor sparkledger.Container) string {
	hosts := r.nodesHosting(executor)
	if len(hosts) == 0 {
		return fmt.Sprintf(" Each node must offer containers at least %s.", shapeText(executor))
	}
	smallest := slices.MinFunc(hosts, func(a, b sparkledger.NodeType) int {
		return cmp.Or(cmp.Compare(a.MiB, b.MiB), cmp.Compare(a.Cores, b.Cores))
	})
	return fmt.Sprintf(" The smallest node that fits is %s. %v", nodeText(smallest), pack(smallest, executor))
}
