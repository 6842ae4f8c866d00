package policy

import (
	"cmp"
	"slices"

	"memtrack/internal/model"
	"memtrack/internal/model/fingerprint"
)

// owners decides, for one run, which modules, processes and findings are the user's.
type owners struct {
	policy    *Policy
	modules   map[string]bool
	lone      map[int]bool
	processes map[int]*model.Process
}

func (p *Policy) ownersOf(run *model.Run) *owners {
	return &owners{p, make(map[string]bool), p.loneSystemPrograms(run), run.ProcessesByID()}
}

func (o *owners) ownsModule(path string) bool {
	own, known := o.modules[path]
	if !known {
		own = o.policy.OwnsModule(path)
		o.modules[path] = own
	}
	return own
}

// markStack sets Own in each frame of a finding's stack, and reports whether the finding is the user's.
// A process that has such a finding is the user's too.
func (o *owners) markStack(processID int, stack []model.Frame) (own bool) {
	process, lone := cmp.Or(o.processes[processID], &model.Process{}), o.lone[processID]
	inOwnModule := slices.ContainsFunc(stack, func(frame model.Frame) bool { return o.ownsModule(frame.Module) })
	own = inOwnModule || lone || o.ownsModule(process.Exe)
	process.Own = process.Own || own
	for i := range stack {
		// An interpreter's frames are the user's only if no extension of the user's is on the stack.
		rank := o.rankOf(&stack[i], process.Exe)
		stack[i].Own = rank == model.RankOwn || rank == model.RankExecutable && lone && !inOwnModule
	}
	return own
}

// rankOf ranks a frame by whose code it is. Fingerprints depend on the result, so it must never change. It does not
// read Frame.Own, which for a system program depends on how the program was started.
func (o *owners) rankOf(frame *model.Frame, exe string) model.Rank {
	own := o.ownsModule(frame.Module)
	switch {
	case own && !isSystemCode(frame):
		return model.RankOwn
	case !own && frame.Module == exe && !isSystemCode(frame):
		return model.RankExecutable
	case isMemtrack(frame.Module):
		return model.RankHook
	}
	return model.RankForeign
}

// calls returns the calls that make up the fingerprint of a finding's stack.
func (o *owners) calls(processID int, stack []model.Frame) []fingerprint.Call {
	exe := cmp.Or(o.processes[processID], &model.Process{}).Exe
	return fingerprint.Calls(stack, func(frame *model.Frame) model.Rank { return o.rankOf(frame, exe) })
}

// BlameFrame returns the frame that names a stack's blocks in a chain of pointers. The stack need not be marked yet.
func (p *Policy) BlameFrame(stack []model.Frame, exe string) model.Frame {
	o := &owners{policy: p, modules: map[string]bool{}}
	blame := model.Blame{For: model.ForBlock, Whose: func(f *model.Frame) model.Rank { return o.rankOf(f, exe) }}
	frame := stack[blame.Frame(stack)]
	frame.Own = blame.Rank(&frame) == model.RankOwn
	return frame
}

// A Marker marks the user's frames in the growing profile of one process, and fingerprints its stacks, as
// [Policy.Judge] does for findings. It is not safe for concurrent use.
type Marker struct {
	fingerprint.Index
	owners *owners
	exe    string
	// named is set if the user may have started this program by name, which makes even a system program theirs.
	named bool
}

// NewMarker returns the marker for one process.
func (p *Policy) NewMarker(exe string, isRoot bool) *Marker {
	named := isRoot && len(p.config.Only) == 0 && !matchesAny(p.config.Skip, exe)
	return &Marker{owners: &owners{policy: p, modules: map[string]bool{}}, exe: exe, named: named}
}

// AddFrame sets Own in the profile's next frame, and adds the frame to the index.
func (m *Marker) AddFrame(frame *model.Frame) {
	rank := m.owners.rankOf(frame, m.exe)
	frame.Own = rank == model.RankOwn || rank == model.RankExecutable && m.named
	m.Index.AddFrame(frame, rank)
}
