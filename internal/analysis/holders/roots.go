// Package holders names what package leak finds about the holders of blocks. It groups the pointers of each variable or
// thread into a root, and turns chains of block numbers into links that a report can show.
package holders

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/analysis/place"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
)

// Sources is what was read of a process's roots while it was stopped.
type Sources struct {
	Result     *leak.Result
	Pointers   []leak.Pointer
	Threads    []proc.Thread
	Registered span.Set
	// Heap includes the blocks that pools cut their objects from, which Result.Blocks lacks.
	Heap *heap.Index
	// Sampled is set if Pointers may include words in blocks that were not sampled. Those are not roots.
	Sampled bool
}

// Roots is the roots of a process, with their names.
type Roots struct {
	List  []leak.Root
	names []model.Root
	// starts has the address from which offsets in each root count, or 0 if the root has no useful offsets.
	starts []uint64
	places *place.Resolver
	label  Labeller
	known  map[model.Root]int
}

var ranks = map[model.LinkKind]leak.Rank{
	model.GlobalLink: leak.Variable, model.TLSLink: leak.Variable,
	model.RegisteredLink: leak.Region, model.MappingLink: leak.Region, model.UntrackedLink: leak.Region,
	model.PoolLink: leak.Region, model.IgnoredLink: leak.Region, model.KernelLink: leak.Region,
	model.StackLink: leak.Stack, model.RegisterLink: leak.Register,
}

// GatherRoots groups the pointers into roots, and adds a root for the registers of each thread, one for the kernel
// and one for the ignored blocks.
func GatherRoots(s Sources, places *place.Resolver, label Labeller) *Roots {
	r := &Roots{places: places, label: label, known: map[model.Root]int{}}
	slices.SortFunc(s.Pointers, func(a, b leak.Pointer) int { return cmp.Compare(a.At, b.At) })
	for rest := s.Pointers; len(rest) > 0; {
		name, extent := r.identify(rest[0].At, &s)
		count := max(1, sort.Search(len(rest), func(i int) bool { return rest[i].At >= extent.End }))
		if name.Kind == model.GlobalLink && name.Symbol == "" {
			count = r.unnamedArray(s.Result, rest)
		}
		if !s.Sampled || name.Kind != model.MappingLink && name.Kind != model.UntrackedLink {
			r.add(name, extent.Start, rest[:count:count]...)
		}
		rest = rest[count:]
	}
	for _, thread := range s.Threads {
		id := cmp.Or(r.resolve(thread.ThreadPointer).Thread, r.resolve(thread.StackPointer).Thread)
		name := model.Root{Kind: model.RegisterLink, Thread: id}
		if stack, ok := s.Result.PointerIn(thread.StackPointer, 0); ok {
			r.add(name, 0, leak.Pointer{Block: stack.Block})
		}
		r.add(name, 0, s.Result.PointersAmong(thread.Registers)...)
	}
	r.add(model.Root{Kind: model.KernelLink}, 0, s.Result.KernelPointers()...)
	if blocks := s.Result.Blocks; s.Result.HasIgnored {
		for id, block := range blocks.Blocks(0, blocks.Len()) {
			if block.Ignored {
				r.add(model.Root{Kind: model.IgnoredLink}, 0, leak.Pointer{Block: id})
			}
		}
	}
	return r
}

func (r *Roots) resolve(address uint64) place.Place {
	return r.places.Resolve(place.Query{Address: address})
}

func (r *Roots) add(name model.Root, start uint64, pointers ...leak.Pointer) {
	if len(pointers) == 0 {
		return
	}
	if at, known := r.known[name]; known {
		r.List[at].Pointers = append(r.List[at].Pointers, pointers...)
		return
	}
	r.known[name] = len(r.List)
	r.List = append(r.List, leak.Root{Rank: ranks[name.Kind], Pointers: pointers})
	r.names, r.starts = append(r.names, name), append(r.starts, start)
}

