package explain

import (
	"os"
	"slices"
	"unique"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/proc"
	"memtrack/internal/tracee/rerun"
)

// noCoverage keeps gcov and LLVM from adding a rerun's counts to those of the first run.
var noCoverage = []string{"GCOV_PREFIX=" + os.DevNull, "LLVM_PROFILE_FILE=" + os.DevNull}

// surroundings are what collect gave the first run. They decide what a rerun can be given.
type surroundings struct {
	input       *input
	descriptors descriptors
	confinement unique.Handle[string]
}

// keepSurroundings may put a relay in the place of standard input.
func keepSurroundings() *surroundings {
	return &surroundings{input: keepInput(), descriptors: ownDescriptors(), confinement: proc.Confinement(os.Getpid())}
}

// allowAlone reports whether it is safe to start a program without its parent. It must not escape a sandbox that the
// parent put it in, and it must get the same input, or it might overwrite its results with others.
func (s *surroundings) allowAlone(p rerun.Process) bool {
	v := p.Invocation
	if v == nil || v.Confinement != s.confinement || !v.Executable.Remains() || !v.Directory.Remains() {
		return false
	}
	namesDescriptor := func(word string) bool { return proc.NamedDescriptor(word) >= 0 }
	return s.input.canRepeat(v) && !slices.ContainsFunc(v.Argv, namesDescriptor) &&
		!slices.ContainsFunc(beyondStandard(v.Descriptors), s.isFedByParent) && !hasChangedFiles(p) &&
		!slices.ContainsFunc(slices.Concat(p.FilesAtStart, p.FilesAtExit), rerun.Stamp.IsGone)
}

// hasChangedFiles reports whether a later step has changed a file that a program names. A rerun of that program would
// undo the change, or read another input.
func hasChangedFiles(p rerun.Process) bool {
	return slices.ContainsFunc(p.FilesAtExit, rerun.Stamp.HasChanged)
}

// isFedByParent reports whether a descriptor may bring input that only the parent can give.
func (s *surroundings) isFedByParent(d proc.Descriptor) bool {
	return d.Readable && d.Type != unix.S_IFCHR && s.descriptors.find(d.File) < 0
}

// prepare returns the program for one rerun of a command. The caller closes it, even after an error.
func (s *surroundings) prepare(c *command) (p *rerun.Program, err error) {
	p = &rerun.Program{Invocation: c.invocation, Files: map[int]*os.File{}}
	// A script may turn the counts into a report, which must not come out empty.
	if c.leaks {
		p.Variables = noCoverage
	}
	had := s.descriptors
	if c.invocation != nil {
		had = beyondStandard(c.invocation.Descriptors)
	}
	if err := s.descriptors.checkPipes(c.argv); err != nil {
		return p, err
	}
	p.Files[unix.Stdin], err = s.input.open(c.invocation)
	if err != nil {
		return p, err
	}
	outputs := descriptors{{Number: unix.Stdout}, {Number: unix.Stderr}}
	return p, s.descriptors.replace(append(outputs, had...), p.Files)
}
