package rules

import (
	"sparkledger"
)

const (
	keyShufflePartitions = "spark.sql.shuffle.partitions"
	keyParallelism       = "spark.default.parallelism"
	keyFileSplit         = "spark.sql.files.maxPartitionBytes"
	keyAdaptive          = "spark.sql.adaptive.enabled"
	keyAdvisorySize      = "spark.sql.adaptive.advisoryPartitionSizeInBytes"
	keyInitialPartitions = "spark.sql.adaptive.coalescePartitions.initialPartitionNum"

	defaultAdvisoryBytes  = 64 * mib
	defaultFileSplitBytes = 128 * mib
)

// adaptive reports whether the run had adaptive query execution.
func (r *review) adaptive() bool {
	return r.run.SparkAtLeast(3, 0) && r.run.Settings.Bool(keyAdaptive, r.run.SparkAtLeast(3, 2))
}

// morePartitions gives the settings that cut a stage into n tasks. There are
// none where only the job's code decides.
func (r *review) morePartitions(stage *sparkledger.Stage, n int64) map[string]string {
	settings := map[string]string{}
	planned := func(key string) sparkledger.Settings { return sparkledger.Settings{key: r.setting(key)} }
	raise := func(key string, fallback int64) {
		if n > planned(key).Int(key, fallback) {
			settings[key] = itoa(n)
		}
	}
	lower := func(key string, fallback, stageBytes int64) {
		if size := max(stageBytes/n/mib, 1); stageBytes > 0 && size*mib < planned(key).Bytes(key, 1, fallback) {
			settings[key] = sparkSize(size)
		}
	}
	switch {
	case readsShuffle(stage) && stage.SQL:
		raise(keyShufflePartitions, 200)
		if r.setting(keyInitialPartitions) != "" {
			raise(keyInitialPartitions, 0)
		}
		// Adaptive execution would merge the new partitions again.
		if r.adaptive() || r.plan.settings[keyAdaptive] == "true" {
			lower(keyAdvisorySize, defaultAdvisoryBytes, stage.ShuffleReadBytes)
		}
	case readsShuffle(stage):
		raise(keyParallelism, 0)
	case stage.Files:
		lower(keyFileSplit, defaultFileSplitBytes, stage.InputBytes)
	}
	return settings
}

// orInCode tells the reader what to do where no setting decides the partitions.
func orInCode(settings map[string]string, n int64) string {
	if len(settings) == 0 {
		return " No setting decides this here: ask for " + itoa(n) + " partitions in the code that feeds the stage."
	}
	return " If the code names a partition count for this stage, change it there."
}
