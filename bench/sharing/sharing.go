// Package sharing counts the writes by which a program's threads would contend for cache lines. It needs no hardware
// counters and no help from the program: it single-steps all the threads in turn, as if each had a core of its own.
package sharing

import (
	"fmt"
	"path/filepath"

	"golang.org/x/arch/x86/x86asm"

	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/arch/x86"
	"memtrack/internal/platform/proc"
)

const lineSize = 64

// A Window is what all the threads did during some steps.
type Window struct {
	// Calls counts the calls from the executable into its libraries.
	Calls int
	// Instructions leaves out the kernel's. One with a rep prefix counts once.
	Instructions int
	// Contended counts the writes to cache lines that another thread also read or wrote in the window. It is indexed by
	// the instruction that wrote, as a module's name and an offset in its file.
	Contended map[string]int
}

// ContendedWrites sums up [Window.Contended].
func (w *Window) ContendedWrites() (total int) {
	for _, count := range w.Contended {
		total += count
	}
	return total
}

// Watch steps a process until it has made that many calls into its libraries, and then kills it. The process must keep
// running and calling, with the threads that it has now, and must not be a child of the caller.
func Watch(pid, calls int) (Window, error) {
	files := proc.NoFiles()
	files.OpenMissing(pid)
	defer files.Close()
	mappings, err := files.Mappings()
	if err != nil {
		return Window{}, err
	}
	o := observer{
		pid: pid, mappings: mappings, executable: proc.Executable(pid),
		code: map[uint64]*instruction{}, previous: map[int]*instruction{}, lines: map[uint64]*line{},
	}
	if err := stepAll(pid, &o, calls); err != nil {
		return Window{}, err
	}
	return o.sum(), nil
}

type instruction struct {
	x86.Instruction
	place                                    string
	inExecutable, isSyscall, uses, doesWrite bool
}

type line struct {
	firstThread int
	shared      bool
	writes      map[*instruction]int
}

// An observer is shown each instruction before it runs.
type observer struct {
	pid        int
	mappings   []proc.Mapping
	executable string
	code       map[uint64]*instruction
	// previous is each thread's last instruction.
	previous map[int]*instruction
	lines    map[uint64]*line
	window   Window
}

func (o *observer) see(tid int, state *arch.Stopped) (isSyscall bool, err error) {
	registers := state.Registers()
	i := o.code[registers.PC]
	if i == nil {
		i, err = o.decode(tid, registers)
		if err != nil {
			return false, err
		}
		o.code[registers.PC] = i
	}
	previous := o.previous[tid]
	o.previous[tid] = i
	if i != previous {
		o.window.Instructions++
	}
	// A return into a library would look like a call, but a program that is not called back makes none.
	if previous != nil && previous.inExecutable && !i.inExecutable {
		o.window.Calls++
	}
	if i.uses {
		o.touch(tid, i, i.Address(registers, state.ThreadPointer())/lineSize)
	}
	return i.isSyscall, nil
}

func (o *observer) decode(tid int, registers *arch.Registers) (*instruction, error) {
	code, mapping := codeAt(tid, registers.PC), proc.Find(o.mappings, registers.PC)
	decoded, ok := x86.Decode(code, registers.PC)
	// To pass over an instruction could hide a write.
	if !ok || mapping == nil || decoded.Memory.Unknowable {
		return nil, fmt.Errorf("process %d: cannot follow the instruction at %#x: % x", o.pid, registers.PC, code)
	}
	i := &instruction{
		Instruction: decoded, inExecutable: mapping.Path == o.executable, isSyscall: arch.IsSyscallInstruction(code),
		place: fmt.Sprintf("%s+%#x", filepath.Base(mapping.Path), registers.PC-mapping.Start+mapping.Offset),
	}
	// Pushes, calls and returns use only the thread's own stack, and have no operand for it.
	for _, operand := range decoded.Operands {
		i.uses = i.uses || operand.Kind == x86.InMemory && decoded.Op != x86asm.LEA && decoded.Op != x86asm.NOP
	}
	written := x86.StoreOf(code, registers, 0)
	i.doesWrite = written.End != written.Start && decoded.Op != x86asm.PUSH
	return i, nil
}

func (o *observer) touch(tid int, i *instruction, number uint64) {
	l := o.lines[number]
	if l == nil {
		l = &line{firstThread: tid, writes: map[*instruction]int{}}
		o.lines[number] = l
	}
	l.shared = l.shared || tid != l.firstThread
	if i.doesWrite {
		l.writes[i]++
	}
}

func (o *observer) sum() Window {
	o.window.Contended = map[string]int{}
	for _, l := range o.lines {
		if !l.shared {
			continue
		}
		for i, count := range l.writes {
			o.window.Contended[i.place] += count
		}
	}
	return o.window
}
