package lastpointer

import (
	"slices"

	"memtrack/internal/analysis"
	"memtrack/internal/analysis/frames"
	"memtrack/internal/analysis/place"
	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/debugger"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"

	"memtrack/internal/model"
)

// A process is what all the trails know of the program.
type process struct {
	session *debugger.Session
	host    Host
	facts   *analysis.Process
	memory  proc.Reader
	layout  *place.Map
	frames  *frames.Inspector
	jumps   *jumps
	// symbols and mappings are those of the latest snapshot.
	symbols  *analysis.Symbolizer
	mappings []proc.Mapping
	// stacks has the threads that have been unwound since the process last ran.
	stacks map[*debugger.Thread]frames.Stack
	// strays are the pages of code that a fresh look at the mappings has found no module for.
	strays map[uint64]bool
	// searchSize is how many bytes a search of all memory had to read the last time, or 0.
	searchSize uint64
}

func newProcess(session *debugger.Session, host Host) (*process, error) {
	p := &process{session: session, host: host, strays: map[uint64]bool{}}
	_, err := p.snapshot()
	p.jumps = &jumps{process: p, traps: traps{session: session}}
	return p, err
}

// snapshot stops all threads, and brings the layout up to date.
func (p *process) snapshot() (*analysis.Snapshot, error) {
	if err := p.session.StopAll(); err != nil {
		return nil, err
	}
	var threads []proc.Thread
	for _, thread := range p.runnable() {
		state := thread.State()
		threads = append(threads, proc.Thread{
			ThreadPointer: state.ThreadPointer(), StackPointer: state.StackPointer() - arch.RedZone,
		})
	}
	s, symbols, err := p.host.Snapshot(threads)
	if err != nil {
		return nil, err
	}
	if p.layout == nil {
		p.facts, p.memory, p.layout = s.Process, s.Memory, place.New(s.Process.Libc, s.Process.OpenMapped)
		p.frames = frames.New(p.layout, p.memory)
	}
	p.symbols, p.mappings = symbols, s.Mappings
	analysis.UpdateMap(p.layout, s.Process, s.Mappings)
	return s, nil
}

// runnable returns the stopped threads that will run more code.
func (p *process) runnable() []*debugger.Thread {
	return slices.DeleteFunc(p.session.Threads(), func(t *debugger.Thread) bool { return t.IsExiting() || !t.Stopped() })
}

// unwind returns the stack of a stopped thread.
func (p *process) unwind(thread *debugger.Thread) frames.Stack {
	if stack := p.stacks[thread]; stack != nil {
		return stack
	}
	stack := p.frames.Unwind(thread.Registers())
	// The stack ends early at a module that has been loaded since the last snapshot.
	if last := &stack[len(stack)-1]; last.Module == nil && !p.strays[last.PC/arch.PageSize] {
		_, _ = p.snapshot() // If the process has ended, the next wait says so.
		p.strays[last.PC/arch.PageSize] = p.layout.Module(last.PC) == nil
		stack = p.frames.Unwind(thread.Registers())
	}
	if p.stacks == nil {
		p.stacks = map[*debugger.Thread]frames.Stack{}
	}
	p.stacks[thread] = stack
	return stack
}

// stackAt returns the stack that a stop is about. After a watchpoint, that is the one of the instruction before.
func (p *process) stackAt(s *stop) frames.Stack {
	if len(s.hits) > 0 {
		return p.unwind(s.thread).Stored()
	}
	return p.unwind(s.thread)
}

// usedStack returns the part of a thread's stack that has frames.
func (p *process) usedStack(thread *debugger.Thread) span.Range {
	stack := p.unwind(thread)
	used := span.Range{Start: stack[0].SP - arch.RedZone, End: stack[len(stack)-1].SP}
	// A signal handler may run on a stack of its own.
	if mapping := p.layout.Mapping(used.End); mapping != nil && mapping.Path != "[stack]" {
		used.Start = max(used.Start, mapping.Start)
	}
	const maxStack = 1 << 30
	if used.End-used.Start > maxStack {
		used.End = used.Start
	}
	return used
}

func (p *process) word(address uint64) uint64 { return proc.Word(p.memory, address) }

// isRuntime reports whether a module is memtrack's, or the library of C or C++. Its code is never stepped through or
// given as the place of a variable, since the program's call says more.
func isRuntime(module *place.Module) bool {
	if module == nil {
		return false
	}
	frame := model.Frame{Module: module.Path}
	return frame.IsHook() || libc.IsComponent(module.Path) ||
		slices.Contains([]string{"libstdc++", "libc++", "libc++abi", "libgcc_s", "libm"}, frame.Library())
}

// programFrame returns the index of the innermost frame that is not the runtime's and can be returned to, or -1.
func programFrame(stack frames.Stack) int {
	first := slices.IndexFunc(stack, func(f frames.Frame) bool { return !isRuntime(f.Module) })
	if isStart := first > 0 && stack[first].CFA == 0 && stack[first].Module != nil; isStart {
		return -1
	}
	return first
}

// outermostHook returns the index of the frame by which a thread has entered memtrack, or -1 if it is not there.
func outermostHook(stack frames.Stack) int {
	hook := -1
	for i := 0; i+1 < len(stack) && isRuntime(stack[i].Module); i++ {
		if stack[i].IsHook() {
			hook = i
		} else if hook >= 0 {
			break
		}
	}
	return hook
}

// isUnoptimised reports whether a frame has a frame pointer, which optimised code seldom keeps.
func isUnoptimised(f *frames.Frame) bool { return f.CFA-f.Registers[arch.FP].Value == 2*arch.WordSize }

// An activation is one call of a function, for as long as it lasts.
type activation struct {
	thread *debugger.Thread
	frame  frames.Frame
}

// index returns the place of a call in its thread's stack, or -1 if it has ended.
func (p *process) index(a *activation) int {
	if a.thread.IsExiting() {
		return -1
	}
	return slices.IndexFunc(p.unwind(a.thread), func(f frames.Frame) bool {
		return f.CFA == a.frame.CFA && p.frames.Code(&f).IsAlsoOf(&a.frame)
	})
}

// isIn reports whether a stop is in a call itself, and not in a recursive one or another thread's.
func (p *process) isIn(s *stop, a *activation) bool {
	return s.thread == a.thread && p.frames.Innermost(s.registers).CFA >= a.frame.CFA
}
