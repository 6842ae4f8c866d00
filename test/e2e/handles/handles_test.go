// Package handles tests the findings of descriptors, mappings and threads.
package handles

import (
	"fmt"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// found sums up a run's findings as lines of "COUNT FUNCTION in CALLER", where the caller is the user's innermost
// function.
func found(t *testing.T, result rig.Result, kind model.DefectKind) (lines []string) {
	t.Helper()
	require.NotNil(t, result.Report, result.Stderr)
	for _, d := range result.Report.Defects {
		if d.Kind == kind && d.Own {
			lines = append(lines, fmt.Sprintf("%d %s in %s", d.Count, d.Stack[0].Function, rig.OwnFunction(d.Stack)))
		}
	}
	return lines
}

func expect(t *testing.T, result rig.Result, status int, kind model.DefectKind, lines ...string) {
	t.Helper()
	require.ElementsMatch(t, lines, found(t, result, kind), result.Stderr)
	require.Equal(t, status, result.Status, result.Stderr)
}

// eachScene expects the same finding of each scene.
func eachScene(t *testing.T, program string, kind model.DefectKind, line string, scenes ...string) {
	for _, scene := range scenes {
		t.Run(scene, func(t *testing.T) {
			t.Parallel()
			command := rig.Collect(t, "--fail-on", string(kind), program, scene)
			result := stage.Within(command, stage.After("exec 9</dev/null")...).Run(t)
			expect(t, result, 23, kind, line)
			require.Empty(t, result.Leaks(t))
		})
	}
}

// snapshotOf runs a scene until it says a word, and returns its snapshot.
func snapshotOf(t *testing.T, word string, arguments ...string) rig.Result {
	testenv.PtraceChild(t)
	directory := rig.Directory(t)
	running := rig.Collect(t, arguments...).In(directory).Start(t)
	pid, path := stage.AwaitPID(t, running, word), filepath.Join(directory, "snapshot.json")
	command := rig.Subcommand("snapshot", "--report", "json="+path, "--report", "text", strconv.Itoa(pid)).In(directory)
	command.Report = path
	result := command.Run(t)
	stage.Resume(t, pid)
	running.Wait(t)
	return result
}

func TestTheCxxLibrarysStreamsAndThreads(t *testing.T) {
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		result := way(t, rig.Compile(t, "handles/streams.cc")).Run(t)
		expect(t, result, 0, model.OpenDescriptor, "1 fopen in main")
		expect(t, result, 0, model.UnjoinedThread, "1 pthread_create in main")
		require.Equal(t, "second", filepath.Base(result.Report.Defects[0].Descriptors[0].Target))
	})
}

func TestASampledRunTracksThemOnlyOnRequest(t *testing.T) {
	for _, c := range []struct {
		source, scene, line string
		kind                model.DefectKind
	}{
		{"descriptors.c", "closed_unseen", leftOpen, model.OpenDescriptor},
		{"mappings.c", "remapped", lost, model.LostMapping},
		{"threads.c", "released", unjoined, model.UnjoinedThread},
	} {
		program := rig.Compile(t, "handles/"+c.source)
		expect(t, rig.Collect(t, "--sample", "512K", program, c.scene).Run(t), 0, c.kind)
		expect(t, rig.Collect(t, "--sample", "512K", "--fail-on", string(c.kind), program, c.scene).Run(t), 23, c.kind, c.line)
	}
}

const unjoined = "1 pthread_create in forget"

func TestThreads(t *testing.T) {
	program := rig.Compile(t, "handles/threads.c")
	eachScene(t, program, model.UnjoinedThread, unjoined, "released", "own_stacks", "forks")
	eachScene(t, program, model.UnjoinedThread, "1 thrd_create in c11", "c11")
	t.Run("in a snapshot", func(t *testing.T) {
		expect(t, snapshotOf(t, "ended", program, "waits"), 0, model.UnjoinedThread, unjoined)
	})
}

const lost = "1 mmap in lose"

func TestMappings(t *testing.T) {
	eachScene(t, rig.Compile(t, "handles/mappings.c", "-ldl"), model.LostMapping, lost,
		"never_allocates", "between_kept_ones", "points_to_itself", "by_the_ends", "by_other_pointers", "by_the_kernel",
		"by_the_last_variable", "as_stacks", "needs_no_pointer", "unmapped", "kept_in_parts", "forks", "holds_a_block")
}

func TestTheEndOfAModuleHoldsNoMapping(t *testing.T) {
	program, plugin := rig.Compile(t, "handles/mappings.c", "-ldl"), rig.Compile(t, "handles/whole_pages.c", "-shared")
	expect(t, rig.Collect(t, program, "above_a_module").With("PLUGIN="+plugin).Run(t), 0, model.LostMapping, lost)
}

func TestALostMappingHasTheBytesThatAreLeft(t *testing.T) {
	const page = 4096
	for scene, bytes := range map[string]uint64{"lost_in_parts": 63 * page, "remapped": 256 * page} {
		result := rig.Collect(t, rig.Compile(t, "handles/mappings.c", "-ldl"), scene).Run(t)
		expect(t, result, 0, model.LostMapping, lost)
		require.Equal(t, bytes, result.Report.Defects[0].Bytes)
	}
}
