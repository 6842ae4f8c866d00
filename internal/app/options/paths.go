package options

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"memtrack/internal/base/glob"
	"memtrack/internal/report"
)

// workingDirectory asks the kernel, so that the answer has no symbolic links. relative is for the error message.
func workingDirectory(relative string) (string, error) {
	dir, err := syscall.Getwd()
	if err != nil {
		return "", fmt.Errorf("%q is relative, and the working directory cannot be found (%w); use an absolute path",
			relative, err)
	}
	return dir, nil
}

func parsePath(path string) (string, error) {
	if path == "" {
		return "", errors.New("the value is empty; give a path")
	}
	if filepath.IsAbs(path) {
		return path, nil
	}
	dir, err := workingDirectory(path)
	if strings.Contains(path, "/..") {
		// Join would cancel "link/..", which the kernel does not.
		return strings.TrimSuffix(dir, "/") + "/" + path, err
	}
	return filepath.Join(dir, path), err
}

func parseSocket(path string) (string, error) {
	if strings.HasPrefix(path, "@") { // An abstract socket has no directory.
		return path, nil
	}
	return parsePath(path)
}

func parseTarget(spec string) (report.Target, error) {
	target, err := report.ParseTarget(spec)
	if needsDirectory := err == nil && target.In("/") != target; !needsDirectory {
		return target, err
	}
	dir, err := workingDirectory(target.Path)
	return target.In(dir), err
}

// parseGlob returns a pattern to match against absolute paths without symbolic links. A pattern that starts with a star
// stays as it is. In any other, the part before the wildcards is made absolute, and its links are resolved.
func parseGlob(pattern string) (string, error) {
	if pattern == "" {
		return "", errors.New("the value is empty; give a glob, such as '*/build/*'")
	}
	if pattern[0] == '*' {
		return pattern, nil
	}
	literal, rest := pattern, ""
	if wildcard := strings.IndexAny(pattern, glob.Special); wildcard >= 0 {
		literal = pattern[:strings.LastIndexByte(pattern[:wildcard], '/')+1]
		rest = "/" + pattern[len(literal):]
	}
	literal, err := parsePath(cmp.Or(literal, "."))
	if err != nil {
		return "", err
	}
	literal = realPath(literal)
	if info, err := os.Stat(literal); rest == "" && err == nil && info.IsDir() {
		rest = "/*"
	}
	return glob.Quote(strings.TrimSuffix(literal, "/")) + rest, nil
}

// realPath resolves the links in as much of an absolute path as exists. The run may create the rest.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	path = filepath.Clean(path)
	if path == "/" {
		return path
	}
	return filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
}
