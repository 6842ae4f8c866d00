package guards

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

// A shape says which kind of block a case of heap.c gets.
type shape struct {
	size, alignment int
	// hasPage is unset if the budget for guard pages is spent first.
	hasPage bool
}

// The small ones lie in slabs. Of the others, the first two wait in quarantine and the last has a mapping of its own.
var canaryShapes = []shape{
	{size: 0}, {size: 1}, {size: 8}, {size: 9}, {size: 48}, {size: 1024},
	{size: 1025}, {size: 100, alignment: 256}, {size: 1 << 20},
}

func forEachShape(t *testing.T, name string, shapes []shape, check func(*testing.T, shape, rig.Result)) {
	t.Helper()
	for _, s := range shapes {
		t.Run(fmt.Sprint(name, s), func(t *testing.T) {
			t.Parallel()
			argv := []string{rig.Compile(t, "guards/heap.c"), name, strconv.Itoa(s.size), strconv.Itoa(s.alignment)}
			if !s.hasPage {
				argv = append(argv, "canaries")
			}
			result := rig.Collect(t, append([]string{"--fail-on", "bad-access,bad-free"}, argv...)...).Run(t)
			assert.Equal(t, "went on\n", result.Stdout, result.Stderr)
			check(t, s, result)
		})
	}
}

// finds checks for one write, at an offset that depends on the size.
func finds(kind model.DefectKind, notice model.Notice, offset func(size int) int) func(*testing.T, shape, rig.Result) {
	return func(t *testing.T, s shape, result rig.Result) {
		defects := counted(t, result)
		require.Len(t, defects, 1, result.Stderr)
		freer := "release"
		if kind != model.UseAfterFree {
			freer = ""
		}
		want := fmt.Sprintf("%s: write of 0 at %d of %d [allocate] [%s]", kind, offset(s.size), s.size, freer)
		assert.Equal(t, want, summary(defects[0]))
		assert.Equal(t, notice, defects[0].Noticed)
	}
}

func passes(t *testing.T, _ shape, result rig.Result) { result.Expect(t, 0) }

func TestCanariesFindAWriteOfOneByte(t *testing.T) {
	end, middle := func(size int) int { return size }, func(size int) int { return size / 2 }
	forEachShape(t, "write_past", canaryShapes, finds(model.Overflow, model.AtFree, end))
	forEachShape(t, "write_past_and_keep", canaryShapes, finds(model.Overflow, model.AtExit, end))
	forEachShape(t, "write_before", canaryShapes, finds(model.Underflow, model.AtFree, func(int) int { return -1 }))
	quarantined := canaryShapes[1 : len(canaryShapes)-1]
	forEachShape(t, "write_freed", quarantined, finds(model.UseAfterFree, model.AtExit, middle))
	forEachShape(t, "write_freed_and_reuse", quarantined, finds(model.UseAfterFree, model.AtReuse, middle))
	forEachShape(t, "write_far_past", []shape{{size: 48}, {size: 2000}}, finds(model.Overflow, model.AtFree, end))
}

func TestTheGuardedHeapIsAnAllocator(t *testing.T) {
	forEachShape(t, "share", []shape{{hasPage: true}}, passes)
	forEachShape(t, "refuse", []shape{{size: 40, hasPage: true}, {size: 40}, {size: 1 << 20}}, passes)
	forEachShape(t, "count_bytes", []shape{{size: 40, hasPage: true}, {size: 40}, {size: 3000}}, passes)
	forEachShape(t, "zero_under_perturb", []shape{{size: 40}, {size: 1 << 20}}, passes)
	forEachShape(t, "trim", []shape{{size: 64 << 20}}, func(t *testing.T, _ shape, result rig.Result) {
		result.Expect(t, 23, "definite 24 1 in trim")
	})
	forEachShape(t, "protect_last_page", []shape{{size: 5119, hasPage: true}, {size: 5119}, {size: 1 << 20}},
		func(t *testing.T, _ shape, result rig.Result) { assert.Empty(t, counted(t, result), result.Stderr) })
	forEachShape(t, "protect_own_page",
		[]shape{{100, 4096, true}, {100, 4096, false}, {1 << 18, 4096, true}, {1 << 18, 4096, false}}, passes)
}

func TestAFreedBlockHidesNoLeak(t *testing.T) {
	shapes := append([]shape{{size: 48, hasPage: true}}, canaryShapes[2:]...)
	forEachShape(t, "lose", shapes, func(t *testing.T, s shape, result rig.Result) {
		result.Expect(t, 23, fmt.Sprintf("definite %d 1 in lose", s.size))
	})
}

func TestANewPlaceGetsAGuardPageInABusyProgram(t *testing.T) {
	forEachShape(t, "read_freed_late", []shape{{size: 48, hasPage: true}}, func(t *testing.T, _ shape, result rig.Result) {
		defects := counted(t, result)
		require.Len(t, defects, 1, result.Stderr)
		assert.Equal(t, "use-after-free: read of 1 at 0 of 48 [allocate] [release]", summary(defects[0]))
		process := result.Report.Root()
		assert.Equal(t, process.Allocations, process.Guards.PageBlocks+process.Guards.CanaryBlocks)
		assert.InDelta(t, 2100, process.Guards.PageBlocks, 50, "half of the first budget, and what the loop has earned")
	})
}