// identify names the root that holds the word at an address, and returns that root's extent. The extent ends at 0 if
// the following words may belong to other roots.
func (r *Roots) identify(address uint64, s *Sources) (model.Root, span.Range) {
	registered := s.Registered
	if id, _, inBlock := s.Heap.Find(address); inBlock && !registered.Contains(address) {
		if s.Sampled {
			return model.Root{Kind: model.UntrackedLink}, span.Range{}
		}
		block := s.Heap.Block(id)
		return model.Root{Kind: model.PoolLink, Frame: r.label(block.Site).Frame}, span.Range{End: block.Address + block.Size}
	}
	p := r.resolve(address)
	name := model.Root{Symbol: withoutABITags(p.Symbol), Function: p.Function}
	extent := span.Range{Start: address - p.Offset}
	if p.Module != nil {
		name.Module = p.Module.Path
	}
	if p.Symbol != "" {
		extent.End = extent.Start + p.Size
	}
	switch {
	case p.Location == model.TLSMemory && p.Symbol == "":
		return model.Root{Kind: model.TLSLink, Thread: p.Thread}, span.Range{}
	case p.Location == model.TLSMemory:
		name.Kind, name.Thread = model.TLSLink, p.Thread
	case p.Location == model.StackMemory:
		return model.Root{Kind: model.StackLink, Thread: p.Thread}, span.Range{}
	case p.Module != nil:
		if p.Symbol == "" {
			extent.Start = address
		}
		name.Kind, name.Address = model.GlobalLink, model.Address(extent.Start-p.Module.Bias)
	case registered.Contains(address):
		extent = registered.From(address)[0]
		return model.Root{Kind: model.RegisteredLink, Address: model.Address(extent.Start)}, extent
	case p.Location == model.HeapMemory, p.Location == model.FreedMemory:
		return model.Root{Kind: model.UntrackedLink}, span.Range{}
	default:
		name = model.Root{Kind: model.MappingLink, Address: model.Address(extent.Start)}
		// The kernel lists shared anonymous memory as a mapping of /dev/zero.
		if mapping := r.places.Mapping(address); mapping != nil && !mapping.Anonymous() && mapping.Path != "/dev/zero" {
			name.Module = mapping.Path
		}
	}
	return name, extent
}

// withoutABITags removes tags such as [abi:cxx11], which the symbol of a std::string has and the source does not.
func withoutABITags(name string) string {
	for {
		before, tag, tagged := strings.Cut(name, "[abi:")
		if !tagged {
			return name
		}
		_, after, _ := strings.Cut(tag, "]")
		name = before + after
	}
}

// unnamedArray guesses how many of the first pointers lie in one variable of a stripped module: as many as point to
// blocks of the same site. Otherwise each element of a table would be a root.
func (r *Roots) unnamedArray(result *leak.Result, pointers []leak.Pointer) int {
	site, module := result.Blocks.Block(pointers[0].Block).Site, r.places.Module(pointers[0].At)
	for i, pointer := range pointers[1:] {
		p := r.resolve(pointer.At)
		if p.Module != module || p.Symbol != "" || result.Blocks.Block(pointer.Block).Site != site {
			return i + 1
		}
	}
	return len(pointers)
}

// Name names a root of List, or [leak.RuntimeRoot].
func (r *Roots) Name(root int) model.Root {
	if root == leak.RuntimeRoot {
		return model.Root{Kind: model.RuntimeLink}
	}
	return r.names[root]
}

// maxRetainers keeps a report small when every entry of a large table is a root of its own.
const maxRetainers = 1000

// Retainers ranks the roots by the bytes that each alone keeps alive.
func (r *Roots) Retainers(shares []leak.Share) []model.Retainer {
	// Roots that share a large structure keep little alive alone. Shared bytes count here, so that they make the list.
	slices.SortStableFunc(shares, func(a, b leak.Share) int {
		return cmp.Compare(b.Bytes+b.SharedBytes, a.Bytes+a.SharedBytes)
	})
	kept := shares[:min(len(shares), maxRetainers)]
	slices.SortStableFunc(kept, func(a, b leak.Share) int { return cmp.Compare(b.Bytes, a.Bytes) })
	var list []model.Retainer
	for _, share := range kept {
		list = append(list, model.Retainer{
			Root: r.Name(share.Root), Bytes: share.Bytes, Blocks: share.Blocks, SharedBytes: share.SharedBytes,
		})
	}
	if len(shares) == len(kept) {
		return list
	}
	others := model.Retainer{Root: model.Root{Kind: model.OthersLink}}
	for _, share := range shares[len(kept):] {
		others.Bytes += share.Bytes
		others.Blocks += share.Blocks
		others.SharedBytes += share.SharedBytes
	}
	return append(list, others)
}
