package rules

import (
	"fmt"
	"strings"

	"sparkledger"
)

const (
	keyDriverHeap     = "spark.driver.memory"
	keyDriverOverhead = "spark.driver.memoryOverhead"
)

// driverFix diagnoses a driver that died for memory, for the overhead and the
// heap-oom rule; Finding.Rule says which. The driver's size is zero without a log.
func driverFix(in Input, driver sparkledger.Container) (fix, bool) {
	f := fix{Finding: Finding{Kind: "driver", Method: methodWasted, Settings: map[string]string{}}, wasted: true}
	switch c := driverCause(in); c {
	case physicalKill, virtualKill:
		adviseDriverOverhead(&f.Finding, in, driver, c)
	case heapFault:
		f.Rule = ruleHeapOOM
		f.Evidence = "The driver ran out of Java heap, and the application failed."
		f.Advice = "Bring less data to the driver (collect, toPandas, a large broadcast), or double spark.driver.memory. More executors will not help."
		if heap := 2 * driver.HeapMiB; heap > 0 && !clientMode(in.Run) && fitsMaximum(in, heap+max(heap/10, driver.OverheadMiB)) {
			f.Settings[keyDriverHeap] = sparkSize(heap)
		}
	default:
		return fix{}, false
	}
	return f, true
}

func adviseDriverOverhead(f *Finding, in Input, driver sparkledger.Container, c cause) {
	kind, who, key := "physical", "driver", keyDriverOverhead
	if c == virtualKill {
		kind = "virtual"
	}
	switch {
	case clientMode(in.Run):
		who, key = "application master", "spark.yarn.am.memoryOverhead"
	case in.Run != nil && !in.Run.SparkAtLeast(2, 3):
		key = "spark.yarn.driver.memoryOverhead"
	}
	f.Rule = ruleOverhead
	f.Evidence = fmt.Sprintf("YARN killed the %s for exceeding its %s memory limit", who, kind)
	if used, limit := quotedMiB(in.Record.YARN.Diagnostics, kind); limit > 0 {
		f.Evidence += fmt.Sprintf(", at about %d of %s", used, mibText(limit))
	}
	f.Evidence += ", and the application failed."

	used, limit := quotedMiB(in.Record.YARN.Diagnostics, "physical")
	now := room(driver)
	if in.Run == nil {
		now, driver.HeapMiB = limit/2, limit/2 // without a log, the heap's part is unknown
	}
	overhead := roundUp(max(moreRoom(now), scale(used-driver.HeapMiB, killHeadroom), 1024), 512)
	f.Advice = "Python, pandas and native libraries on the driver live beside its heap: bring less data there (collect, toPandas)"
	if !fitsMaximum(in, driver.HeapMiB+overhead) {
		f.Advice += ". The cluster allows no container with enough room."
		return
	}
	f.Advice += fmt.Sprintf(", or give the %s %s of overhead.", who, mibText(overhead))
	f.Settings[key] = sparkSize(overhead)
}

func clientMode(run *sparkledger.Run) bool {
	return run != nil && run.Settings["spark.submit.deployMode"] != "cluster" && !strings.HasSuffix(run.Settings["spark.master"], "cluster")
}

func fitsMaximum(in Input, requestMiB int64) bool {
	for _, a := range []sparkledger.Allocation{in.Record.YARN.Allocation, in.Cluster.Configured} {
		if a.MaximumMiB > 0 {
			return requestMiB <= a.MaximumMiB
		}
	}
	return true
}

// driverFixes gives the driver's fix if it belongs to the named rule.
func (r *review) driverFixes(rule string) []fix {
	if f, found := driverFix(r.Input, r.sizing.Driver); found && f.Rule == rule {
		return []fix{f}
	}
	return nil
}
