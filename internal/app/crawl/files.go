package crawl

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"sparkledger"
	"sparkledger/history/eventlog"
	"sparkledger/store"
)

func (v *visit) crawlFiles(ctx context.Context) error {
	logs, problems := v.listFiles(v.source.paths)
	if len(logs) == 0 {
		return joinLine(problems)
	}
	for _, problem := range problems {
		v.log.Warn(problem.Error(), "event", "path_failed")
	}
	v.badPaths = len(problems)
	if err := v.readLogs(ctx, logs); err != nil {
		return err
	}
	if v.Listed == 0 {
		return noLogsIn(strings.Join(v.source.paths, ", "))
	}
	if v.source.kind == logFolders {
		v.reportGap(v.logGap())
	}
	return nil
}

// listFiles finds the logs under each path, and says which paths have none.
func (c *Crawler) listFiles(paths []string) (logs []listedLog, problems []error) {
	seen := map[string]bool{}
	for _, path := range paths {
		found, err := findLogs(path)
		if err != nil {
			problems = append(problems, err)
		}
		for _, log := range found {
			if !seen[log.Path] {
				seen[log.Path] = true
				logs = append(logs, c.listedFile(log))
			}
		}
	}
	return logs, problems
}

func noLogsIn(path string) error {
	return fmt.Errorf("%s: no event logs found; Spark writes them to spark.eventLog.dir if spark.eventLog.enabled is true", path)
}

func findLogs(path string) ([]eventlog.Log, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if hostName.MatchString(path) {
			return nil, fmt.Errorf("%s: no such file or folder; %s", path, addressForm)
		}
		return nil, fmt.Errorf("%s: no such file or folder", path)
	}
	logs, err := eventlog.Find(absolute(path))
	if err != nil {
		return logs, errors.New(describe(absolute(path), err))
	}
	if len(logs) == 0 {
		return nil, noLogsIn(path)
	}
	return logs, nil
}

// errMoved is no failure: Spark renames a log as its application ends.
var errMoved = errors.New("the file has moved since it was listed")

func (c *Crawler) listedFile(log eventlog.Log) listedLog {
	return listedLog{
		key:         log.Path,
		fingerprint: log.Fingerprint,
		read: func(ctx context.Context, _ store.Fetch) (*sparkledger.Run, error) {
			run, err := log.Read(ctx, c.decodeOptions())
			if errors.Is(err, fs.ErrNotExist) {
				return nil, errMoved
			}
			return run, err
		},
	}
}
