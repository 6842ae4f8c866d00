// Package debugcache is the cache of downloaded debug files that elfutils, gdb and memtrack share.
package debugcache

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// isRecent reports whether a miss or a server's silence at that time still stands. A time far ahead comes from a wrong
// clock, and must not stand for ever.
func isRecent(when time.Time) bool { return time.Since(when).Abs() < 10*time.Minute }

var (
	// ErrNotFound says that no server has the file.
	ErrNotFound = errors.New("no debuginfod server has the debug file")
	// ErrNotCached says that the servers have to be asked.
	ErrNotCached = errors.New("the debug file is not in the debuginfod cache")
)

// A Cache is a cache directory. The empty Cache has no place on disk and refuses everything.
type Cache string

// FromEnv returns the directory that elfutils would use.
func FromEnv() Cache {
	if dir := os.Getenv("DEBUGINFOD_CACHE_PATH"); dir != "" {
		return Cache(dir)
	}
	if home, err := os.UserHomeDir(); err == nil {
		legacy := filepath.Join(home, ".debuginfod_client_cache")
		if _, err := os.Stat(legacy); err == nil {
			return Cache(legacy)
		}
	}
	base, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return Cache(filepath.Join(base, "debuginfod_client"))
}

// Unsigned returns the cache for files whose signatures the user wants checked. memtrack cannot check them, so it keeps
// such files where gdb and elfutils do not look.
func (c Cache) Unsigned() Cache {
	if c == "" {
		return ""
	}
	return Cache(filepath.Join(string(c), "memtrack-unsigned"))
}

// IsBuildID reports whether id is lower-case hex, and so safe in a path, a URL or a command line.
func IsBuildID(id string) bool {
	return len(id) > 2 && len(id)%2 == 0 && strings.Trim(id, "0123456789abcdef") == ""
}

func (c Cache) path(buildID string) (string, error) {
	if c == "" {
		return "", errors.New("no directory for the debuginfod cache: set DEBUGINFOD_CACHE_PATH")
	}
	if !IsBuildID(buildID) {
		return "", fmt.Errorf("build ID %q is not lower-case hex", buildID)
	}
	return filepath.Join(string(c), buildID, "debuginfo"), nil
}

// Find returns the cached debug file, or [ErrNotFound] after a recent miss, or [ErrNotCached].
func (c Cache) Find(buildID string) (string, error) {
	path, err := c.path(buildID)
	if err != nil {
		return "", err
	}
	unsigned, _ := c.Unsigned().path(buildID)
	_, unsignedErr := os.Stat(unsigned)
	switch info, err := os.Stat(path); {
	case err == nil && info.Size() > 0:
		return path, nil
	case unsignedErr == nil:
		return unsigned, nil
	case err == nil && isRecent(info.ModTime()):
		return "", ErrNotFound
	default:
		return "", ErrNotCached
	}
}

// Store caches contents atomically. It calls accept on the finished file before any reader can see that file.
func (c Cache) Store(buildID string, contents io.Reader, accept func(path string) error) (string, error) {
	path, err := c.prepare(buildID)
	if err != nil {
		return "", err
	}
	partial, err := os.CreateTemp(filepath.Dir(path), "debuginfo.*")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(partial, contents)
	err = errors.Join(err, partial.Close())
	if err == nil {
		err = accept(partial.Name())
	}
	if err == nil {
		err = os.Rename(partial.Name(), path)
	}
	if err != nil {
		_ = os.Remove(partial.Name())
		return "", err
	}
	return path, nil
}

// RecordMiss notes that no server has the file. It ignores errors, which cost only another request.
func (c Cache) RecordMiss(buildID string) {
	path, err := c.prepare(buildID)
	if err != nil {
		return
	}
	// No truncation: another process may have just stored the file.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o600); err == nil {
		if info, err := file.Stat(); err == nil && info.Size() == 0 {
			_ = os.Chtimes(path, time.Time{}, time.Now())
		}
		_ = file.Close()
	}
}

func (c Cache) prepare(buildID string) (string, error) {
	path, err := c.path(buildID)
	if err != nil {
		return "", err
	}
	return path, os.MkdirAll(filepath.Dir(path), 0o700)
}

// A report waits for its downloads, so these are shorter than elfutils' defaults, which are 90 s and no limit.
const (
	defaultStall = 10 * time.Second
	defaultTotal = 5 * time.Minute
	// unlimited is longer than any run, and far from overflowing.
	unlimited = 10 * 365 * 24 * time.Hour
)

// Limits bound one download.
type Limits struct {
	// Stall is the longest that a server may send nothing.
	Stall time.Duration
	// Total is the longest that a download may take.
	Total time.Duration
	// Bytes is the size of the largest file to download, or 0 for any.
	Bytes int64
}

// LimitsFromEnv reads elfutils' variables, in which zero or less means no limit.
func LimitsFromEnv() Limits {
	bytes, _ := strconv.ParseInt(os.Getenv("DEBUGINFOD_MAXSIZE"), 10, 64) // What is not a number is no limit.
	return Limits{
		Stall: seconds("DEBUGINFOD_TIMEOUT", defaultStall),
		Total: seconds("DEBUGINFOD_MAXTIME", defaultTotal),
		Bytes: max(bytes, 0),
	}
}

func seconds(variable string, fallback time.Duration) time.Duration {
	switch n, err := strconv.ParseInt(os.Getenv(variable), 10, 32); {
	case err != nil:
		return fallback
	case n <= 0:
		return unlimited
	default:
		return time.Duration(n) * time.Second
	}
}
