package collector

import (
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/leak"
	"memtrack/internal/model"
	"memtrack/internal/stacks"
	"memtrack/internal/symbol"
	"memtrack/wire"
)

// allocationFunctions gives the linkage name of each wire function, and for C++ the demangled one.
var allocationFunctions = [wire.Functions]struct{ linkage, demangled string }{
	wire.FunctionMalloc:                 {"malloc", ""},
	wire.FunctionCalloc:                 {"calloc", ""},
	wire.FunctionRealloc:                {"realloc", ""},
	wire.FunctionReallocarray:           {"reallocarray", ""},
	wire.FunctionPosixMemalign:          {"posix_memalign", ""},
	wire.FunctionAlignedAlloc:           {"aligned_alloc", ""},
	wire.FunctionMemalign:               {"memalign", ""},
	wire.FunctionValloc:                 {"valloc", ""},
	wire.FunctionPvalloc:                {"pvalloc", ""},
	wire.FunctionNew:                    {"_Znwm", "operator new(unsigned long)"},
	wire.FunctionNewArray:               {"_Znam", "operator new[](unsigned long)"},
	wire.FunctionNewNothrow:             {"_ZnwmRKSt9nothrow_t", "operator new(unsigned long, std::nothrow_t const&)"},
	wire.FunctionNewArrayNothrow:        {"_ZnamRKSt9nothrow_t", "operator new[](unsigned long, std::nothrow_t const&)"},
	wire.FunctionNewAligned:             {"_ZnwmSt11align_val_t", "operator new(unsigned long, std::align_val_t)"},
	wire.FunctionNewArrayAligned:        {"_ZnamSt11align_val_t", "operator new[](unsigned long, std::align_val_t)"},
	wire.FunctionNewAlignedNothrow:      {"_ZnwmSt11align_val_tRKSt9nothrow_t", "operator new(unsigned long, std::align_val_t, std::nothrow_t const&)"},
	wire.FunctionNewArrayAlignedNothrow: {"_ZnamSt11align_val_tRKSt9nothrow_t", "operator new[](unsigned long, std::align_val_t, std::nothrow_t const&)"},
	wire.FunctionMallocx:                {"mallocx", ""},
	wire.FunctionRallocx:                {"rallocx", ""},
}

// A namer turns the sites of one image into stacks.
type namer struct {
	*image
	// withSymbols is unset for an image whose leaks no report lists, which spares reading its debug information.
	withSymbols bool
	ownLibrary  *symbol.Object
	innermost   [wire.Functions]model.Frame
}

func (im *image) listLeaks(o *outcome, f findings) {
	c := im.collector
	n := &namer{image: im, withSymbols: c.NameEverything || im.mayBeOwn()}
	defer n.release()
	task := c.display.Start("reading the symbols of " + im.name())
	defer task.End()
	how := leak.Grouping{
		SampleInterval: c.Options.Sample,
		ListReachable:  slices.Contains(c.Options.Show, model.Reachable) || slices.Contains(c.Options.FailKinds(), model.Reachable),
	}
	if n.withSymbols && (c.policy.HasSuppressions() || f.suppressions.Len() > 0) {
		how.Suppression = func(site uint32, kind model.Kind) string {
			stack, _ := n.stack(site)
			name, _ := c.policy.Suppression(kind, stack, f.suppressions)
			return name
		}
	}
	groups := n.mergeEqualStacks(f.result.Groups(how))
	if !c.Options.Sampled() {
		o.process.ReachableBytes, o.process.ReachableBlocks = o.process.LiveBytes, o.process.LiveBlocks
	}
	for i, group := range groups {
		entry := model.Leak{
			Kind: group.Kind, Bytes: group.Bytes, Blocks: group.Blocks, IndirectBytes: group.IndirectBytes,
			FirstAllocation: group.FirstOrdinal, SuppressedBy: group.SuppressedBy,
		}
		if c.Options.Sampled() {
			entry.BytesInterval, entry.BlocksInterval = new(model.Interval), new(model.Interval)
			entry.Bytes, *entry.BytesInterval = estimate(&group.EstimatedBytes, float64(c.Options.Sample))
			entry.Blocks, *entry.BlocksInterval = estimate(&group.EstimatedBlocks, 0)
		}
		if entry.Kind != model.Reachable && !c.Options.Sampled() {
			o.process.ReachableBytes -= entry.Bytes
			o.process.ReachableBlocks -= entry.Blocks
		}
		entry.Stack, entry.StackCut = n.stack(group.Site)
		o.leaks = append(o.leaks, entry)
		task.Update(i, len(groups))
	}
}

