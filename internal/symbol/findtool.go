package symbol

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"memtrack/internal/symbol/debugcache"
)

// FindToolFetcher returns a fetcher that needs no HTTP client: it looks in the debuginfod cache, and
// then runs debuginfod-find if that is installed. It is nil unless DEBUGINFOD_URLS is set.
func FindToolFetcher() Fetcher {
	servers, cache := debugcache.Servers(), debugcache.FromEnv()
	if len(servers) == 0 {
		return nil
	}
	return &findTool{
		servers: servers, cache: cache, limits: debugcache.LimitsFromEnv(), silences: debugcache.Silences{Cache: cache},
	}
}

type findTool struct {
	servers []debugcache.Server
	cache   debugcache.Cache
	limits  debugcache.Limits
	// The tool asks all servers at once and does not say which was silent, so they are left alone together.
	silences debugcache.Silences
}

func (f *findTool) DebugFile(buildID string) (string, error) {
	if path, err := f.cache.Find(buildID); !errors.Is(err, debugcache.ErrNotCached) {
		return path, err
	}
	if err := f.silences.Check(f.servers...); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), f.limits.Total)
	defer cancel()
	tool := exec.CommandContext(ctx, "debuginfod-find", "debuginfo", buildID)
	tool.Env = f.environment()
	started := time.Now()
	if err := tool.Run(); err != nil {
		if time.Since(started) >= min(f.limits.Stall, f.limits.Total) {
			err = errors.Join(err, f.silences.Note(f.servers...))
		}
		return "", fmt.Errorf("debuginfod-find: %w", err)
	}
	return f.cache.Find(buildID)
}

// environment returns the tool's environment, without the variables that would make memtrack track the tool itself.
func (f *findTool) environment() []string {
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "LD_PRELOAD=") || strings.HasPrefix(entry, "MEMTRACK_")
	})
	return append(inherited,
		"DEBUGINFOD_CACHE_PATH="+string(f.cache),
		fmt.Sprint("DEBUGINFOD_TIMEOUT=", int(f.limits.Stall.Seconds())),
		"DEBUGINFOD_RETRY_LIMIT=0")
}
