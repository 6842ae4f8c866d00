package debugcache

import (
	"fmt"
	"hash/fnv"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// URLsVariable lists the debuginfod servers, separated by spaces. Without it nothing is fetched.
const URLsVariable = "DEBUGINFOD_URLS"

// A Server is an entry of [URLsVariable].
type Server struct {
	URL string
	// MustSign is set after the word ima:enforcing, by which the user asks for the signatures of files to be checked.
	MustSign bool
}

// Servers returns the servers that the environment names. One with no scheme speaks HTTP, as it does for elfutils.
func Servers() (servers []Server) {
	mustSign := false
	for word := range strings.FieldsSeq(os.Getenv(URLsVariable)) {
		if mode, isMode := strings.CutPrefix(word, "ima:"); isMode && strings.Trim(mode, "0123456789/") != "" {
			mustSign = mode == "enforcing"
			continue
		}
		if !strings.Contains(word, "://") {
			word = "http://" + word
		}
		servers = append(servers, Server{URL: strings.TrimSuffix(word, "/"), MustSign: mustSign})
	}
	return servers
}

// String returns the URL without its password.
func (s Server) String() string {
	parsed, err := url.Parse(s.URL)
	if err != nil {
		return "with a bad URL"
	}
	return parsed.Redacted()
}

// A SilenceError says that servers were waited for in vain, now or within the last ten minutes.
type SilenceError struct{ Servers []Server }

func (e SilenceError) Error() string {
	return "the debuginfod server " + strings.Trim(fmt.Sprint(e.Servers), "[]") + " did not answer in time, " +
		"so it is left alone for ten minutes and some frames may lack names or lines; check " + URLsVariable
}

// Silences remembers which servers were waited for in vain, so that they delay one report and not every run of a test
// suite. It does so in the cache, and also in memory, since the cache may not be writable.
type Silences struct {
	Cache Cache
	noted sync.Map // From a marker's name to a time.Time.
}

// Note records that a request to the servers has failed after a long wait, and returns the error for that.
func (s *Silences) Note(servers ...Server) error {
	name := markerName(servers)
	s.noted.Store(name, time.Now())
	if s.Cache != "" && os.MkdirAll(string(s.Cache), 0o700) == nil {
		// If this fails, the next run waits too.
		_ = os.WriteFile(filepath.Join(string(s.Cache), name), []byte("\n"), 0o600)
	}
	return SilenceError{servers}
}

// Check returns an error if the servers are to be left alone.
func (s *Silences) Check(servers ...Server) error {
	name := markerName(servers)
	noted, _ := s.noted.Load(name)
	when, _ := noted.(time.Time)
	if info, err := os.Stat(filepath.Join(string(s.Cache), name)); err == nil && !isRecent(when) {
		when = info.ModTime()
	}
	if isRecent(when) {
		return SilenceError{servers}
	}
	return nil
}

// markerName hashes the URLs, which may hold passwords.
func markerName(servers []Server) string {
	hash := fnv.New64a()
	for _, server := range servers {
		_, _ = fmt.Fprintln(hash, server.URL)
	}
	return fmt.Sprintf("memtrack-silent-%016x", hash.Sum64())
}
