package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/base/glob"
	"memtrack/internal/model"
)

// OwnsModule reports whether the executable or library at a real path is the user's.
func (p *Policy) OwnsModule(realPath string) bool {
	// The vDSO and generated code have no path.
	if !filepath.IsAbs(realPath) || isMemtrack(realPath) || matchesAny(p.config.Skip, realPath) {
		return false
	}
	if len(p.config.Only) > 0 {
		return matchesAny(p.config.Only, realPath)
	}
	return !isSystem(realPath)
}

func matchesAny(globs []string, path string) bool {
	return slices.ContainsFunc(globs, func(pattern string) bool { return glob.Match(pattern, path) })
}

func isMemtrack(module string) bool {
	return strings.HasPrefix(filepath.Base(module), "libmemtrack.so")
}

func isSystem(path string) bool {
	top, below, inDirectory := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return inDirectory && (top == "usr" && !strings.HasPrefix(below, "local/") || top == "bin" || top == "sbin" || strings.HasPrefix(top, "lib"))
}

// isSystemCode reports whether a frame is a library's template or inline function, compiled into another module.
func isSystemCode(frame *model.Frame) bool {
	// A name tells even where there is no debug information, and wherever the compiler is installed.
	for _, prefix := range []string{"_ZNSt", "_ZNKSt", "_ZSt", "_ZNSa", "_ZN9__gnu_cxx", "_ZNK9__gnu_cxx"} {
		if frame.File == "" && strings.HasPrefix(frame.LinkageName, prefix) {
			return true
		}
	}
	file := filepath.Clean(frame.File)
	if strings.HasPrefix(file, "/usr/lib") || strings.HasPrefix(file, "/rustc/") {
		return true
	}
	return slices.ContainsFunc([]string{"/usr/include/", "/include/c++/", "/lib/gcc/", "/lib64/gcc/", "/lib/clang/"}, func(dir string) bool {
		return strings.Contains(file, dir)
	})
}

// isStep reports whether an image is only the copy that a fork makes on the way to starting a program.
func isStep(process *model.Process) bool { return process.Forked && process.End == model.Execed }

// loneSystemPrograms returns the ids of the images that are the user's only because the user asked for that
// program by name: a system program that is a tree's root and starts no other program, and its forks.
func (p *Policy) loneSystemPrograms(run *model.Run) map[int]bool {
	lone := make(map[int]bool)
	if len(p.config.Only) > 0 {
		return lone
	}
	for _, tree := range trees(run) {
		if slices.ContainsFunc(tree, func(image *model.Process) bool { return isStep(image) || !image.Root && !image.Forked }) {
			continue
		}
		// Such a root may have got here by exec, as under env or nice.
		at := slices.IndexFunc(tree, func(image *model.Process) bool { return image.Root && image.End != model.Execed })
		if at < 0 || !isSystem(tree[at].Exe) || matchesAny(p.config.Skip, tree[at].Exe) {
			continue
		}
		for _, image := range tree {
			lone[image.ID] = image.Exe == tree[at].Exe
		}
	}
	return lone
}

// trees groups images by the pid of their root. Those whose root is not in the run are left out.
func trees(run *model.Run) map[int][]*model.Process {
	children := make(map[int][]*model.Process)
	grouped := make(map[int][]*model.Process)
	for i := range run.Processes {
		if image := &run.Processes[i]; image.Root {
			grouped[image.PID] = append(grouped[image.PID], image)
		} else if image.Parent != nil {
			children[*image.Parent] = append(children[*image.Parent], image)
		}
	}
	for pid, tree := range grouped {
		for i := 0; i < len(tree); i++ {
			id := tree[i].ID
			tree = append(tree, children[id]...)
			delete(children, id)
		}
		grouped[pid] = tree
	}
	return grouped
}
