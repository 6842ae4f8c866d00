// Package debuginfod downloads separate debug files from the servers that DEBUGINFOD_URLS names.
package debuginfod

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"memtrack/internal/symbol"
	"memtrack/internal/symbol/debugcache"
	"memtrack/internal/symbol/elffile"
)

// backoff is how long a server that did not answer is skipped, so that it delays a report only once.
const backoff = 10 * time.Minute

var errTooLarge = errors.New("the file is larger than DEBUGINFOD_MAXSIZE")

// FromEnv returns a client for the servers in DEBUGINFOD_URLS, or nil if it names none.
func FromEnv() symbol.Fetcher {
	servers := debugcache.URLs()
	if len(servers) == 0 {
		return nil
	}
	return &client{
		servers: servers, cache: debugcache.FromEnv(), limits: debugcache.LimitsFromEnv(),
		failedAt: map[string]time.Time{},
	}
}

type client struct {
	servers []string
	cache   debugcache.Cache
	limits  debugcache.Limits

	mu       sync.Mutex // Guards failedAt.
	failedAt map[string]time.Time
}

// DebugFile asks the cache, and then each server in turn.
func (c *client) DebugFile(buildID string) (string, error) {
	if path, err := c.cache.Find(buildID); !errors.Is(err, debugcache.ErrNotCached) {
		return path, err
	}
	var failures []error
	for _, server := range c.servers {
		path, err := c.download(server, buildID)
		if err == nil {
			return path, nil
		}
		if !errors.Is(err, debugcache.ErrNotFound) {
			failures = append(failures, fmt.Errorf("debuginfod server %s: %w", server, err))
		}
	}
	if len(failures) > 0 {
		return "", errors.Join(failures...)
	}
	c.cache.RecordMiss(buildID)
	return "", debugcache.ErrNotFound
}

func (c *client) download(server, buildID string) (string, error) {
	if c.isBackedOff(server) {
		return "", errors.New("skipped, because it did not answer earlier")
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.limits.Total)
	defer cancel()
	watchdog := time.AfterFunc(c.limits.Stall, cancel)
	defer watchdog.Stop()

	body, err := get(ctx, fileURL(server, buildID))
	if err != nil {
		if _, unreachable := errors.AsType[*url.Error](err); unreachable {
			c.backOff(server)
		}
		return "", err
	}
	defer func() { _ = body.Close() }()
	contents := &meter{body: body, limits: c.limits, watchdog: watchdog}
	path, err := c.cache.Store(buildID, contents, func(path string) error { return checkFile(path, buildID) })
	if err != nil && ctx.Err() != nil {
		c.backOff(server)
	}
	return path, err
}

func (c *client) backOff(server string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failedAt[server] = time.Now()
}

func (c *client) isBackedOff(server string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(c.failedAt[server]) < backoff
}

// fileURL assumes HTTP for a server that has no scheme, as elfutils does.
func fileURL(server, buildID string) string {
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	return strings.TrimSuffix(server, "/") + "/buildid/" + buildID + "/debuginfo"
}

func get(ctx context.Context, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	// A file: URL is opened here and not by a transport, so that no server can redirect to a local file.
	if request.URL.Scheme == "file" {
		file, err := os.Open(request.URL.Path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, debugcache.ErrNotFound
		}
		return file, err
	}
	request.Header.Set("User-Agent", "memtrack")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	_ = response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return nil, debugcache.ErrNotFound
	}
	return nil, fmt.Errorf("status %d", response.StatusCode)
}

// checkFile keeps a login page, or another build's file, out of a cache that other tools trust.
func checkFile(path, buildID string) error {
	file, err := elffile.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if found := file.BuildID(); found != buildID {
		return fmt.Errorf("the file has build ID %q, not %s", found, buildID)
	}
	return nil
}

// A meter enforces the limits on a download's size and on how long it may stall.
type meter struct {
	body     io.Reader
	limits   debugcache.Limits
	watchdog *time.Timer
	total    int64
}

func (m *meter) Read(b []byte) (int, error) {
	n, err := m.body.Read(b)
	m.watchdog.Reset(m.limits.Stall)
	m.total += int64(n)
	if m.limits.Bytes > 0 && m.total > m.limits.Bytes {
		return 0, errTooLarge
	}
	return n, err
}
