package ledger

import (
	"fmt"
	"maps"
	"slices"

	"memtrack/internal/base/span"
	"memtrack/wire"
)

// maxProgramBytes bounds the text that a process can make the collector keep.
const maxProgramBytes = 2 * wire.RingBytes

// A Program is what a process runs. Its slices are shared, and must not be changed.
type Program struct {
	Executable string
	Arguments  []string
	// Libraries lists those that were loaded at the start. memtrack's own comes first.
	Libraries []Library
	// PoolModules has the path of each module that may have an allocator of its own. The executable's is "".
	PoolModules []string
	// OpenedModules has the path of each module that was loaded after the start, unless there were too many.
	OpenedModules []string
	HasOpenedMore bool
}

// A Library is a shared object. The loader has added Bias to its addresses.
type Library struct {
	Path string
	Bias uint64
}

// A LaunchStep is one record of the start of another program. wire.h describes the kinds.
type LaunchStep struct {
	Kind, Time uint64
	PID        int
	Path       string
	// Argument is the start of the first argument.
	Argument string
}

// A programLog builds a Program from records.
type programLog struct {
	program Program
	bytes   int
}

// spend accounts for a text that is to be kept.
func (p *programLog) spend(text string) error {
	p.bytes += len(text) + 1
	if p.bytes > maxProgramBytes {
		return fmt.Errorf("%w: arguments and library names without end", wire.ErrCorrupt)
	}
	return nil
}

func addPoolModule(s *RingSink, e event) error {
	return s.ledger.program.addPath(&s.ledger.program.program.PoolModules, e.body.Text())
}

func addOpenedModule(s *RingSink, e event) error {
	p := &s.ledger.program
	if p.bytes > maxProgramBytes/2 {
		p.program.HasOpenedMore = true
		return nil
	}
	return p.addPath(&p.program.OpenedModules, e.body.Text())
}

func (p *programLog) addPath(list *[]string, path string) error {
	if slices.Contains(*list, path) {
		return nil
	}
	// A fork shares the slice with its parent.
	*list = append(slices.Clip(*list), path)
	return p.spend(path)
}

func (p *programLog) add(kind uint32, bias uint64, text string) error {
	if err := p.spend(text); err != nil {
		return err
	}
	switch kind {
	case wire.RecordExecutable:
		p.program.Executable = text
	case wire.RecordArgument:
		p.program.Arguments = append(p.program.Arguments, text)
	default:
		p.program.Libraries = append(p.program.Libraries, Library{text, bias})
	}
	return nil
}

// An addressSpace holds what a process has said about ranges of its memory. [View] describes each kind.
type addressSpace struct {
	claims [wire.OwnerMemtrack + 1]span.Journal
	mapped span.Journal
	// rootRegions counts how often each region is registered.
	rootRegions map[span.Range]int
}

// claim gives a range to one wire.Owner, and takes it from the others.
func (a *addressSpace) claim(r span.Range, owner uint64) {
	for other := range a.claims {
		if other != wire.OwnerNobody {
			a.claims[other].Change(r, uint64(other) == owner)
		}
	}
}

func (a *addressSpace) claimed() (sets [wire.OwnerMemtrack + 1]span.Set) {
	for owner := range a.claims {
		sets[owner] = a.claims[owner].Set()
	}
	return sets
}

func (a *addressSpace) changeRootRegion(r span.Range, add bool) {
	switch {
	case add:
		a.rootRegions[r]++
	case a.rootRegions[r] > 1:
		a.rootRegions[r]--
	default:
		delete(a.rootRegions, r)
	}
}

func (a *addressSpace) registered() span.Set {
	return span.Of(slices.Collect(maps.Keys(a.rootRegions))...)
}

// forChild returns the address space of a fork, which inherits the given mappings.
func (a *addressSpace) forChild(mapped span.Set) addressSpace {
	child := addressSpace{mapped: span.NewJournal(mapped), rootRegions: maps.Clone(a.rootRegions)}
	for owner, set := range a.claimed() {
		child.claims[owner] = span.NewJournal(set)
	}
	// The child unmaps the memory of its parent's thread writers, so the program may get those addresses.
	child.claims[wire.OwnerMemtrack] = span.Journal{}
	return child
}
