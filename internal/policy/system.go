package policy

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"memtrack/internal/model"
)

var (
	// systemDirectories hold the distribution's programs and libraries, except for usersDirectories.
	systemDirectories = []string{"/usr/", "/bin/", "/sbin/", "/lib/", "/lib32/", "/lib64/", "/libx32/", "/libexec/"}
	usersDirectories  = []string{"/usr/local/", "/usr/src/"}
	// fixedPrefixes belong to the package managers that install in a known place.
	fixedPrefixes = []string{
		"/nix/store/", "/gnu/store/", "/home/linuxbrew/", "/opt/homebrew/", "/snap/", "/var/lib/snapd/snap/",
		"/opt/rh/", "/opt/hostedtoolcache/",
	}
	// installDirectories are those of any other prefix that hold its packages. So are those named for the target of one of
	// conda's compilers, such as x86_64-conda-linux-gnu.
	installDirectories = strings.Fields(`bin sbin lib lib32 lib64 libexec include share opt etc usr pkgs envs condabin
		compiler_compat targets nvvm go jre plugins`)
)

func isUnder(path string, directories []string) bool {
	return slices.ContainsFunc(directories, func(directory string) bool { return strings.HasPrefix(path, directory) })
}

func inSystemDirectory(path string) bool {
	return isUnder(path, systemDirectories) && !isUnder(path, usersDirectories)
}

// prefixes finds the directories in which package managers install. The zero value is ready for concurrent use.
type prefixes struct {
	// found remembers each prefix, because a command may delete its environment before the run is judged.
	found sync.Map
}

// contain reports whether a package manager has installed the file at an absolute path.
func (p *prefixes) contain(path string) bool {
	if isUnder(path, fixedPrefixes) || strings.Contains(path, "/.linuxbrew/") {
		return true
	}
	for below := filepath.Dir(path); len(below) > 1; below = filepath.Dir(below) {
		if !p.isPrefix(below) {
			continue
		}
		return isInstalled(strings.TrimPrefix(path, below+"/"))
	}
	return false
}

// isInstalled reports whether packages put files at a path below a prefix. The user's own work may lie in a prefix too:
// conda builds recipes in its base environment, pip checks projects out there, and a project's folder can be a prefix.
func isInstalled(relative string) bool {
	top, _, _ := strings.Cut(relative, "/")
	return slices.Contains(installDirectories, top) || strings.Contains(top, "-conda") && strings.Contains(top, "-linux-")
}

// isPrefix recognises a conda environment, and a package of a Homebrew that is installed anywhere.
func (p *prefixes) isPrefix(directory string) bool {
	if _, known := p.found.Load(directory); known {
		return true
	}
	mark := "conda-meta/"
	if filepath.Base(filepath.Dir(filepath.Dir(directory))) == "Cellar" {
		mark = "INSTALL_RECEIPT.json"
	}
	if _, err := os.Stat(directory + "/" + mark); err != nil {
		return false
	}
	p.found.Store(directory, true)
	return true
}

// isSystem reports whether a module is the distribution's or a package manager's. preload/life_gate.c has the same
// rule.
func (s *selection) isSystem(path string) bool {
	return inSystemDirectory(path) || filepath.IsAbs(path) && s.prefixes.contain(path)
}

// isSystemCode reports whether a frame is a system library's template or inline function, compiled into another module.
func (o *owners) isSystemCode(frame *model.Frame) bool {
	// Without debug information there is no file, but the mangled name still shows the standard library's namespace.
	if frame.File == "" {
		prefixes := []string{"_ZNSt", "_ZNKSt", "_ZSt", "_ZNSa", "_ZN9__gnu_cxx", "_ZNK9__gnu_cxx"}
		return frame.LinkageName != "" &&
			slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(frame.LinkageName, prefix) })
	}
	return o.isSystemSource(frame.File)
}

func isSystemSource(file string) bool {
	file = filepath.Clean(file)
	if strings.HasPrefix(file, "/usr/lib") || strings.HasPrefix(file, "/rustc/") {
		return true
	}
	headers := []string{"/usr/include/", "/include/c++/", "/lib/gcc/", "/lib64/gcc/", "/lib/clang/"}
	return slices.ContainsFunc(headers, func(dir string) bool { return strings.Contains(file, dir) })
}

// isPackagesHeader reports whether a source file is a header that a package manager has installed.
func (s *selection) isPackagesHeader(file string) bool {
	return strings.Contains(file, "/include/") && filepath.IsAbs(file) && s.prefixes.contain(filepath.Clean(file)) &&
		!matchesAny(s.only, file)
}
