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

// InOwnModule reports whether any frame of a stack is in a module of the user's.
func (p *Policy) InOwnModule(stack []model.Frame) bool {
	return slices.ContainsFunc(stack, func(frame model.Frame) bool { return p.OwnsModule(frame.Module) })
}

func matchesAny(globs []string, path string) bool {
	return slices.ContainsFunc(globs, func(pattern string) bool { return glob.Match(pattern, path) })
}

func isMemtrack(module string) bool {
	return strings.HasPrefix(filepath.Base(module), "libmemtrack.so")
}

func isSystem(path string) bool {
	top, below, inDirectory := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	inUsr := top == "usr" && !strings.HasPrefix(below, "local/")
	return inDirectory && (inUsr || top == "bin" || top == "sbin" || strings.HasPrefix(top, "lib"))
}

// isSystemCode reports whether a frame is a system library's template or inline function, compiled into another module.
func isSystemCode(frame *model.Frame) bool {
	// Without debug information there is no file, but the mangled name still shows the standard library's namespace.
	for _, prefix := range []string{"_ZNSt", "_ZNKSt", "_ZSt", "_ZNSa", "_ZN9__gnu_cxx", "_ZNK9__gnu_cxx"} {
		if frame.File == "" && strings.HasPrefix(frame.LinkageName, prefix) {
			return true
		}
	}
	file := filepath.Clean(frame.File)
	if strings.HasPrefix(file, "/usr/lib") || strings.HasPrefix(file, "/rustc/") {
		return true
	}
	headers := []string{"/usr/include/", "/include/c++/", "/lib/gcc/", "/lib64/gcc/", "/lib/clang/"}
	return slices.ContainsFunc(headers, func(dir string) bool { return strings.Contains(file, dir) })
}

// isForkBeforeExec reports whether a process is only the copy that a fork made in order to start another program.
func isForkBeforeExec(process *model.Process) bool {
	return process.Forked && process.End == model.Execed
}

// loneSystemPrograms returns the ids of the processes that are the user's only because the user ran that program by
// name. Those are a system program that is the root of a tree and starts no other program, and its forks.
func (p *Policy) loneSystemPrograms(run *model.Run) map[int]bool {
	lone := make(map[int]bool)
	if len(p.config.Only) > 0 {
		return lone
	}
	for _, tree := range trees(run) {
		startsOther := func(p *model.Process) bool { return isForkBeforeExec(p) || !p.Root && !p.Forked }
		if slices.ContainsFunc(tree, startsOther) {
			continue
		}
		// The root may have reached its program by exec, as it does under env or nice.
		at := slices.IndexFunc(tree, func(p *model.Process) bool { return p.Root && p.End != model.Execed })
		if at < 0 || !isSystem(tree[at].Exe) || matchesAny(p.config.Skip, tree[at].Exe) {
			continue
		}
		for _, process := range tree {
			lone[process.ID] = process.Exe == tree[at].Exe
		}
	}
	return lone
}

// trees groups processes by the pid of their root. It leaves out those whose root is not in the run.
func trees(run *model.Run) map[int][]*model.Process {
	children := make(map[int][]*model.Process)
	grouped := make(map[int][]*model.Process)
	for i := range run.Processes {
		if process := &run.Processes[i]; process.Root {
			grouped[process.PID] = append(grouped[process.PID], process)
		} else if process.Parent != nil {
			children[*process.Parent] = append(children[*process.Parent], process)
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
