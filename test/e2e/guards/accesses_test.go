package guards

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

// onlyAccess runs a case of accesses.c, which must have exactly one bad access.
func onlyAccess(t *testing.T, name string, flags ...string) (model.Defect, rig.Result) {
	t.Helper()
	program := rig.Compile(t, "guards/accesses.c")
	result := rig.Collect(t, append(flags, "--fail-on", "bad-access", program, name)...).Run(t)
	defects := counted(t, result)
	require.Len(t, defects, 1, result.Stderr)
	return defects[0], result
}

// summary has all that a defect says of the access, and the functions that allocated and freed the block.
func summary(d model.Defect) string {
	return fmt.Sprintf("%s: %s of %d at %d of %d [%s] [%s]", d.Kind, d.Access, d.AccessBytes, d.Offset, d.Bytes,
		rig.OwnFunction(d.AllocatedStack), rig.OwnFunction(d.FreedStack))
}

// assertMarkedLine checks that a stack starts on the line of accesses.c that has a case's name in a comment.
func assertMarkedLine(t *testing.T, name string, stack []model.Frame) {
	t.Helper()
	lines := strings.Split(rig.ReadFile(t, rig.Repository("test", "c", "guards", "accesses.c")), "\n")
	require.NotEmpty(t, stack)
	assert.Equal(t, 1+slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, "// "+name) }),
		stack[0].Line)
}

func TestABadAccessIsCaughtAtItsInstruction(t *testing.T) {
	for name, want := range map[string]string{
		"write_past":           "overflow: write of 4 at 32 of 32 [allocate] []",
		"read_past":            "overflow: read of 2 at 40 of 32 [allocate] []",
		"read_vector_past":     "overflow: read of 16 at 32 of 32 [allocate] []",
		"read_freed":           "use-after-free: read of 8 at 8 of 32 [allocate] [release]",
		"write_freed":          "use-after-free: write of 1 at 31 of 32 [allocate] [release]",
		"read_in_thread":       "use-after-free: read of 1 at 0 of 32 [allocate] [release]",
		"write_past_inherited": "overflow: write of 1 at 32 of 32 [allocate] []",
		"read_freed_by_parent": "use-after-free: read of 1 at 0 of 32 [allocate] [release]",
		"write_past_pool":      "overflow: write of 1 at 32 of 32 [allocate] []",
		"read_far_past":        "overflow: read of 1 at 32 of 32 [allocate] []",
		"write_in_hook":        "use-after-free: write of 8 at 0 of 32 [allocate] [release]",
		"write_past_many":      "overflow: write of 1 at 32 of 32 [allocate] []",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d, result := onlyAccess(t, name)
			assert.Equal(t, want, summary(d))
			assertMarkedLine(t, name, d.Stack)
			assert.Equal(t, "went on\n", result.Stdout)
			assert.Equal(t, 23, result.Status)
		})
	}
}

func TestASampledBlockIsGuarded(t *testing.T) {
	d, _ := onlyAccess(t, "read_freed", "--sample", "2", "--seed", "1")
	assert.Equal(t, "use-after-free: read of 8 at 8 of 32 [allocate] [release]", summary(d))
	assertMarkedLine(t, "read_freed", d.Stack)
}

func TestDamageIsFoundLaterByACanary(t *testing.T) {
	for name, want := range map[string]struct {
		kind     model.DefectKind
		notice   model.Notice
		function string
	}{
		"damage_then_free":  {model.Underflow, model.AtFree, "release"},
		"damage_then_exit":  {model.Overflow, model.AtExit, ""},
		"damage_then_abort": {model.Overflow, model.AtExit, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d, _ := onlyAccess(t, name)
			assert.Equal(t, want.kind, d.Kind)
			assert.Equal(t, want.notice, d.Noticed)
			assert.Equal(t, want.function, rig.OwnFunction(d.Stack))
			assert.Equal(t, "allocate", rig.OwnFunction(d.AllocatedStack))
			assert.Empty(t, d.FreedStack)
			assert.NotEmpty(t, d.Fingerprint)
		})
	}
}

func TestAFaultThatKillsIsReported(t *testing.T) {
	for name, want := range map[string]string{
		"write_null":       "write of 4 at 0x8",
		"write_impossible": "write of 2 at 0x4141414141414143",
		"call_null":        "read of 0 at 0x0",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d, result := onlyAccess(t, name)
			assert.Equal(t, model.WildAccess, d.Kind)
			assert.Equal(t, want, fmt.Sprintf("%s of %d at %v", d.Access, d.AccessBytes, d.Address))
			assertMarkedLine(t, name, d.Stack)
			assert.Equal(t, syscall.SIGSEGV, result.Signal)
		})
	}
}
