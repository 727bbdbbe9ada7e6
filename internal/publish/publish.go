// Package publish writes a report's files.
package publish

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"sparkledger/internal/report"
	"sparkledger/templates"
)

// sheetRows is Excel's limit, less the rows above the runs.
const sheetRows = 1<<20 - 5

// A Folder is where reports are written.
type Folder struct {
	Path string
	CSV  bool // write the runs and findings as CSV too

	rowLimit int // zero for sheetRows
}

// Write writes a report's files and returns their paths, the workbook's first.
func (f Folder) Write(r *report.Report) ([]string, error) {
	stem := filepath.Join(f.Path, r.Period.Name(), "fleet")
	if r.Team != "" {
		stem = filepath.Join(f.Path, r.Period.Name(), "teams", fileName(r.Team))
	}
	if err := os.MkdirAll(filepath.Dir(stem), 0o777); err != nil {
		return nil, err
	}
	workbook, runs, findings := stem+".xlsx", stem+".runs.csv", stem+".findings.csv"
	paths, detail := []string{workbook}, ""
	if len(r.Runs) > cmp.Or(f.rowLimit, sheetRows) {
		detail = filepath.Base(runs)
	}
	if f.CSV || detail != "" {
		if err := errors.Join(replace(runs, r.WriteRunsCSV), replace(findings, r.WriteFindingsCSV)); err != nil {
			return nil, err
		}
		paths = append(paths, runs, findings)
	}
	return paths, replace(workbook, func(w io.Writer) error { return templates.WriteWorkbook(w, r, detail) })
}

// replace writes under a temporary name and renames, so that a reader or a
// failure never leaves half a file. renameio would, but has no Windows build.
func replace(path string, write func(io.Writer) error) error {
	temporary := filepath.Join(filepath.Dir(path), "."+rand.Text()+".tmp")
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	if err = cmp.Or(write(file), file.Sync(), file.Close()); err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary)
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}
