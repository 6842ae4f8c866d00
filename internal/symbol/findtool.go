package symbol

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"memtrack/internal/symbol/debugcache"
)

// FindToolFetcher returns a fetcher that needs no HTTP client: it looks in the debuginfod cache, and
// then runs debuginfod-find if that is installed. It is nil unless DEBUGINFOD_URLS is set.
func FindToolFetcher() Fetcher {
	if len(debugcache.URLs()) == 0 {
		return nil
	}
	return &findTool{cache: debugcache.FromEnv(), limits: debugcache.LimitsFromEnv()}
}

type findTool struct {
	cache  debugcache.Cache
	limits debugcache.Limits
	// stalled is set once the tool has failed slowly, so that a dead server delays a report only once.
	stalled atomic.Bool
}

func (f *findTool) DebugFile(buildID string) (string, error) {
	if path, err := f.cache.Find(buildID); !errors.Is(err, debugcache.ErrNotCached) || f.stalled.Load() {
		return path, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), f.limits.Total)
	defer cancel()
	tool := exec.CommandContext(ctx, "debuginfod-find", "debuginfo", buildID)
	tool.Env = f.environment()
	started := time.Now()
	if err := tool.Run(); err != nil {
		if time.Since(started) >= min(f.limits.Stall, f.limits.Total) {
			f.stalled.Store(true)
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
