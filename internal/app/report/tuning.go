package report

import (
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"sparkledger"
)

var tuningPrefixes = []string{
	"spark.executor.", "spark.driver.memory", "spark.driver.cores", "spark.sql.", "spark.memory.",
	"spark.dynamicAllocation.", "spark.default.parallelism", "spark.speculation", "spark.task.", "spark.shuffle.",
	"spark.yarn.executor.", "spark.yarn.driver.", "spark.yarn.am.", "spark.python.", "spark.serializer",
}

// isTuning reports whether a setting shapes a run, rather than naming it. Java
// options are left out because they often hold a run's own paths.
func isTuning(key string) bool {
	return !strings.HasSuffix(key, "JavaOptions") &&
		slices.ContainsFunc(tuningPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

var tuningSeed = maphash.MakeSeed()

// tuningOf is a hash of a run's tuning and Spark version, and zero without a run.
func tuningOf(run *sparkledger.Run) uint64 {
	if run == nil {
		return 0
	}
	sum := maphash.String(tuningSeed, run.SparkVersion)
	for key, value := range run.Settings {
		if isTuning(key) {
			sum += maphash.Comparable(tuningSeed, [2]string{key, value})
		}
	}
	return sum
}

const sparkVersionKey = "Spark version"

// tuningSettings holds a run's tuning, with its Spark version as one more setting.
func tuningSettings(run *sparkledger.Run) map[string]string {
	if run == nil {
		return nil
	}
	settings := map[string]string{sparkVersionKey: run.SparkVersion}
	for key, value := range run.Settings {
		if isTuning(key) {
			settings[key] = value
		}
	}
	return settings
}

func changesBetween(before, after map[string]string) []Change {
	if before == nil || after == nil {
		return nil
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	var changes []Change
	for _, key := range slices.Compact(keys) {
		if before[key] != after[key] {
			changes = append(changes, Change{key, before[key], after[key]})
		}
	}
	return changes
}

func splitList(list string) []string {
	if list == "" {
		return nil
	}
	items := strings.Split(list, ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return items
}
