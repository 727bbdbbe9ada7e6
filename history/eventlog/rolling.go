package eventlog

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	partName   = regexp.MustCompile(`^events_(\d{1,9})_([^.]+)`)
	statusName = regexp.MustCompile(`^appstatus_([^.]+)`)
)

// A rollingLog is the numbered parts of one attempt that share a folder.
type rollingLog struct {
	parts      []numberedPart
	inProgress bool
}

type numberedPart struct {
	file
	number  int
	compact bool
}

// groupIntoLogs makes one log of each attempt's parts, and one of any other file.
func groupIntoLogs(files []file) []Log {
	var logs []Log
	rolling := map[string]*rollingLog{}
	group := func(f file, attempt string) *rollingLog {
		path := filepath.Dir(f.path)
		if filepath.Base(path) != "eventlog_v2_"+attempt {
			path = filepath.Join(path, "eventlog_v2_"+attempt)
		}
		if rolling[path] == nil {
			rolling[path] = &rollingLog{}
		}
		return rolling[path]
	}
	for _, f := range files {
		name := filepath.Base(f.path)
		inProgress := strings.Contains(name, ".inprogress")
		if m := partName.FindStringSubmatch(name); m != nil {
			number, _ := strconv.Atoi(m[1])
			g := group(f, m[2])
			g.parts = append(g.parts, numberedPart{f, number, strings.HasSuffix(name, ".compact")})
		} else if m := statusName.FindStringSubmatch(name); m != nil {
			group(f, m[1]).inProgress = inProgress
		} else {
			logs = append(logs, Log{Path: f.path, parts: []file{f}, inProgress: inProgress})
		}
	}
	for path, g := range rolling {
		logs = append(logs, g.log(path))
	}
	for i := range logs {
		logs[i].Fingerprint = fingerprint(logs[i])
	}
	return logs
}

// log orders the parts. A compacted part stands for all up to its own number.
func (g *rollingLog) log(path string) Log {
	log := Log{Path: path, inProgress: g.inProgress}
	slices.SortStableFunc(g.parts, func(a, b numberedPart) int { return cmp.Compare(a.number, b.number) })
	next := 1
	for _, part := range g.parts {
		if part.compact {
			log.parts, log.compacted, next = []file{part.file}, true, part.number+1
		}
	}
	for _, part := range g.parts {
		if part.number > next {
			log.fault = fmt.Errorf("part %d of the rolling log is missing", next)
			return log
		}
		if part.number == next {
			log.parts = append(log.parts, part.file)
			next++
		}
	}
	if len(log.parts) == 0 {
		log.fault = errEmpty
		if g.inProgress {
			log.fault = ErrNotStarted
		}
	}
	return log
}

func fingerprint(log Log) string {
	hash := fnv.New64a()
	var size int64
	for _, part := range log.parts {
		size += part.size
		_, _ = fmt.Fprintln(hash, part.size, part.version)
	}
	_, _ = fmt.Fprintln(hash, log.inProgress, log.fault)
	return fmt.Sprintf("%d-%x", size, hash.Sum64())
}
