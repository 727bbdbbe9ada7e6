package rules

import (
	"fmt"
	"strings"
	"time"

	"sparkledger"
	"sparkledger/internal/analysis"
	"sparkledger/internal/base/words"
	"sparkledger/internal/simulate"
)

var (
	smallFiles = Rule{Name: "small-files", Title: "Many small files", check: checkSmallFiles, needsToClear: planFacts}

	smallFileMiB     = declare("small-files.file_mib", 3)
	smallSavingShare = declare("small-files.saving_share", 0.05)
)

const (
	fewestFiles   = 100
	goodFileBytes = 128 * analysis.MiB
	// Spark times neither, so these are assumed. An object store takes objectStoreDelay times as long.
	openFile, writeFile = 10 * time.Millisecond, 33 * time.Millisecond
	objectStoreDelay    = 3
)

func checkSmallFiles(p *pass) outcome {
	var found []candidate
	for node := range p.Nodes(sparkledger.NodeScan, sparkledger.NodeWrite) {
		if node.Files < fewestFiles || node.Bytes == 0 || float64(node.Bytes/node.Files) >= p.limits.of(smallFileMiB)*analysis.MiB {
			continue
		}
		// A table cannot have fewer files than partitions.
		needed := max(node.Bytes/goodFileBytes, node.Partitions, 1)
		switch {
		case node.Files < 2*needed || p.claimedBy(p.StageOf(node)) == scan.Name:
		case node.Is(sparkledger.NodeScan):
			found = append(found, p.smallRead(node, needed))
		default:
			found = append(found, p.smallWrite(node, needed))
		}
	}
	return flagged(together(found, "query", p.limits.of(smallSavingShare))...)
}

func fileTime(node analysis.Place, each time.Duration, files int64) time.Duration {
	if strings.Contains(node.Path, "://") && !strings.HasPrefix(node.Path, "hdfs") {
		each *= objectStoreDelay
	}
	return each * time.Duration(files)
}

// fewerFiles takes some task time from a stage, leaves it at least a floor, and merges its tasks.
func (c *candidate) fewerFiles(p *pass, node analysis.Place, saved, floor time.Duration, tasks int) {
	stage := p.StageOf(node)
	work := p.plan().Work(stage)
	c.at(p, node)
	c.stages, c.seconds = append(c.stages, stage), min(saved, work).Seconds()
	c.estimate(0.5, 1, 1.5, func(factor float64) simulate.Edit {
		return simulate.LessWork(stage, max(min(analysis.Scale(saved, factor), work-floor), 0))
	})
	if tasks < stage.Tasks {
		c.certainly(simulate.Spread(stage, tasks))
	}
	c.Facts = map[string]float64{"files": float64(node.Files), "bytes": float64(node.Bytes), "mean_file_bytes": float64(node.Bytes / node.Files)}
}

func (p *pass) smallRead(scan analysis.Place, needed int64) (c candidate) {
	stage := p.StageOf(scan)
	tasks := min(max(int(needed), p.Slots(stage)), stage.Tasks)
	// The rows themselves still have to be read and worked on.
	rows := p.TimeFor(p.WeightOf(stage))
	opening := fileTime(scan, openFile, scan.Files-needed)
	c.Method = fmt.Sprintf("Opening a file is taken to cost %s, and a task %s.", words.Time(fileTime(scan, openFile, 1)), words.Time(analysis.TaskSetUp))
	if scan.Time > 0 {
		opening = max(scan.Time-p.TimeFor(analysis.ScanWeight(scan)), 0)
		c.Method = fmt.Sprintf("The scan's measured time shrinks to what its rows need, and each task that goes is taken to save %s.", words.Time(analysis.TaskSetUp))
	}
	c.Kind = "read"
	c.fewerFiles(p, scan, opening+analysis.TaskSetUp*time.Duration(stage.Tasks-tasks), min(rows, stage.TaskTime/2), tasks)
	c.certainly(simulate.LessDriverBefore(stage, scan.DriverTime))
	// Listing goes by folders, which compaction keeps, unless each file was named on its own.
	for _, listing := range p.ListingsOf(scan) {
		if int64(listing.Tasks) > 2*needed {
			c.less(listing, 0.9)
		}
	}
	c.Evidence = fmt.Sprintf("%s reads %s from %d files of %s on average, in %s.", words.Capital(analysis.QueryText(scan.Query)),
		scan.Table, scan.Files, words.Bytes(scan.Bytes/scan.Files), words.Count(stage.Tasks, "task"))
	c.Advice = fmt.Sprintf("Compact %s into about %s%s, and have the job that writes it make files of about 128 MiB.",
		scan.Table, words.Count(max(needed, int64(tasks)), "file"), map[string]string{"delta": " with OPTIMIZE", "iceberg": " with rewrite_data_files"}[scan.Format])
	return c
}

func (p *pass) smallWrite(write analysis.Place, needed int64) (c candidate) {
	stage := p.StageOf(write)
	tasks := min(max(int(write.Bytes/goodFileBytes), p.Slots(stage)), stage.Tasks)
	saved := fileTime(write, writeFile, write.Files-needed) + analysis.TaskSetUp*time.Duration(stage.Tasks-tasks)
	c.Kind = "write"
	c.Method = fmt.Sprintf("Writing a file is taken to cost %s, and a task %s. The commit shrinks with the files.", words.Time(fileTime(write, writeFile, 1)), words.Time(analysis.TaskSetUp))
	c.fewerFiles(p, write, saved, min(p.TimeFor(p.WeightOf(stage)), stage.TaskTime/2), tasks)
	c.certainly(simulate.LessDriverAfter(stage, analysis.Scale(write.DriverTime, 1-analysis.Ratio(needed, write.Files))))
	c.Evidence = fmt.Sprintf("%s writes %d files of %s on average to %s", words.Capital(analysis.QueryText(write.Query)), write.Files, words.Bytes(write.Bytes/write.Files), write.Table)
	if len(write.Keys) == 0 {
		c.Evidence += fmt.Sprintf(", from %s.", words.Count(stage.Tasks, "task"))
		c.Advice = fmt.Sprintf("Write from about %s: lower the repartition count before the write, add coalesce(%[2]d), or use the REBALANCE hint.", words.Count(tasks, "partition"), tasks)
		if stage.Tasks*2 < int(write.Files) {
			c.Advice = "Each task writes many files: raise or remove maxRecordsPerFile."
		}
		return c
	}
	keys := strings.Join(write.Keys, ", ")
	c.Evidence += fmt.Sprintf(": each of %s writes into many of its %d partitions by %s.", words.Count(stage.Tasks, "task"), write.Partitions, keys)
	c.Advice = fmt.Sprintf("Repartition by %s before the write, or use the hint REBALANCE(%[1]s), so that each partition is written by one task.", keys)
	if shuffle := p.ShuffleInto(stage); shuffle.Node == nil || shuffle.Name != "Repartition" {
		c.certainly(simulate.LessWork(stage, -p.TimeFor(analysis.ShuffleWeight(write))))
		c.Method += " The cost of one more shuffle is taken off."
	}
	return c
}
