// Package debuginfod downloads separate debug files from the servers that DEBUGINFOD_URLS names.
package debuginfod

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"time"

	"memtrack/internal/symbol"
	"memtrack/internal/symbol/debugcache"
	"memtrack/internal/symbol/elffile"
)

var errTooLarge = errors.New("the file is larger than DEBUGINFOD_MAXSIZE")

// FromEnv returns a client for the servers in DEBUGINFOD_URLS, or nil if it names none.
func FromEnv() symbol.Fetcher {
	servers, cache := debugcache.Servers(), debugcache.FromEnv()
	if len(servers) == 0 {
		return nil
	}
	return &client{
		servers: servers, cache: cache, limits: debugcache.LimitsFromEnv(), silences: debugcache.Silences{Cache: cache},
	}
}

type client struct {
	servers  []debugcache.Server
	cache    debugcache.Cache
	limits   debugcache.Limits
	silences debugcache.Silences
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

func (c *client) download(server debugcache.Server, buildID string) (string, error) {
	if err := c.silences.Check(server); err != nil {
		return "", err
	}
	started := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), c.limits.Total)
	defer cancel()
	watchdog := time.AfterFunc(c.limits.Stall, cancel)
	defer watchdog.Stop()

	body, err := get(ctx, server.URL+"/buildid/"+buildID+"/debuginfo")
	if err != nil {
		// A quick refusal costs nothing, and the server may be back for the next run.
		if !errors.Is(err, debugcache.ErrNotFound) && time.Since(started) >= time.Second {
			err = errors.Join(err, c.silences.Note(server))
		}
		return "", err
	}
	defer func() { _ = body.Close() }()
	cache := c.cache
	if server.MustSign {
		cache = cache.Unsigned()
	}
	contents := &meter{body: body, limits: c.limits, watchdog: watchdog}
	path, err := cache.Store(buildID, contents, func(path string) error { return checkFile(path, buildID) })
	if err != nil && ctx.Err() != nil {
		err = errors.Join(err, c.silences.Note(server))
	}
	return path, err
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
