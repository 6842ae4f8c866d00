// Package replay prepares the programs of a run for being started again, with the input and the descriptors that they
// had, and without disturbing the user's.
package replay

import (
	"os"
	"slices"
	"time"
	"unique"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/proc"
	"memtrack/internal/tracee/rerun"
)

// noCoverage keeps gcov and LLVM from adding a rerun's counts to those of the first run.
var noCoverage = []string{"GCOV_PREFIX=" + os.DevNull, "LLVM_PROFILE_FILE=" + os.DevNull}

// A Command is a program of a run that can be started again, with all that it starts.
type Command struct {
	// Invocation is nil for the user's whole command.
	Invocation *proc.Invocation
	Argv       []string
	Duration   time.Duration
}

// A First is the run that the user has asked for. What collect gave it decides what a rerun can be given. Once it has
// ended, it is safe for concurrent use.
type First struct {
	// Log is for its collector to fill in.
	Log *rerun.Log
	// Command has its duration once the run has ended.
	Command Command

	started     time.Time
	input       *input
	descriptors descriptors
	confinement unique.Handle[string]
}

// Begin must be called just before the first run starts, since it may put a relay in the place of standard input.
func Begin(argv []string) *First {
	return &First{
		Log: rerun.NewLog(), Command: Command{Argv: argv}, started: time.Now(),
		input: keepInput(), descriptors: ownDescriptors(), confinement: proc.Confinement(os.Getpid()),
	}
}

// End must be called when the first run is over.
func (f *First) End() {
	f.input.stop()
	f.Command.Duration = time.Since(f.started)
}

// Caveat continues a clause that says that the program does not repeat. It is empty unless the input may be why.
func (f *First) Caveat() string { return f.input.caveat() }

// AllowsAlone reports whether it is safe to start a program without its parent. It must not escape a sandbox that the
// parent put it in, and it must get the same input, or it might overwrite its results with others.
func (f *First) AllowsAlone(p rerun.Process) bool {
	v := p.Invocation
	if v == nil || v.Confinement != f.confinement || !v.Executable.Remains() || !v.Directory.Remains() {
		return false
	}
	namesDescriptor := func(word string) bool { return proc.NamedDescriptor(word) >= 0 }
	return f.input.canRepeat(v) && !slices.ContainsFunc(v.Argv, namesDescriptor) &&
		!slices.ContainsFunc(beyondStandard(v.Descriptors), f.isFedByParent) && !HasChangedFiles(p) &&
		!slices.ContainsFunc(slices.Concat(p.FilesAtStart, p.FilesAtExit), rerun.Stamp.IsGone)
}

// HasChangedFiles reports whether a later step has changed a file that a program names. A rerun of that program would
// undo the change, or read another input.
func HasChangedFiles(p rerun.Process) bool {
	return slices.ContainsFunc(p.FilesAtExit, rerun.Stamp.HasChanged)
}

// isFedByParent reports whether a descriptor may bring input that only the parent can give.
func (f *First) isFedByParent(d proc.Descriptor) bool {
	return d.Readable && d.Type != unix.S_IFCHR && f.descriptors.find(d.File) < 0
}

// Prepare returns the program for one rerun of a command. The caller closes it.
func (f *First) Prepare(c Command, countsCoverage bool) (*rerun.Program, error) {
	p := &rerun.Program{Invocation: c.Invocation, Files: map[int]*os.File{}}
	if !countsCoverage {
		p.Variables = noCoverage
	}
	if err := f.openFiles(c, p.Files); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (f *First) openFiles(c Command, files map[int]*os.File) (err error) {
	had := f.descriptors
	if c.Invocation != nil {
		had = beyondStandard(c.Invocation.Descriptors)
	}
	if err := f.descriptors.checkPipes(c.Argv); err != nil {
		return err
	}
	files[unix.Stdin], err = f.input.open(c.Invocation)
	if err != nil {
		return err
	}
	outputs := descriptors{{Number: unix.Stdout}, {Number: unix.Stderr}}
	return f.descriptors.replace(append(outputs, had...), files)
}

// HasReadPipe reports whether the first run has read its standard input from a pipe.
func (f *First) HasReadPipe() bool { return f.input.relay != nil && f.input.relay.total > 0 }

// InputFile returns the path of the file that a command reads from its start as standard input, or "".
func (f *First) InputFile(c Command) string {
	stdin := f.input.stdin
	if c.Invocation != nil {
		stdin = c.Invocation.Stdin()
	}
	if stdin.Type != unix.S_IFREG || stdin.Offset != 0 {
		return ""
	}
	if stdin.Is(f.input.stdin.File) {
		stdin.Path, _ = os.Readlink(ownStdin)
	}
	return stdin.Path
}
