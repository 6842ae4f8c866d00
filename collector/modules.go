package collector

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"memtrack/internal/base/lines"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol"
	"memtrack/wire"
)

// realPaths resolves symbolic links, and remembers the answers for a moment: most processes load the same libraries.
type realPaths struct {
	mu    sync.Mutex
	known map[string]string
	since time.Time
}

func (r *realPaths) of(path string) string {
	const lifetime = 2 * time.Second
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.since) > lifetime {
		r.known, r.since = map[string]string{}, time.Now()
	}
	resolved, known := r.known[path]
	if !known {
		var err error
		if resolved, err = filepath.EvalSymlinks(path); err != nil || !filepath.IsAbs(path) {
			return filepath.Clean(path)
		}
		r.known[path] = resolved
	}
	return resolved
}

// modules is the files behind an image's code.
type modules struct {
	// paths holds the real path of each module that the image is known to have loaded.
	paths map[string]bool
	// announced matches the Modules of the image's stacks.
	announced []module
}

type module struct {
	path   string
	object *symbol.Object
}

func (m *modules) inherit() modules { return modules{paths: maps.Clone(m.paths)} }

func (m *modules) sortedPaths() []string { return slices.Sorted(maps.Keys(m.paths)) }

func (m *modules) release() {
	for _, announced := range m.announced {
		announced.object.Release()
	}
	m.announced = nil
}

func (im *image) notePath(path string) {
	if im.modules.paths == nil {
		im.modules.paths = map[string]bool{}
	}
	if !im.modules.paths[path] && filepath.IsAbs(path) {
		im.modules.paths[path] = true
		if !im.own.Load() && im.collector.policy.OwnsModule(path) {
			im.own.Store(true)
		}
	}
}

func (im *image) executable() string {
	if im.books.Program().Executable == "" {
		return ""
	}
	return im.collector.paths.of(proc.TrimDeleted(im.books.Program().Executable))
}

// library returns the path of memtrack's own library in the image.
func (im *image) library() string {
	if len(im.books.Program().Libraries) == 0 {
		return "libmemtrack.so"
	}
	return im.collector.paths.of(im.books.Program().Libraries[0].Path)
}

// name is the image as messages call it.
func (im *image) name() string {
	return fmt.Sprintf("%s (pid %d)", lines.Printable(filepath.Base(im.executable())), im.shownPID())
}

func (im *image) shownPID() int {
	if im.pid == 0 {
		return int(im.innerPID)
	}
	return im.pid
}

func (im *image) noteIdentity() {
	if im.forked {
		return
	}
	im.notePath(im.executable())
	// An executable with AddressSanitizer's runtime linked in may keep that out of the symbols that the library sees.
	if im.flags()&wire.FlagOwnMalloc != 0 {
		object := im.collector.resolver.Open(im.executable(), "", im.executable())
		if _, found := object.FunctionAddress("__asan_init"); found {
			im.inheritedFlags |= wire.FlagSanitizer
		}
		object.Release()
	}
	for _, library := range im.books.Program().Libraries[min(1, len(im.books.Program().Libraries)):] {
		im.notePath(im.collector.paths.of(library.Path))
	}
}

// noteMappings adds the libraries that were opened later and never allocated.
func (im *image) noteMappings(mappings []proc.Mapping) {
	for i := range mappings {
		// Generated code is often mapped from a memfd or a scratch file, which is nobody's module.
		if m := &mappings[i]; m.Executable && !m.Shared && !im.layout.Library.Contains(m.Start) && strings.Contains(filepath.Base(m.Path), ".so") {
			im.notePath(m.Path)
		}
	}
}

// ModuleLoaded implements [ledger.Observer]. It opens the file at once, before the program can delete it.
func (im *image) ModuleLoaded(loaded stacks.Module) {
	process := fmt.Sprintf("/proc/%d/", proc.Listed(im.pid))
	path, candidates := im.executable(), []string{process + "exe"}
	if rest, isDescriptor := strings.CutPrefix(loaded.Name, "/proc/self/"); isDescriptor {
		path, candidates = loaded.Name, []string{process + rest}
	} else if loaded.Name != "" {
		path, candidates = im.collector.paths.of(loaded.Name), nil
	}
	// Without a build ID nothing would show that the process has since become another program.
	if loaded.BuildID == "" && loaded.Name == "" {
		candidates = nil
	}
	object := im.collector.resolver.Open(path, loaded.BuildID, append([]string{path, process + "root" + path}, candidates...)...)
	im.modules.announced = append(im.modules.announced, module{path, object})
	if !im.layout.Library.Contains(loaded.Start) {
		im.notePath(path)
	}
}
