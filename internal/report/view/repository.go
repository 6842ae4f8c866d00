package view

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"

	"memtrack/internal/base/git"
	"memtrack/internal/model"
)

// A Repository turns the paths in debug information into the ones that a code host knows.
type Repository struct {
	// named is --source-root, or else the checkouts that the CI service names.
	named []string
	// explicit is set under --source-root, which turns off the search for other roots.
	explicit bool
	// working is the repository around the working directory, or else that directory.
	working string
	// known caches the results of Relative.
	known map[string]string
}

// FindRepository returns the repository at sourceRoot or, if that is empty, the one that this process runs in.
func FindRepository(sourceRoot string) *Repository {
	r := &Repository{known: make(map[string]string)}
	if sourceRoot != "" {
		r.working, r.explicit = absolute(sourceRoot), true
		r.named = []string{r.working}
		return r
	}
	for _, variable := range []string{"GITHUB_WORKSPACE", "CI_PROJECT_DIR"} {
		if dir := os.Getenv(variable); dir != "" {
			r.named = append(r.named, absolute(dir))
		}
	}
	working := absolute(".")
	r.working = cmp.Or(git.Root(working), working)
	return r
}

// Relative returns file's path in the repository, or nothing if it lies outside.
func (r *Repository) Relative(file string) string {
	path, ok := r.known[file]
	if !ok {
		path = r.search(filepath.Clean(file))
		r.known[file] = path
	}
	return path
}

// Has reports whether a file lies in the repository.
func (r *Repository) Has(file string) bool { return r.Relative(file) != "" }

func (r *Repository) search(file string) string {
	if !filepath.IsAbs(file) {
		return r.searchRelative(file)
	}
	for _, root := range r.named {
		path := below(root, file)
		if path == "" {
			continue
		}
		// A workflow can check the repository out into a directory below its workspace.
		for dir := filepath.Dir(path); !r.explicit && !git.IsRoot(root) && dir != "."; dir = filepath.Dir(dir) {
			if git.IsRoot(filepath.Join(root, dir)) {
				path = below(filepath.Join(root, dir), file)
			}
		}
		return path
	}
	if r.explicit {
		return ""
	}
	// The working directory's repository is tried first, so that a submodule's files keep its directory in their path.
	// A working directory outside any repository is tried last. "/" is never a root: it holds every system header.
	roots := []string{git.Root(filepath.Dir(file)), r.working}
	if git.Root(r.working) != "" {
		roots[0], roots[1] = roots[1], roots[0]
	}
	for _, root := range roots {
		if path := below(root, file); path != "" && root != "/" {
			return path
		}
	}
	return ""
}

// searchRelative handles what -ffile-prefix-map leaves: a path from the top, or from a build directory below it.
func (r *Repository) searchRelative(file string) string {
	if filepath.IsLocal(file) && file != "." {
		return file
	}
	for strings.HasPrefix(file, "../") {
		file = file[len("../"):]
	}
	if filepath.IsLocal(file) && isRegular(filepath.Join(r.top(), file)) {
		return file
	}
	return ""
}

func (r *Repository) top() string {
	if len(r.named) > 0 {
		return r.named[0]
	}
	return r.working
}

// Display returns file's path in the repository if it has one, and else all of it.
func (r *Repository) Display(file string) string { return cmp.Or(r.Relative(file), file) }

// below returns file's path from root, or nothing if it lies outside. Either may be spelt through a symbolic link.
func below(root, file string) string {
	if root == "" {
		return ""
	}
	if path, err := filepath.Rel(root, file); err == nil && filepath.IsLocal(path) {
		return path
	}
	resolved := filepath.Join(realPath(filepath.Dir(file)), filepath.Base(file))
	if path, err := filepath.Rel(realPath(root), resolved); err == nil && filepath.IsLocal(path) {
		return path
	}
	return ""
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// SourceLine returns the text of frame's line, if it can be read, and whether the file is newer than the module.
func (r *Repository) SourceLine(frame model.Frame) (text string, newer bool) {
	const maxSourceSize = 64 << 20
	path := frame.File
	if !filepath.IsAbs(path) && !isRegular(path) {
		path = filepath.Join(r.top(), r.Relative(path))
	}
	// Opening a FIFO would block, and files of size 0, such as those in /proc, are not source files.
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 || !frame.HasLine() {
		return "", false
	}
	file, err := os.Open(path)
	if err != nil {
		return "", false
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(io.LimitReader(file, maxSourceSize))
	lines.Buffer(nil, maxSourceSize)
	for range frame.Line {
		if !lines.Scan() {
			return "", false
		}
	}
	module, err := os.Stat(frame.Module)
	newer = err == nil && info.ModTime().After(module.ModTime())
	return strings.TrimSpace(strings.ReplaceAll(lines.Text(), "\t", " ")), newer
}
