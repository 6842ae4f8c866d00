package baseline

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"memtrack/internal/base/lines"
	"memtrack/internal/base/safefile"
)

// Load reads a baseline's file. If there is none, the error wraps [fs.ErrNotExist].
func Load(path string) (*Baseline, error) {
	data, err := lines.ReadFor(path, Parse)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the baseline %q: %w; create it with --write-baseline", path, err)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the baseline %q: %w; check its path", path, err)
	}
	return Parse(path, data)
}

// CheckUpdate returns the error that Update would fail with, without changing anything.
func CheckUpdate(path string) error {
	if err := safefile.Check(path); err != nil {
		return fmt.Errorf("baseline: %w", err)
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil // Check has found that the file can be made.
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("the baseline %q is not a regular file, so nothing can be added to it; name a file", path)
	}
	_, err = Load(path)
	return err
}

// Update adds leaks to the file at path, which it creates if need be. Any number of processes may do so at once.
// A file that already has them all is not touched.
func Update(path string, leaks []Leak, sourceRoot string) error {
	if err := CheckUpdate(path); err != nil {
		return err
	}
	locked, size, err := lock(path)
	if err != nil {
		return fmt.Errorf("cannot lock the baseline %q: %w; keep it on a file system that has locks", path, err)
	}
	defer func() { _ = locked.Close() }()
	b, err := Load(path)
	if err != nil {
		return err
	}
	if size == 0 {
		b.preamble = []string{defaultPreamble}
	}
	before := b.Format()
	b.Add(leaks, sourceRoot)
	if after := b.Format(); size == 0 || !bytes.Equal(before, after) {
		if err := safefile.Write(path, after); err != nil {
			return fmt.Errorf("baseline: %w", err)
		}
	}
	return nil
}

// lock locks the baseline itself, so that no lock file is left in a checkout. Writers replace the file by renaming, so
// after getting the lock it checks that path still names the locked file, and tries again if not.
func lock(path string) (file *os.File, size int64, err error) {
	for {
		file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
		if err != nil {
			return nil, 0, errors.Unwrap(err)
		}
		var held fs.FileInfo
		err = unix.Flock(int(file.Fd()), unix.LOCK_EX)
		if err == nil {
			held, err = file.Stat()
		}
		if current, missing := os.Stat(path); err == nil && missing == nil && os.SameFile(held, current) {
			return file, held.Size(), nil
		}
		_ = file.Close()
		if err != nil && !errors.Is(err, unix.EINTR) {
			return nil, 0, err
		}
	}
}
