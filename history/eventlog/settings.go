package eventlog

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"sparkledger"
	"sparkledger/internal/base/scrub"
)

// KeepSettings picks the Spark properties that are worth storing: those that size
// containers, that the rules read, or that options name. It leaves out secrets,
// and what differs in every run, so that the runs of a job have equal settings.
// YARN's scheduler keys are kept too, should properties hold them.
func KeepSettings(properties map[string]string, options Options) sparkledger.Settings {
	kept := yarnSettings(properties, "spark.hadoop.")
	maps.Copy(kept, yarnSettings(properties, ""))
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		value := strings.TrimSpace(properties[key])
		switch {
		case len(kept) == maxSettings || len(key) > scrub.LabelBytes:
		case slices.Contains(textKeys, key) || strings.HasPrefix(key, "spark.sparkledger.") && !scrub.IsSecretKey(key):
			kept[key] = scrub.Text(value, scrub.NameBytes)
		case isTuningKey(key) && tuningValue.MatchString(value):
			kept[key] = scrub.Text(value, scrub.NameBytes)
		}
	}
	if master, ok := properties["spark.master"]; ok {
		if scheme, _, isURL := strings.Cut(master, "://"); isURL {
			master = scheme + "://"
		}
		kept["spark.master"] = scrub.Text(master, scrub.LabelBytes)
	}
	javaOptions := properties["spark.executor.defaultJavaOptions"] + " " + properties[javaOptionsKey]
	if flags := keptJavaFlag.FindAllString(javaOptions, -1); flags != nil {
		kept[javaOptionsKey] = scrub.Text(strings.Join(flags, " "), scrub.NameBytes)
	}
	for _, key := range options.Properties {
		if value, ok := properties[key]; ok && !scrub.IsSecretKey(key) {
			kept[key] = scrub.Text(value, scrub.NameBytes)
		}
	}
	return kept
}

const javaOptionsKey = "spark.executor.extraJavaOptions"

// keptJavaFlag matches the collector, and what happens on a heap fault, which
// decides whether that shows as exit 143 or 137.
var keptJavaFlag = regexp.MustCompile(`-XX:[+-](?:Use\w+GC|\w+OnOutOfMemoryError)\b|-XX:OnOutOfMemoryError=(?:'[^']*'|"[^"]*"|(?:\\ |\S)+)`)

// textKeys are kept whatever their values look like.
var textKeys = []string{"spark.yarn.queue", "spark.yarn.tags", "spark.kubernetes.namespace"}

// tuningValue matches a number, size, duration, switch or class name. It keeps
// paths, URLs and command lines out even where a prefix below lets their key in.
var tuningValue = regexp.MustCompile(`^[\w.+-]{1,100}$`)

// tuningPrefixes start the keys that size containers or that the rules read.
var tuningPrefixes = []string{
	"spark.executor.", "spark.driver.", "spark.memory.", "spark.dynamicAllocation.", "spark.speculation",
	"spark.shuffle.", "spark.task.", "spark.storage.", "spark.reducer.", "spark.decommission.",
	"spark.default.parallelism", "spark.serializer", "spark.cores.max", "spark.submit.deployMode",
	"spark.network.timeout", "spark.maxRemoteBlockSizeFetchToMem", "spark.excludeOnFailure.", "spark.locality.wait",
	"spark.python.worker.", "spark.rdd.compress", "spark.stage.maxConsecutiveAttempts", "spark.cleaner.",
	"spark.eventLog.log", "spark.eventLog.rolling.enabled",
	"spark.sql.adaptive.", "spark.sql.files.", "spark.sql.shuffle.", "spark.sql.autoBroadcastJoinThreshold",
	"spark.sql.execution.arrow.", "spark.sql.inMemoryColumnarStorage.",
	"spark.yarn.executor.", "spark.yarn.driver.", "spark.yarn.am.", "spark.yarn.maxAppAttempts", "spark.yarn.isPython",
	"spark.yarn.unmanagedAM.enabled", "spark.yarn.heterogeneousExecutors.enabled",
	"spark.kubernetes.memoryOverheadFactor", "spark.kubernetes.resource.type",
	"spark.kubernetes.executor.request.cores", "spark.kubernetes.driver.request.cores",
	"spark.kubernetes.executor.limit.cores", "spark.kubernetes.driver.limit.cores",
	"spark.databricks.clusterUsageTags.clusterNodeType", "spark.databricks.clusterUsageTags.driverNodeType",

	// Keys that Spark has deprecated, renamed or removed, beyond those above.
	"spark.akka.", "spark.blacklist.", "spark.scheduler.blacklist.", "spark.scheduler.executorTaskBlacklistTime",
	"spark.yarn.blacklist.", "spark.unsafe.offHeap", "spark.cache.class", "spark.kryoserializer.buffer",
	"spark.io.compression.", "spark.files.userClassPathFirst", "spark.yarn.user.classpath.first",
	"spark.yarn.applicationMaster.waitTries", "spark.yarn.max.", "spark.yarn.services",
	"spark.scheduler.listenerbus.eventqueue.size", "spark.rpc.numRetries", "spark.rpc.retry.wait", "spark.rpc.message.maxSize",
	"spark.sql.tungsten.enabled", "spark.sql.codegen", "spark.sql.unsafe.enabled",
}

// perRunKey matches the keys under those prefixes that name a place or a run.
var perRunKey = regexp.MustCompile(`(?:\.id|Id|[hH]ost(?:name)?|\.port|[aA]ddress|Path|[dD]ir|[uU]rl|[uU]ri|JavaOptions|Script)$`)

func isTuningKey(key string) bool {
	hasPrefix := slices.ContainsFunc(tuningPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	return hasPrefix && !perRunKey.MatchString(key) && !scrub.IsSecretKey(key)
}

// yarnKeys say how YARN rounds containers and when it kills them.
var yarnKeys = []string{
	"yarn.resourcemanager.scheduler.class",
	"yarn.scheduler.minimum-allocation-mb",
	"yarn.scheduler.maximum-allocation-mb",
	"yarn.scheduler.maximum-allocation-vcores",
	"yarn.scheduler.increment-allocation-mb",
	"yarn.resource-types.memory-mb.increment-allocation",
	"yarn.nodemanager.vmem-pmem-ratio",
}

// yarnSettings picks YARN's keys from properties that hold them behind a prefix.
func yarnSettings(properties map[string]string, prefix string) sparkledger.Settings {
	kept := sparkledger.Settings{}
	for _, key := range yarnKeys {
		if value := strings.TrimSpace(properties[prefix+key]); tuningValue.MatchString(value) {
			kept[key] = strings.Clone(value)
		}
	}
	return kept
}
