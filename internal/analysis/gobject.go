package analysis

import (
	"path/filepath"
	"strings"

	"memtrack/internal/ledger"
	"memtrack/internal/ledger/stacks"
)

// madeByGObject returns a test for the sites at which GObject allocates through GLib. GObject puts private data before
// its instances, classes, closures and types, and holds each by the address after that data.
func madeByGObject(view *ledger.View) func(site uint32) bool {
	isIn := func(frame stacks.Frame, library string) bool {
		return frame.Module != stacks.NoModule &&
			strings.HasPrefix(filepath.Base(view.Stacks.Modules[frame.Module].Name), library)
	}
	return func(site uint32) bool {
		node, _ := view.Sites.Stack(site)
		frame, outside, ok := view.Stacks.Caller(node)
		for ok && isIn(frame, "libglib-2") {
			frame, outside, ok = view.Stacks.Caller(outside)
		}
		return ok && isIn(frame, "libgobject-2")
	}
}