func (n *namer) release() {
	if n.ownLibrary != nil {
		n.ownLibrary.Release()
	}
}

// mergeEqualStacks joins the groups whose sites differ only in where a library was loaded, or in frames that no
// report shows.
func (n *namer) mergeEqualStacks(groups []*leak.Group) []*leak.Group {
	first := map[string]*leak.Group{}
	files := map[*symbol.Object]uint64{}
	var key []byte
	return slices.DeleteFunc(groups, func(group *leak.Group) bool {
		frames, function, _ := n.frames(group.Site)
		key = append(append(append(key[:0], group.Kind...), group.SuppressedBy...), 0, byte(function))
		for _, frame := range frames {
			object, address := n.locate(frame)
			if _, known := files[object]; !known {
				files[object] = uint64(len(files))
			}
			key = binary.AppendUvarint(binary.AppendUvarint(key, files[object]), address)
		}
		same := first[string(key)]
		if same == nil {
			first[string(key)] = group
			return false
		}
		same.Merge(group)
		return true
	})
}

// locate returns a frame's file, which is nil for generated code, and an address inside its call instruction.
func (n *namer) locate(frame stacks.Frame) (*symbol.Object, uint64) {
	if frame.Module == stacks.NoModule {
		return nil, frame.PC - 1
	}
	return n.modules.announced[frame.Module].object, frame.PC - 1 - n.books.Stacks.Modules[frame.Module].Bias
}

// frames returns a site's frames from the allocation function's caller to main, or to the thread's start function.
func (n *namer) frames(site uint32) (frames []stacks.Frame, function uint32, cut bool) {
	node, function := n.books.Site(site)
	frames, cut = n.books.Stacks.Stack(node)
	// The loader's entry code, which runs the constructors of libraries, has no frame information.
	cut = cut && !n.layout.Loader.Contains(frames[len(frames)-1].PC)
	if !cut {
		frames = n.withoutStartFrames(frames)
	}
	return slices.DeleteFunc(frames, func(frame stacks.Frame) bool { return n.layout.Library.Contains(frame.PC) }), function, cut
}

// withoutStartFrames drops _start, and the one or two functions of libc's that call main or start a thread.
func (n *namer) withoutStartFrames(frames []stacks.Frame) []stacks.Frame {
	inLibc := func(frame stacks.Frame) bool {
		return n.layout.Libc.Contains(frame.PC) ||
			frame.Module != stacks.NoModule && strings.HasPrefix(filepath.Base(n.modules.announced[frame.Module].path), "libpthread")
	}
	end := len(frames)
	if end > 2 && !inLibc(frames[end-1]) && inLibc(frames[end-2]) {
		end--
	}
	for least := max(1, end-2); end > least && inLibc(frames[end-1]); {
		end--
	}
	return frames[:end]
}

func (n *namer) stack(site uint32) (stack []model.Frame, cut bool) {
	frames, function, cut := n.frames(site)
	stack = append(make([]model.Frame, 0, len(frames)+1), n.allocationFrame(function))
	for _, frame := range frames {
		switch object, address := n.locate(frame); {
		case object == nil:
			stack = append(stack, model.Frame{Address: model.Address(address)})
		case n.withSymbols:
			stack = append(stack, object.Frames(address)...)
		default:
			stack = append(stack, model.Frame{Module: n.modules.announced[frame.Module].path, Address: model.Address(address)})
		}
	}
	return stack, cut
}

func (n *namer) allocationFrame(function uint32) model.Frame {
	frame := &n.innermost[function]
	if frame.Function == "" {
		names := allocationFunctions[function]
		frame.Function, frame.Module = names.linkage, n.library()
		if names.demangled != "" {
			frame.Function, frame.LinkageName = names.demangled, names.linkage
		}
		if n.ownLibrary == nil {
			n.ownLibrary = n.collector.resolver.Open(frame.Module, "")
		}
		address, _ := n.ownLibrary.FunctionAddress(names.linkage)
		frame.Address = model.Address(address)
	}
	return *frame
}
