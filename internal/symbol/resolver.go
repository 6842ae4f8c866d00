// Package symbol turns the addresses of a module into functions, source lines, variables and types.
//
// A wrong name is worse than none, so every file is matched to its module by build ID or checksum.
// A malformed file costs only its own symbols. The package is linked into the preloaded library,
// whose size slows every program's start, so it imports neither net nor regexp.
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

// An objectKey identifies a module by its path and build ID, or by its path and file version if it has no build ID.
type objectKey struct {
	path, buildID string
	version       elffile.Version
}

// NewResolver returns a resolver that has opened nothing yet.
func NewResolver(config Config) *Resolver {
	if len(config.DebugDirs) == 0 {
		config.DebugDirs = []string{defaultDebugDir}
	}
	if config.Fetcher != nil {
		config.Fetcher = &watchedFetcher{Fetcher: config.Fetcher}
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
		key.version = handle.Version()
	}
	fresh := &Object{resolver: r, key: key, references: 1, own: moduleFile{handle: handle, buildID: buildID}}
	object, surplus := r.adopt(fresh)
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
			handle.SpareDescriptor()
			return handle
		}
		handle.Close()
	}
	return nil
}

// reuse returns the cached object for key. It returns nil if that object's file is missing, deleted or changed, since
// the disk may now have a better one.
func (r *Resolver) reuse(key objectKey) *Object {
	r.mu.Lock()
	defer r.mu.Unlock()
	known := r.objects[key]
	if known == nil || known.own.handle == nil || !known.own.handle.Current() {
		return nil
	}
	r.retainLocked(known)
	return known
}

// adopt caches fresh, unless the cached object of its key is as good. The caller closes surplus, which may be nil.
func (r *Resolver) adopt(fresh *Object) (chosen, surplus *Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	known, handle := r.objects[fresh.key], fresh.own.handle
	if known != nil && (handle == nil || known.own.handle != nil && known.own.handle.Version() == handle.Version()) {
		r.retainLocked(known)
		return known, fresh
	}
	r.objects[fresh.key] = fresh
	if known != nil && known.references == 0 {
		r.removeIdleLocked(known)
		return fresh, known
	}
	return fresh, nil
}

func (r *Resolver) retainLocked(o *Object) {
	if o.references == 0 {
		r.removeIdleLocked(o)
	}
	o.references++
}

func (r *Resolver) removeIdleLocked(o *Object) {
	r.idle = slices.DeleteFunc(r.idle, func(other *Object) bool { return other == o })
}

// release drops a reference, and returns an object for the caller to close, or nil.
func (r *Resolver) release(o *Object) *Object {
	r.mu.Lock()
	defer r.mu.Unlock()
	o.references--
	if o.references != 0 {
		return nil
	}
	if r.objects[o.key] != o {
		return o
	}
	r.idle = append(r.idle, o)
	if len(r.idle) <= maxIdle {
		return nil
	}
	oldest := r.idle[0]
	r.removeIdleLocked(oldest)
	delete(r.objects, oldest.key)
	return oldest
}
