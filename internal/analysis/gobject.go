package analysis

import (
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/ledger"
	"memtrack/internal/ledger/stacks"
)

// madeByGObject returns a test for the sites at which GObject allocates through GLib, or nil if the process has no
// GObject. GObject puts private data before its instances, classes, closures and types, and holds each by the address
// after that data.
func madeByGObject(view *ledger.View) func(site uint32) bool {
	glib, gobject := modulesNamed(view.Stacks, "libglib-2"), modulesNamed(view.Stacks, "libgobject-2")
	if len(gobject) == 0 {
		return nil
	}
	return func(site uint32) bool {
		node, _ := view.Sites.Stack(site)
		frame, outside, ok := view.Stacks.Caller(node)
		for ok && slices.Contains(glib, frame.Module) {
			frame, outside, ok = view.Stacks.Caller(outside)
		}
		return ok && slices.Contains(gobject, frame.Module)
	}
}

// modulesNamed returns the index of each module whose file name has that prefix.
func modulesNamed(tree *stacks.Tree, prefix string) (indexes []int) {
	for i, module := range tree.Modules {
		if strings.HasPrefix(filepath.Base(module.Name), prefix) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}
