package policy

import (
	"slices"
	"strings"

	"memtrack/internal/model"
)

// An interpreter is one that abandons its live objects at exit, so that they all look lost. That includes the objects
// that it made for an extension, which are not the extension's to free.
type interpreter struct {
	// name starts the name of its executable, and of its library after "lib".
	name string
	// allocators are parts of the names of the functions whose results an extension must free itself.
	allocators []string
}

var interpreters = []interpreter{
	{"ruby", strings.Fields("xmalloc xcalloc xrealloc strdup st_init st_copy object_zalloc onig_new onig_region")},
	{"perl", strings.Fields("safesys savepv savesharedpv savesvpv")},
}

// isOwnCall reports whether a stack has a frame of the user's, and that frame asked for the block. ownsModule says
// which modules are the user's.
func isOwnCall(stack []model.Frame, ownsModule func(path string) bool) bool {
	own := slices.IndexFunc(stack, func(frame model.Frame) bool { return ownsModule(frame.Module) })
	if own < 2 {
		return own >= 0
	}
	called := stack[1:own]
	library := strings.TrimPrefix(called[len(called)-1].Library(), "lib")
	at := slices.IndexFunc(interpreters, func(i interpreter) bool { return strings.HasPrefix(library, i.name) })
	if at < 0 {
		return true
	}
	// An allocator that ends in a tail call leaves only the frame that calls malloc, and that may have no name.
	entry := entryOf(called)
	return len(entry) == len(called) && entry[0].Function == "" || hasFunction(entry, func(function string) bool {
		return slices.ContainsFunc(interpreters[at].allocators, func(part string) bool {
			return strings.Contains(function, part)
		})
	})
}
