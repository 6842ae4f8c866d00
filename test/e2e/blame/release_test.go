package blame

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/platform/arch/x86"
	"memtrack/internal/symbol"
	"memtrack/test/e2e/rig"
)

// callsIn returns an address inside each call instruction of a function.
func callsIn(t *testing.T, object *symbol.Object, function string) (calls []uint64) {
	t.Helper()
	address, _ := object.FunctionAddress(function)
	_, size, _ := object.Function(address)
	for end := address + size; address < end; {
		in, ok := x86.Decode(object.Code(address, 16), address)
		require.True(t, ok)
		if in.Op.String() == "CALL" {
			calls = append(calls, in.End()-1)
		}
		address = in.End()
	}
	return calls
}

func TestALossIsNotBlamedOnAWrapperOfFree(t *testing.T) {
	want := map[string]string{
		"wraps_plain": "main", "wraps_with_header": "main", "typed": "typed", "callback": "callback",
	}
	for _, build := range []string{"gcc -O0", "gcc -O2", "gcc -O2 -DINLINED", "clang -O0", "clang -O2", "clang -O2 -DINLINED"} {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			words := strings.Fields(build + " -g -fno-builtin")
			object := symbol.NewResolver(symbol.Config{}).Open(rig.CompileWith(t, words[0], "blame/releases.c", words[1:]...), "")
			defer object.Release()
			got := map[string]string{}
			for _, function := range []string{"main", "wraps_plain", "wraps_with_header", "typed", "callback"} {
				for _, call := range callsIn(t, object, function) {
					stack := append([]model.Frame{{Function: "free", Module: "libmemtrack.so"}}, object.Frames(call)...)
					stack = append(stack, model.Frame{Function: "main"})
					symbol.NoteReleaser(stack, func(string) *symbol.Object { return object })
					if caller := stack[1].Function; caller != "main" {
						got[caller] = stack[stack[0].ActsFor].Function
					}
				}
			}
			assert.Equal(t, want, got)
		})
	}
}
