package policy

import (
	"slices"
	"strings"

	"memtrack/internal/model"
	"memtrack/internal/model/fingerprint"
)

// owners decides, for one run, which modules, processes and findings are the user's.
type owners struct {
	modules      *selection
	lone         map[int]loneRole
	processes    map[int]*model.Process
	fingerprints fingerprint.Cache
	// Each of these takes a path, and remembers its answers.
	ownsModule, inFingerprints, isPackagesHeader, isSystemSource func(path string) bool
}

// newOwners returns owners that know of no process.
func (s *selection) newOwners() *owners {
	return &owners{
		modules: s, ownsModule: remembering(s.owns), inFingerprints: remembering(s.inFingerprints),
		isPackagesHeader: remembering(s.isPackagesHeader), isSystemSource: remembering(isSystemSource),
	}
}

func (p *Policy) ownersOf(run *model.Run) *owners {
	o := p.modules.newOwners()
	o.lone, o.processes = p.modules.loneSystemPrograms(run), run.ProcessesByID()
	return o
}

func remembering(test func(string) bool) func(string) bool {
	answers := make(map[string]bool)
	// Most frames are in the same module as the one before, which spares hashing its path.
	lastPath, lastAnswer := "", test("")
	return func(path string) bool {
		if path == lastPath {
			return lastAnswer
		}
		answer, known := answers[path]
		if !known {
			answer = test(path)
			answers[path] = answer
		}
		lastPath, lastAnswer = path, answer
		return answer
	}
}

func (o *owners) process(id int) *model.Process {
	if process := o.processes[id]; process != nil {
		return process
	}
	return &model.Process{}
}

// ownsProgram reports whether all findings of a process are the user's, whatever their stacks.
func (o *owners) ownsProgram(id int) bool {
	return o.lone[id] == loneSubject || o.ownsModule(o.process(id).Exe)
}

func (o *owners) inOwnModule(stack []model.Frame) bool {
	return slices.ContainsFunc(stack, func(frame model.Frame) bool { return o.ownsModule(frame.Module) })
}

// mark sets Own in a finding and in each frame of its stack. A process that has a finding of the user's is theirs too.
func (o *owners) mark(finding model.Finding) {
	common := finding.Common()
	own := isOwnCall(common.Stack, o.ownsModule) || o.ownsProgram(common.Process)
	switch f := finding.(type) {
	case *model.Defect:
		own = o.ownsDefect(f)
	case *model.Leak:
		// An indirect leak is cured by freeing its holder, so it is for the holder's owner to fix.
		if f.Kind == model.Indirect {
			own = f.HeldByOwn || o.ownsProgram(common.Process)
		}
	}
	process := o.process(common.Process)
	process.Own = process.Own || own
	common.Own, common.Stack = own, o.marked(common.Process, common.Stack)
	common.Injected = o.markedInjection(common.Process, common.Injected)
	finding.SetCommon(common)
}

// marked returns a stack with Own set in each frame. It clones the stack only if a [Marker] has not foreseen the marks.
func (o *owners) marked(processID int, stack []model.Frame) []model.Frame {
	exe, ownsExecutable := o.process(processID).Exe, o.lone[processID] == loneSubject && !o.inOwnModule(stack)
	isShared := true
	for i := range stack {
		if isOwn := o.isOwnFrame(&stack[i], exe, ownsExecutable); isOwn != stack[i].Own {
			if isShared {
				stack, isShared = slices.Clone(stack), false
			}
			stack[i].Own = isOwn
		}
	}
	return stack
}

// isOwnFrame returns a frame's Own. ownsExecutable is set if even a system program counts as the user's.
func (o *owners) isOwnFrame(frame *model.Frame, exe string, ownsExecutable bool) bool {
	rank := o.rankOf(frame, exe)
	return rank == model.RankOwn || rank == model.RankExecutable && ownsExecutable
}

// rankOf ranks a frame by whose code it is. It does not read Frame.Own, which for a system program depends on how the
// program was started.
func (o *owners) rankOf(frame *model.Frame, exe string) model.Rank {
	own := o.ownsModule(frame.Module)
	if own && o.isPackagesHeader(frame.File) {
		return model.RankForeign
	}
	return o.rankIf(own, frame, exe)
}

// fingerprintRank ranks a frame for a fingerprint. Users keep those, so the result must never change.
func (o *owners) fingerprintRank(frame *model.Frame, exe string) model.Rank {
	return o.rankIf(o.inFingerprints(frame.Module), frame, exe)
}

// rankIf ranks a frame, given whether its module counts as the user's.
func (o *owners) rankIf(own bool, frame *model.Frame, exe string) model.Rank {
	switch {
	case own && !o.isSystemCode(frame):
		return model.RankOwn
	case !own && frame.Module == exe && !o.isSystemCode(frame):
		return model.RankExecutable
	case isMemtrack(frame.Module):
		return model.RankHook
	}
	return model.RankForeign
}

// fingerprint returns that of a finding's stack.
func (o *owners) fingerprint(processID int, stack []model.Frame) string {
	exe := o.process(processID).Exe
	return o.fingerprints.Of(stack, func(frame *model.Frame) model.Rank { return o.fingerprintRank(frame, exe) })
}

// fallbackCalls returns the calls of a stack without the libraries in /usr/src and in directories such as /libfoo.
// Some stored baselines name leaks in that way. It returns nil if the stack has no such frame.
func (o *owners) fallbackCalls(processID int, stack []model.Frame) []fingerprint.Call {
	isLeftOut := func(frame model.Frame) bool {
		inLib := strings.HasPrefix(frame.Module, "/lib") && strings.Count(frame.Module, "/") > 1
		return (inLib || strings.HasPrefix(frame.Module, "/usr/src/")) && o.inFingerprints(frame.Module)
	}
	if len(o.modules.only) > 0 || !slices.ContainsFunc(stack, isLeftOut) {
		return nil
	}
	exe := o.process(processID).Exe
	return fingerprint.Calls(stack, func(frame *model.Frame) model.Rank {
		return o.rankIf(o.inFingerprints(frame.Module) && !isLeftOut(*frame), frame, exe)
	})
}

// NewBlamer returns a function that picks the frame that names a stack's blocks in a chain of pointers. The stack need
// not be marked yet. The function is not safe for concurrent use.
func (p *Policy) NewBlamer(exe string) func(stack []model.Frame) model.Frame {
	o := p.modules.newOwners()
	blame := model.Blame{Whose: func(f *model.Frame) model.Rank { return o.rankOf(f, exe) }}
	return func(stack []model.Frame) model.Frame {
		frame := stack[blame.Frame(stack)]
		frame.Own = o.rankOf(&frame, exe) == model.RankOwn
		return frame
	}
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
	return &Marker{owners: p.modules.newOwners(), exe: exe, named: named}
}

// Mark sets Own in a frame.
func (m *Marker) Mark(frame *model.Frame) { frame.Own = m.owners.isOwnFrame(frame, m.exe, m.named) }

// AddFrame marks the profile's next frame, and adds it to the index.
func (m *Marker) AddFrame(frame *model.Frame) {
	m.Mark(frame)
	m.Index.AddFrame(frame, m.owners.fingerprintRank(frame, m.exe))
}
