package collector

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"memtrack/internal/model"
	"memtrack/internal/place"
	"memtrack/internal/proc"
	"memtrack/internal/symbol"
	"memtrack/wire"
)

// whatIs runs while the process stands still. What it returns is called once the process has been released.
func (s *standstill) whatIs(uint64) (func(*namer) *model.Place, error) { return nil, nil }

// newMap returns an empty map of the image's memory, for survey to fill. The caller releases it.
func (im *image) newMap() *place.Map { return place.NewMap(im.openMapped) }

// openMapped opens the file that a mapping was made from, and not another that has since taken its name.
func (im *image) openMapped(mapping *proc.Mapping) *symbol.Object {
	for i, announced := range slices.Backward(im.modules.announced) {
		if announced.path == mapping.Path && im.books.Stacks.Modules[i].Start&^(wire.Page-1) == mapping.Start {
			return announced.object.Retain()
		}
	}
	process := fmt.Sprintf("/proc/%d/", proc.Listed(im.pid))
	for _, candidate := range []string{
		mapping.Path, process + "root" + mapping.Path, process + "exe", fmt.Sprintf("%smap_files/%x-%x", process, mapping.Start, mapping.End),
	} {
		// An overlay file system may put a number of its own in the high bits.
		var stat unix.Stat_t
		if unix.Stat(candidate, &stat) == nil && uint32(stat.Ino) == uint32(mapping.Inode) && stat.Mode&unix.S_IFMT == unix.S_IFREG {
			return im.collector.resolver.Open(mapping.Path, "", candidate)
		}
	}
	return im.collector.resolver.Open(mapping.Path, "", "")
}

// survey brings a map up to date with a process that lives, and need not stand still.
func (im *image) survey(m *place.Map, mappings []proc.Mapping) {
	m.PID, m.Executable = im.shownPID(), im.layout.ExecutableEnd-1
	m.Update(mappings)
	m.Allocator = m.Allocator.With(place.Heaps(mappings)...)
	if im.dedicatedAllocator(mappings).End != 0 {
		m.Allocator = m.Allocator.With(im.books.Claims[wire.OwnerAllocator]...)
	}
	m.Allocator = m.Allocator.Without(im.books.Claims[wire.OwnerProgram])
	if im.collector.Options.Sampled() {
		m.Untracked = model.NotSampled
	} else if im.flags()&(wire.FlagUnknownBlocks|wire.FlagPrivateAllocatorCalls) != 0 {
		m.Untracked = model.NotTracked
	}
}

// survey brings a map up to date, with the threads' stacks and TLS.
func (s *standstill) survey(m *place.Map) {}

// places returns the resolver for a map of the namer's image. The process may be gone.
func (n *namer) places(m *place.Map) *place.Resolver { return place.NewResolver(m, placedSites{n}) }

// placedSites is a namer as [place.Sites].
type placedSites struct{ *namer }

func (n placedSites) Calls(site uint32) (function string, stack []symbol.Call) {
	if n.books.Inherited(site) {
		return "", nil
	}
	frames, number, _ := n.frames(site)
	for _, frame := range frames {
		object, address := n.locate(frame)
		stack = append(stack, symbol.Call{Object: object, Address: address})
	}
	return allocationFunctions[number].linkage, stack
}

func (n placedSites) Describe(site uint32, p *model.Place) {
	if p.Inherited = n.books.Inherited(site); !p.Inherited {
		p.Stack, p.StackCut = n.stack(site)
	}
}
