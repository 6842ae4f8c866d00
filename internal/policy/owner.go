package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/base/glob"
	"memtrack/internal/model"
)

// OwnsModule reports whether the executable or library at a real path is the user's.
func (p *Policy) OwnsModule(realPath string) bool { return p.modules.owns(realPath) }

// InOwnModule reports whether a module of the user's asked for the blocks of a stack.
func (p *Policy) InOwnModule(stack []model.Frame) bool { return isOwnCall(stack, p.modules.owns) }

// A selection says which modules are the user's.
type selection struct {
	// only and skip are the globs of --only and --skip.
	only, skip []string
	prefixes   prefixes
}

func (s *selection) owns(realPath string) bool { return s.selects(realPath, s.isSystem) }

// inFingerprints reports whether a module's functions make up fingerprints. Those of a package manager's prefix do, so
// that a fingerprint depends on the stack alone, and not on the files of the machine that computes it.
func (s *selection) inFingerprints(realPath string) bool {
	return s.selects(realPath, inSystemDirectory)
}

// selects applies --only and --skip to a module. Without --only, it selects all that isSystem does not report.
func (s *selection) selects(realPath string, isSystem func(string) bool) bool {
	// The vDSO and generated code have no path.
	if !filepath.IsAbs(realPath) || isMemtrack(realPath) || matchesAny(s.skip, realPath) {
		return false
	}
	if len(s.only) > 0 {
		return matchesAny(s.only, realPath)
	}
	return !isSystem(realPath)
}

func (s *selection) hasOwnModule(process *model.Process) bool {
	return slices.ContainsFunc(process.Modules, s.owns)
}

func matchesAny(globs []string, path string) bool {
	return slices.ContainsFunc(globs, func(pattern string) bool { return glob.Match(pattern, path) })
}

func isMemtrack(module string) bool {
	return strings.HasPrefix(filepath.Base(module), "libmemtrack.so")
}

// isForkBeforeExec reports whether a process is only the copy that a fork made in order to start another program.
func isForkBeforeExec(process *model.Process) bool {
	return process.Forked && process.End == model.Execed
}

// A loneRole says what the user wants of a system program that they ran by name.
type loneRole int

const (
	notLone     loneRole = iota
	loneSubject          // The program itself is to be checked.
	loneHost             // It has loaded a module of the user's, as an interpreter does, and only that is to be checked.
)

// loneSystemPrograms returns the roles of the processes that are the user's because the user ran that program by name.
// Those are a system program that is the root of a tree and starts no other program, and its forks.
func (s *selection) loneSystemPrograms(run *model.Run) map[int]loneRole {
	lone := make(map[int]loneRole)
	if len(s.only) > 0 {
		return lone
	}
	for _, tree := range trees(run) {
		startsOther := func(p *model.Process) bool { return isForkBeforeExec(p) || !p.Root && !p.Forked }
		if slices.ContainsFunc(tree, startsOther) {
			continue
		}
		// The root may have reached its program by exec, as it does under env or nice.
		at := slices.IndexFunc(tree, func(p *model.Process) bool { return p.Root && p.End != model.Execed })
		if at < 0 || !s.isSystem(tree[at].Exe) || matchesAny(s.skip, tree[at].Exe) {
			continue
		}
		exe, role := tree[at].Exe, loneSubject
		tree = slices.DeleteFunc(tree, func(process *model.Process) bool { return process.Exe != exe })
		if slices.ContainsFunc(tree, s.hasOwnModule) {
			role = loneHost
		}
		for _, process := range tree {
			lone[process.ID] = role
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
