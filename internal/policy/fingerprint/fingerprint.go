// Package fingerprint names a leak by the functions that allocated it. Users keep fingerprints in baselines
// and in their code hosts, so the fingerprint of a given stack must never change.
package fingerprint

import (
	"fmt"
	"hash/fnv"
	"path/filepath"
	"strings"

	"memtrack/internal/base/funcname"
	"memtrack/internal/model"
)

// Depth is the number of functions in a fingerprint.
const Depth = 3

// A Call is one of a fingerprint's functions, and the frame in which it stands.
type Call struct {
	Name  string
	Frame model.Frame
}

// Calls returns the innermost frames that counts accepts, up to Depth of them. Neighbours of the same name are
// one call: the depth of a recursion is an accident of the input, and optimisers both flatten recursion and
// split a function in two.
func Calls(stack []model.Frame, counts func(*model.Frame) bool) []Call {
	var calls []Call
	for i := 0; i < len(stack) && len(calls) < Depth; i++ {
		if frame := &stack[i]; counts(frame) {
			if name, ok := NameOf(frame); ok && (len(calls) == 0 || calls[len(calls)-1].Name != name) {
				calls = append(calls, Call{name, *frame})
			}
		}
	}
	return calls
}

// NameOf returns a frame's name in a fingerprint, unless it is the one that no fingerprint has.
func NameOf(frame *model.Frame) (name string, ok bool) {
	return nameOf(frame), frame.Function != "_start"
}

// nameOf falls back on the module and the offset. Those change with the code, but anything less would give
// every leak of a stripped program the same fingerprint.
func nameOf(frame *model.Frame) string {
	switch {
	case frame.Function != "":
		return funcname.Stable(frame.Function, frame.LinkageName)
	case frame.Module == "": // Generated code has another address in each run.
		return "???"
	}
	module, _, _ := strings.Cut(filepath.Base(frame.Module), ".so")
	return module + "+" + frame.Address.String()
}

// Of returns the 64-bit FNV-1a hash of the names, each followed by a newline, as 16 hexadecimal digits.
func Of(names []string) string {
	hash := fnv.New64a()
	for _, name := range names {
		_, _ = hash.Write([]byte(name + "\n"))
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

// Names returns the name of each call.
func Names(calls []Call) []string {
	names := make([]string, len(calls))
	for i, call := range calls {
		names[i] = call.Name
	}
	return names
}
