package analysis

import (
	"path/filepath"
	"sync"
	"time"

	"memtrack/internal/symbol"
)

// Files finds and opens the files behind the code of all processes. It is safe for concurrent use.
type Files struct {
	Resolver *symbol.Resolver

	mu sync.Mutex // Guards realPaths and since.
	// realPaths holds the answers of RealPath since that time.
	realPaths map[string]string
	since     time.Time
}

// A Module is a loaded file, which was opened when a stack first ran through it.
type Module struct {
	// Path is a real path.
	Path   string
	Object *symbol.Object
}

// RealPath resolves symbolic links. It remembers its answers for a moment, as most processes load the same libraries.
func (f *Files) RealPath(path string) string {
	const lifetime = 2 * time.Second
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.since) > lifetime {
		f.realPaths, f.since = map[string]string{}, time.Now()
	}
	if resolved, known := f.realPaths[path]; known {
		return resolved
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || !filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	f.realPaths[path] = resolved
	return resolved
}
