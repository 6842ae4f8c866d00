package symbol

import (
	"errors"
	"sync/atomic"

	"memtrack/internal/symbol/debugcache"
)

// A watchedFetcher remembers that a server was silent, so that a report can explain its delay and its missing names.
type watchedFetcher struct {
	Fetcher
	silence atomic.Pointer[debugcache.SilenceError]
}

func (f *watchedFetcher) DebugFile(buildID string) (string, error) {
	path, err := f.Fetcher.DebugFile(buildID)
	if silence, ok := errors.AsType[debugcache.SilenceError](err); ok {
		f.silence.Store(&silence)
	}
	return path, err
}

// TakeWarnings says what has kept debug files from being fetched since the last call.
func (r *Resolver) TakeWarnings() []string {
	if fetcher, ok := r.config.Fetcher.(*watchedFetcher); ok {
		if silence := fetcher.silence.Swap(nil); silence != nil {
			return []string{silence.Error()}
		}
	}
	return nil
}
