package eventlog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A file is a file on disk or a member of a zip.
type file struct {
	path    string
	size    int64 // as stored
	version int64 // the time of a file, or the checksum of a member
	open    func() (io.ReadCloser, error)
}

// Find lists the logs in a file, a zip or a folder, at any depth and in order of
// path. It fails only if path itself cannot be listed: a folder or zip within it
// that cannot be is returned as a Log whose Read gives the cause.
func Find(path string) ([]Log, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	var f finder
	switch {
	case info.IsDir():
		err = f.addFolder(path)
	case !info.Mode().IsRegular():
		err = fmt.Errorf("%s is neither a file nor a folder", path)
	case isZipName(path) || beginsAsZip(path):
		err = f.addZip(path, info.Size())
	default:
		f.addFile(path, info)
	}
	if err != nil {
		return nil, err
	}
	logs := append(groupIntoLogs(f.files), f.unlisted...)
	slices.SortFunc(logs, func(a, b Log) int { return cmp.Compare(a.Path, b.Path) })
	return logs, nil
}

type finder struct {
	files    []file
	unlisted []Log
	folders  []fs.FileInfo // those being listed, so that a link cannot lead in a circle
}

func (f *finder) addFolder(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(f.folders, func(open fs.FileInfo) bool { return os.SameFile(open, info) }) {
		return nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	f.folders = append(f.folders, info)
	for _, entry := range entries {
		if isClutter(entry.Name()) {
			continue
		}
		child := filepath.Join(path, entry.Name())
		// Spark renames a log as it ends, so a listed name may be gone by now.
		if err := f.addEntry(child); err != nil && !errors.Is(err, fs.ErrNotExist) {
			f.unlisted = append(f.unlisted, Log{Path: child, fault: err})
		}
	}
	f.folders = f.folders[:len(f.folders)-1]
	return nil
}

func (f *finder) addEntry(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return f.addFolder(path)
	case !info.Mode().IsRegular():
		return nil
	case isZipName(path):
		return f.addZip(path, info.Size())
	default:
		f.addFile(path, info)
		return nil
	}
}

func (f *finder) addFile(path string, info fs.FileInfo) {
	open := func() (io.ReadCloser, error) { return os.Open(path) }
	f.files = append(f.files, file{path: path, size: info.Size(), version: info.ModTime().UnixNano(), open: open})
}

// isClutter matches what Hadoop, macOS and Windows leave beside files.
func isClutter(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasSuffix(name, ".crc") || strings.HasSuffix(name, "_$folder$") ||
		slices.Contains([]string{"__MACOSX", "_SUCCESS", "Thumbs.db", "desktop.ini"}, name)
}
