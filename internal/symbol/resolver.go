// Package symbol turns the addresses of a module into function names, files and lines.
//
// A wrong name is worse than none, so every file is matched to its module by build ID or checksum.
// A malformed file costs only its own symbols. The package is linked into the preloaded library,
// where size is paid for at every program start: it imports neither net nor regexp.
package symbol

import (
	"slices"
	"sync"

	"memtrack/internal/symbol/elffile"
)

const (
	defaultDebugDir = "/usr/lib/debug"
	// maxIdle is how many objects with no reference are kept for the next process that loads them.
	maxIdle = 64
)

// A Fetcher gets separate debug files from somewhere other than the debug directories.
type Fetcher interface {
	// DebugFile returns the path of a local copy of the debug file with that lower-case hex build ID.
	DebugFile(buildID string) (path string, err error)
}

// Config says where separate debug files are found.
type Config struct {
	// DebugDirs defaults to /usr/lib/debug.
	DebugDirs []string
	// Fetcher is asked last. With none, nothing uses the network.
	Fetcher Fetcher
}

// A Resolver shares open modules between the processes that load them. It is safe for concurrent use.
type Resolver struct {
	config Config

	mu      sync.Mutex // Guards the fields below, and every object's references.
	objects map[objectKey]*Object
	idle    []*Object // The longest idle first.
}

// An objectKey has a build ID or a stamp, never both.
type objectKey struct {
	path, buildID string
	stamp         elffile.Stamp
}

// NewResolver returns a resolver that has opened nothing yet.
func NewResolver(config Config) *Resolver {
	if len(config.DebugDirs) == 0 {
		config.DebugDirs = []string{defaultDebugDir}
	}
	return &Resolver{config: config, objects: map[objectKey]*Object{}}
}

// Open returns the module that reports call path. It holds open the first of candidates (by default,
// path) whose build ID is buildID, so that deleting or rebuilding the file later changes nothing.
// An empty buildID accepts any file. Open parses nothing and never returns nil: a module that cannot be
// found may still have a debug file. The caller must call [Object.Release].
func (r *Resolver) Open(path, buildID string, candidates ...string) *Object {
	key := objectKey{path: path, buildID: buildID}
	if object := r.reuse(key); object != nil {
		return object
	}
	if len(candidates) == 0 {
		candidates = []string{path}
	}
	handle := holdFirst(buildID, candidates)
	if handle != nil && buildID == "" {
		key.stamp = handle.Stamp()
	}
	object, surplus := r.adopt(&Object{resolver: r, key: key, handle: handle, references: 1})
	surplus.close()
	return object
}

func holdFirst(buildID string, candidates []string) *elffile.Handle {
	for _, candidate := range candidates {
		handle, err := elffile.Hold(candidate)
		if err != nil {
			continue
		}
		if buildID == "" || handle.BuildID() == buildID {
			return handle
		}
		handle.Close()
	}
	return nil
}

// reuse returns the known object for key, unless another look at the disk could find a better file.
func (r *Resolver) reuse(key objectKey) *Object {
	r.mu.Lock()
	defer r.mu.Unlock()
	known := r.objects[key]
	if known == nil || known.handle == nil || !known.handle.Current() {
		return nil
	}
	r.retainLocked(known)
	return known
}

// adopt chooses between fresh and the known object of its key. The caller closes surplus.
func (r *Resolver) adopt(fresh *Object) (chosen, surplus *Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	known := r.objects[fresh.key]
	if known != nil && (fresh.handle == nil || known.handle != nil && known.handle.Stamp() == fresh.handle.Stamp()) {
		r.retainLocked(known)
		return known, fresh
	}
	r.objects[fresh.key] = fresh
	if known != nil && known.references == 0 {
		r.wakeLocked(known)
		return fresh, known
	}
	return fresh, nil
}

func (r *Resolver) retainLocked(o *Object) {
	if o.references == 0 {
		r.wakeLocked(o)
	}
	o.references++
}

func (r *Resolver) wakeLocked(o *Object) {
	r.idle = slices.DeleteFunc(r.idle, func(other *Object) bool { return other == o })
}

// release drops a reference, and returns an object for the caller to close, or nil.
func (r *Resolver) release(o *Object) *Object {
	r.mu.Lock()
	defer r.mu.Unlock()
	if o.references--; o.references != 0 {
		return nil
	}
	if r.objects[o.key] != o {
		return o
	}
	if r.idle = append(r.idle, o); len(r.idle) <= maxIdle {
		return nil
	}
	oldest := r.idle[0]
	r.wakeLocked(oldest)
	delete(r.objects, oldest.key)
	return oldest
}
