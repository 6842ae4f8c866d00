package suppress

import (
	"path/filepath"
	"strings"

	"memtrack/internal/model"
)

// GLibQuarks names the built-in suppression of GLib's outgrown tables of quarks. GLib abandons them on purpose, so that
// a thread can read the table without a lock.
const GLibQuarks = "(GLib's old quark tables)"

// quarkTableStep is the size by which the table grows: 2,048 pointers.
const quarkTableStep = 2048 * 8

func isGLib(module string) bool { return strings.HasPrefix(filepath.Base(module), "libglib-2") }

// isQuarkTable goes by the function that calls g_malloc. Without debug symbols, that one may have no name.
func isQuarkTable(stack []model.Frame, size uint64) bool {
	if size == 0 || size%quarkTableStep != 0 || len(stack) < 3 || stack[0].Function != "malloc" {
		return false
	}
	for i, frame := range stack[1:] {
		name := frame.Function
		if !isGLib(frame.Module) {
			return false
		}
		if name != "g_malloc" && name != "g_malloc_n" {
			return i > 0 && (name == "" || strings.Contains(name, "quark") || strings.HasPrefix(name, "g_intern_"))
		}
	}
	return false
}
