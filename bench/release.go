//go:build bench

package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"os"
	"os/exec"
	"path/filepath"
)

// release is the commit that reports are measured against.
const release = "2a34d17"

// buildRelease gives the folder of the release's commands report and feed.
func (b *bench) buildRelease(ctx context.Context) (string, error) {
	folder, archive := b.path("release"), b.path("release.tar")
	if err := os.CopyFS(filepath.Join(folder, "cmd", "feed"), os.DirFS("bench/testdata/feed")); err != nil {
		return "", err
	}
	for _, command := range [][]string{
		{"git", "archive", "--output", archive, release},
		{"tar", "-xf", archive, "-C", folder},
		{"go", "build", "-C", folder, "-o", "bin/", "./cmd/report", "./cmd/feed"},
	} {
		if _, err := execute(ctx, command...); err != nil {
			return "", err
		}
	}
	return filepath.Join(folder, "bin"), nil
}

// saveForRelease is saveQuarter in the release's format.
func (f *fleet) saveForRelease(ctx context.Context, commands, path string) error {
	feed := exec.CommandContext(ctx, filepath.Join(commands, "feed"), path)
	feed.Stderr = os.Stderr
	pipe, err := feed.StdinPipe()
	if err != nil {
		return err
	}
	if err := feed.Start(); err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(pipe, 1<<16)
	records := gob.NewEncoder(buffer)
	for n := 0; n < f.weeks*len(f.slots) && err == nil; n++ {
		err = records.Encode(f.record(f.weeks-1-n/len(f.slots), n%len(f.slots)))
	}
	if err := cmp.Or(err, buffer.Flush(), pipe.Close(), feed.Wait()); err != nil {
		return err
	}
	return f.copyWeeks(ctx, path, copyWeekOfRelease)
}

// copyWeekOfRelease is copyWeek for the release's tables.
const copyWeekOfRelease = `
	INSERT INTO application
	SELECT id + %[2]d, cluster, app_id || '%[2]d', start_ms - %[3]d, end_ms - %[3]d FROM application WHERE id <= %[1]d;
	INSERT INTO attempt
	SELECT id + %[2]d, application + %[2]d, attempt, ` + earlierName + `, user, spark_version, start_ms - %[3]d, end_ms - %[3]d,
		complete, failed, origin, 'caches,stages,tasks', settings, outline, log_core_seconds, log_mib_seconds
	FROM attempt WHERE id <= %[1]d;
	INSERT INTO executor_label SELECT attempt + %[2]d, json FROM executor_label WHERE attempt <= %[1]d;
	INSERT INTO yarn_account
	SELECT application + %[2]d, ` + earlierName + `, user, queue, type, tags, final_status, diagnostics, start_ms - %[3]d, end_ms - %[3]d,
		finished, mib_seconds, vcore_seconds, preempted_mib_seconds, preempted_containers, minimum_mib, step_mib, maximum_mib
	FROM yarn_account WHERE application <= %[1]d;`
