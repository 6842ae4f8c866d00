// Package refcount finds the reference count in a block, and keeps the history of its changes.
//
// A counted block leaks when a reference is taken and never given back. The place where its last pointer goes is then
// often innocent, and the places that changed the count say more.
package refcount

import (
	"slices"
	"strings"

	"memtrack/internal/base/funcname"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/symbol/ctype"
)

// A Counter is the member of a block that may be its reference count.
type Counter struct {
	// Member is empty if the block's type is not known.
	Member       string
	Offset, Size uint64
	// IsGuess is set if only the way in which the member changes can show that it counts references.
	IsGuess bool
	// bias is what must be added to the member to get the count.
	bias int64
}

// The names of members, in lower case and without underscores or a leading "m_". A guessed name may as well be that of
// the length of a list.
var (
	certainParts = []string{"refcount", "refcnt", "referencecount", "retaincount", "usecount", "usecnt", "numrefs"}
	certainNames = []string{"refs", "nref", "nrefs", "references"}
	guessedNames = []string{"ref", "rc", "count", "cnt", "counter", "uses", "users", "owners", "holds", "usage", "strong"}
)

func plainName(member string) string {
	name := strings.TrimPrefix(strings.TrimLeft(strings.ToLower(member), "_"), "m_")
	return strings.ReplaceAll(name, "_", "")
}

// InType returns the counter of a type, which may be nil.
func InType(t *ctype.Type) (best Counter, found bool) {
	for _, field := range t.Fields() {
		c, ok := counterAt(field)
		if ok && (!found || best.IsGuess && !c.IsGuess) {
			best, found = c, true
		}
	}
	return best, found
}

func counterAt(field ctype.Part) (Counter, bool) {
	// A bit-field does not fill its type, and a watchpoint needs an aligned address.
	if field.Type.Kind != ctype.Scalar || field.Size != field.Type.Size || field.Size < 2 || field.Size > arch.WordSize ||
		field.Offset%field.Size != 0 {
		return Counter{}, false
	}
	// The number may lie inside the member that has the telling name, as it does in a std::atomic.
	members := strings.Split(field.Path, ".")
	for i, member := range members {
		c := Counter{Member: strings.Join(members[:i+1], "."), Offset: field.Offset, Size: field.Size}
		name := plainName(member)
		isInName := func(part string) bool { return strings.Contains(name, part) }
		switch {
		case member == "_M_use_count":
			c.Member = "use_count()"
		case member == "__shared_owners_": // libc++ counts from 0.
			c.Member, c.bias = "use_count()", 1
		case slices.Contains(certainNames, name), slices.ContainsFunc(certainParts, isInName):
		case slices.Contains(guessedNames, name) && !strings.HasPrefix(member, "_M_"):
			c.IsGuess = true
		default:
			continue
		}
		return c, true
	}
	return Counter{}, false
}

// InLibrary returns the counter of a block that has no known type, given the stack that allocates it. Distributions
// strip their libraries, but these layouts are part of a library's interface.
func InLibrary(stack []model.Frame, size uint64) (Counter, bool) {
	caller := slices.IndexFunc(stack, func(f model.Frame) bool { return !f.IsHook() })
	if caller >= 0 && stack[caller].Library() == "libjansson" && size > 2*arch.WordSize {
		return Counter{Offset: arch.WordSize, Size: arch.WordSize, IsGuess: true}, true
	}
	return Counter{}, false
}

// GObjectMaker returns a new instance, which may lie after some private data in its block. The count is GObjectCounter
// from there.
const GObjectMaker = "g_type_create_instance"

// GObjectCounter is the count of a GObject.
var GObjectCounter = Counter{Member: "ref_count", Offset: arch.WordSize, Size: 4}

// IsGObject reports whether a stack allocates a GObject itself, and not something that its constructors need.
func IsGObject(stack []model.Frame) bool {
	maker := slices.IndexFunc(stack, func(f model.Frame) bool { return !f.IsHook() && f.Library() != "libglib-2.0" })
	return maker >= 0 && stack[maker].Function == GObjectMaker &&
		slices.ContainsFunc(stack[maker:min(maker+4, len(stack))], func(f model.Frame) bool {
			return strings.HasPrefix(f.Function, "g_object_new")
		})
}

// countsReferences reports whether a function's name says that it takes or drops a reference.
func countsReferences(f *model.Frame) bool {
	name := strings.ToLower(funcname.Plain(f.Function))
	endsName := func(word string) bool { return strings.HasSuffix(name, word) || strings.Contains(name, word+"_") }
	return slices.ContainsFunc([]string{"ref", "reference", "retain", "release", "acquire", "hold", "share"}, endsName)
}
