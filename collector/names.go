package collector

import (
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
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
	wire.FunctionTrackAlloc:             {"memtrack_track_alloc", ""},
	wire.FunctionRallocx:                {"rallocx", ""},
}

// A stackReader reads the stacks that an image had when the reader was made. Any one goroutine may use it, until the
// image lets go of its modules.
type stackReader struct {
	tree  *stacks.Tree
	files []module
	code  wire.Layout

	resolver    *symbol.Resolver
	libraryPath string
	ownLibrary  *symbol.Object
	innermost   [wire.Functions]model.Frame
}

func (im *image) newStackReader() *stackReader {
	return &stackReader{
		tree: im.books.Stacks(), files: slices.Clip(im.modules.announced), code: im.layout,
		resolver: im.collector.resolver, libraryPath: im.library(),
	}
}

func (r *stackReader) release() {
	if r.ownLibrary != nil {
		r.ownLibrary.Release()
	}
}

// locate returns a frame's file, which is nil for generated code, and an address inside its call instruction.
func (r *stackReader) locate(frame stacks.Frame) (*symbol.Object, uint64) {
	if frame.Module == stacks.NoModule {
		return nil, frame.PC - 1
	}
	return r.files[frame.Module].object, frame.PC - 1 - r.tree.Modules[frame.Module].Bias
}

func (r *stackReader) isHook(frame stacks.Frame) bool { return r.code.Library.Contains(frame.PC) }

// framesOf returns a stack from the allocation function's caller to main, or to the thread's start function.
func (r *stackReader) framesOf(node stacks.Node) (frames []stacks.Frame, cut bool) {
	frames, cut = r.tree.Stack(node)
	// The loader's entry code, which runs the constructors of libraries, has no frame information.
	cut = cut && !r.code.Loader.Contains(frames[len(frames)-1].PC)
	if !cut {
		frames = r.withoutStartFrames(frames)
	}
	return slices.DeleteFunc(frames, r.isHook), cut
}

// withoutStartFrames drops _start, and the one or two functions of libc's that call main or start a thread.
func (r *stackReader) withoutStartFrames(frames []stacks.Frame) []stacks.Frame {
	inLibc := func(frame stacks.Frame) bool {
		return r.code.Libc.Contains(frame.PC) ||
			frame.Module != stacks.NoModule && strings.HasPrefix(filepath.Base(r.files[frame.Module].path), "libpthread")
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

// functionsAt lists them innermost first.
func (r *stackReader) functionsAt(frame stacks.Frame, withSymbols bool) []model.Frame {
	switch object, address := r.locate(frame); {
	case object == nil:
		return []model.Frame{{Address: model.Address(address)}}
	case withSymbols:
		return object.Frames(address)
	default:
		return []model.Frame{{Module: r.files[frame.Module].path, Address: model.Address(address)}}
	}
}

// isHeaderFrame reports whether a frame is a function of memtrack.h's, which is inlined into the program.
func isHeaderFrame(frame *model.Frame) bool {
	return frame.Inlined && strings.HasPrefix(frame.Function, "memtrack_track_")
}

func (r *stackReader) allocationFrame(function uint32) model.Frame {
	frame := &r.innermost[function]
	if frame.Function == "" {
		names := allocationFunctions[function]
		frame.Function, frame.Module = names.linkage, r.libraryPath
		if names.demangled != "" {
			frame.Function, frame.LinkageName = names.demangled, names.linkage
		}
		if r.ownLibrary == nil {
			r.ownLibrary = r.resolver.Open(frame.Module, "")
		}
		address, _ := r.ownLibrary.FunctionAddress(names.linkage)
		frame.Address = model.Address(address)
	}
	return *frame
}

func (r *stackReader) stackAt(node stacks.Node, function uint32, withSymbols bool) (stack []model.Frame, cut bool) {
	frames, cut := r.framesOf(node)
	stack = append(make([]model.Frame, 0, len(frames)+1), r.allocationFrame(function))
	for _, frame := range frames {
		stack = append(stack, r.functionsAt(frame, withSymbols)...)
	}
	if function == wire.FunctionTrackAlloc && len(stack) > 1 && isHeaderFrame(&stack[1]) {
		stack = slices.Delete(stack, 1, 2)
	}
	return stack, cut
}

// callsAt returns what [place.Sites] wants to know of a stack.
func (r *stackReader) callsAt(node stacks.Node, function uint32) (linkage string, calls []symbol.Call) {
	if function == wire.FunctionTrackAlloc { // It returns nothing that could be followed.
		return "", nil
	}
	frames, _ := r.framesOf(node)
	for _, frame := range frames {
		object, address := r.locate(frame)
		calls = append(calls, symbol.Call{Object: object, Address: address})
	}
	return allocationFunctions[function].linkage, calls
}

// A namer turns the sites of one image into stacks, on the image's goroutine.
type namer struct {
	*image
	*stackReader
	// withSymbols is unset for an image whose leaks no report lists, which spares reading its debug information.
	withSymbols bool
}

// newNamer returns a namer for the sites so far. The caller must call release.
func (im *image) newNamer(named bool) *namer {
	return &namer{image: im, stackReader: im.newStackReader(), withSymbols: named || im.mayBeOwn()}
}

func (n *namer) release() { n.stackReader.release() }

func (n *namer) frames(site uint32) (frames []stacks.Frame, function uint32, cut bool) {
	node, function := n.books.Sites().Stack(site)
	frames, cut = n.framesOf(node)
	return frames, function, cut
}

func (n *namer) stack(site uint32) (stack []model.Frame, cut bool) {
	node, function := n.books.Sites().Stack(site)
	return n.stackAt(node, function, n.withSymbols)
}

// markOwn marks the user's frames in a stack that no verdict will go over. named is set if the user has asked for
// this program, which makes even the system's theirs.
func (im *image) markOwn(stack []model.Frame, named bool) {
	marker := im.collector.policy.NewMarker(im.executable(), named)
	for i := range stack {
		marker.AddFrame(&stack[i])
	}
}
