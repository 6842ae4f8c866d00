package report

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"

	"memtrack/internal/model"
)

// A repository turns the paths in debug information into the ones that a code host knows.
type repository struct {
	// named is --source-root, or else the checkouts that the CI service names.
	named []string
	// explicit is set under --source-root, when nothing else is looked for.
	explicit bool
	// working is the repository around the working directory, or else that directory.
	working string
	known   map[string]string
}

func findRepository(o Options) *repository {
	r := &repository{known: make(map[string]string)}
	if o.SourceRoot != "" {
		r.working, r.explicit = absolute(o.SourceRoot), true
		r.named = []string{r.working}
		return r
	}
	for _, variable := range []string{"GITHUB_WORKSPACE", "CI_PROJECT_DIR"} {
		if dir := os.Getenv(variable); dir != "" {
			r.named = append(r.named, absolute(dir))
		}
	}
	if r.working = absolute("."); gitRoot(r.working) != "" {
		r.working = gitRoot(r.working)
	}
	return r
}

// relative returns file's path in the repository, or nothing if it lies outside.
func (r *repository) relative(file string) string {
	path, ok := r.known[file]
	if !ok {
		path = r.search(filepath.Clean(file))
		r.known[file] = path
	}
	return path
}

func (r *repository) search(file string) string {
	if !filepath.IsAbs(file) {
		return r.searchRelative(file)
	}
	for _, root := range r.named {
		path := below(root, file)
		if path == "" {
			continue
		}
		// A workflow can check the repository out into a directory below its workspace.
		for dir := filepath.Dir(path); !r.explicit && !hasGit(root) && dir != "."; dir = filepath.Dir(dir) {
			if hasGit(filepath.Join(root, dir)) {
				path = below(filepath.Join(root, dir), file)
			}
		}
		return path
	}
	if r.explicit {
		return ""
	}
	// The working directory's repository goes first, so that a submodule's files keep its directory in their path.
	// Without a .git it goes last, and never if it is "/", which would make every system header the project's.
	roots := []string{gitRoot(filepath.Dir(file)), r.working}
	if gitRoot(r.working) != "" {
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
func (r *repository) searchRelative(file string) string {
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

func (r *repository) top() string {
	if len(r.named) > 0 {
		return r.named[0]
	}
	return r.working
}

// display returns file's path in the repository if it has one, and else all of it.
func (r *repository) display(file string) string {
	if path := r.relative(file); path != "" {
		return path
	}
	return file
}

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

// gitRoot returns the nearest directory, from dir upwards, that has a .git.
func gitRoot(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if hasGit(dir) {
			return dir
		}
	}
	return ""
}

func hasGit(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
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

// sourceLine returns the text of frame's line, if that can be had, and whether the file is newer than the module.
func (r *repository) sourceLine(frame model.Frame) (text string, newer bool) {
	const largestSource = 64 << 20
	path := frame.File
	if !filepath.IsAbs(path) && !isRegular(path) {
		path = filepath.Join(r.top(), r.relative(path))
	}
	// Opening a FIFO would block, and the files of /proc, which have no size, are nobody's source.
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 || !hasLine(frame) {
		return "", false
	}
	file, err := os.Open(path)
	if err != nil {
		return "", false
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(io.LimitReader(file, largestSource))
	lines.Buffer(nil, largestSource)
	for range frame.Line {
		if !lines.Scan() {
			return "", false
		}
	}
	module, err := os.Stat(frame.Module)
	return strings.TrimSpace(strings.ReplaceAll(lines.Text(), "\t", " ")), err == nil && info.ModTime().After(module.ModTime())
}
