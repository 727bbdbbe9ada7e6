package rules

import (
	"fmt"
	"strings"
)

type release struct{ major, minor int }

// renamedKeys still work under their old name, from Spark's table of alternatives.
var renamedKeys = []struct {
	old, current string
	since        release
}{
	{keyOldOverhead, keyOverhead, release{2, 3}},
	{"spark.yarn.driver.memoryOverhead", keyDriverOverhead, release{2, 3}},
	{"spark.unsafe.offHeap", "spark.memory.offHeap.enabled", release{1, 6}},
	{"spark.sql.execution.arrow.enabled", "spark.sql.execution.arrow.pyspark.enabled", release{3, 0}},
	{"spark.sql.adaptive.shuffle.targetPostShuffleInputSize", keyAdvisorySize, release{3, 0}},
	{"spark.blacklist.enabled", "spark.excludeOnFailure.enabled", release{3, 1}},
}

// removedKeys are ignored from the given release on.
var removedKeys = []struct {
	key, instead string
	since        release
}{
	{"spark.storage.memoryFraction", "spark.memory.storageFraction", release{1, 6}},
	{"spark.shuffle.memoryFraction", "spark.memory.fraction", release{1, 6}},
	{"spark.storage.unrollFraction", "", release{1, 6}},
	{"spark.shuffle.consolidateFiles", "", release{1, 6}},
	{"spark.memory.useLegacyMode", "", release{3, 0}},
}

// newerKeys are ignored before the given release.
var newerKeys = []struct {
	key, instead string
	since        release
}{
	{keyOverhead, keyOldOverhead, release{2, 3}},
	{keyPython, keyOverhead, release{2, 4}},
	{keySkewJoin, "", release{3, 0}},
	{keyTracking, keyService, release{3, 0}},
	{"spark.executor.memoryOverheadFactor", keyOverhead, release{3, 3}},
	{"spark.driver.memoryOverheadFactor", keyDriverOverhead, release{3, 3}},
	{keySkewForce, "", release{3, 3}},
	{"spark.executor.minMemoryOverhead", keyOverhead, release{4, 0}},
}

// A keyFault is one stale key, with what to do about it.
type keyFault struct {
	evidence, advice string
	ignored          bool
}

func checkConfig(r *review) outcome {
	if r.run.SparkVersion == "" || len(r.run.Settings) == 0 {
		return notAssessed("the log does not state its Spark version and settings", "")
	}
	f := Finding{Kind: "old-key", Settings: map[string]string{}, Method: "The run is priced as Spark really sized it, so no saving is claimed."}
	var evidence, advice []string
	for _, fault := range append(r.ignoredKeys(), r.renamedKeys(f.Settings)...) {
		evidence, advice = append(evidence, fault.evidence), append(advice, fault.advice)
		if fault.ignored {
			f.Kind = "ignored-key"
		}
	}
	if len(evidence) == 0 {
		return outcome{}
	}
	f.Evidence, f.Advice = strings.Join(evidence, " "), strings.Join(advice, " ")
	return flagged(fix{Finding: f})
}

// renamedKeys also adds the current spellings to settings.
func (r *review) renamedKeys(settings map[string]string) (faults []keyFault) {
	for _, k := range renamedKeys {
		value, set := r.run.Settings[k.old]
		if !set || !r.run.SparkAtLeast(k.since.major, k.since.minor) {
			continue
		}
		if _, both := r.run.Settings[k.current]; both {
			faults = append(faults, ignored(k.old, k.current+" is set too, and wins", ""))
			continue
		}
		// Another finding may already have given the current key a better value.
		if r.setting(k.current) == "" {
			settings[k.current] = value
		}
		faults = append(faults, keyFault{
			evidence: fmt.Sprintf("%s still works, but was renamed in Spark %d.%d.", k.old, k.since.major, k.since.minor),
			advice:   fmt.Sprintf("Replace %s with %s.", k.old, k.current),
		})
	}
	return faults
}

func (r *review) ignoredKeys() (faults []keyFault) {
	conf := r.run.Settings
	legacyMemory := conf.Bool("spark.memory.useLegacyMode", false) && !r.run.SparkAtLeast(3, 0)
	for _, k := range removedKeys {
		if conf[k.key] != "" && r.run.SparkAtLeast(k.since.major, k.since.minor) && !legacyMemory {
			faults = append(faults, ignored(k.key, fmt.Sprintf("Spark dropped it in %d.%d", k.since.major, k.since.minor), k.instead))
		}
	}
	for _, k := range newerKeys {
		if conf[k.key] != "" && !r.run.SparkAtLeast(k.since.major, k.since.minor) {
			why := fmt.Sprintf("it needs Spark %d.%d, and this is %s", k.since.major, k.since.minor, r.run.SparkVersion)
			faults = append(faults, ignored(k.key, why, k.instead))
		}
	}
	if conf.Bytes("spark.memory.offHeap.size", 1, 0) > 0 && !conf.Bool("spark.memory.offHeap.enabled", conf.Bool("spark.unsafe.offHeap", false)) {
		faults = append(faults, ignored("spark.memory.offHeap.size", "spark.memory.offHeap.enabled is not true", ""))
	}
	return faults
}

func ignored(key, why, instead string) keyFault {
	fault := keyFault{evidence: fmt.Sprintf("%s has no effect: %s.", key, why), advice: "Remove " + key + ".", ignored: true}
	if instead != "" {
		fault.advice = fmt.Sprintf("Remove %s; the key that this version reads is %s.", key, instead)
	}
	return fault
}
