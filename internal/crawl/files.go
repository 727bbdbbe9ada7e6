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
		return fmt.Errorf("%s: no event logs found", strings.Join(v.source.paths, ", "))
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

func findLogs(path string) ([]eventlog.Log, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: no such file or folder", path)
	}
	logs, err := eventlog.Find(absolute(path))
	if err != nil {
		return logs, errors.New(describe(absolute(path), err))
	}
	if len(logs) == 0 {
		return nil, fmt.Errorf("%s: no event logs found", path)
	}
	return logs, nil
}

func (c *Crawler) listedFile(log eventlog.Log) listedLog {
	return listedLog{
		key:         log.Path,
		fingerprint: log.Fingerprint,
		read: func(ctx context.Context, _ store.Fetch) (*sparkledger.Run, error) {
			return log.Read(ctx, c.decodeOptions())
		},
	}
}
