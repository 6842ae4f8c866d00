package tracking

import (
	"debug/elf"
	"encoding/binary"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

const noTables = "-fno-asynchronous-unwind-tables"

// onlyStack returns the functions of the one leak's stack, and "..." after them if it is cut.
func onlyStack(t *testing.T, result rig.Result) string {
	t.Helper()
	require.Equal(t, 23, result.Status, result.Stderr)
	require.Len(t, result.Report.Leaks, 1)
	var names []string
	for _, frame := range result.Report.Leaks[0].Stack {
		names = append(names, frame.Function)
	}
	if result.Report.Leaks[0].StackCut {
		names = append(names, "...")
	}
	return strings.Join(names, " ")
}

// overwrite changes four bytes at an offset in a section of a program's file.
func overwrite(t *testing.T, program, section string, offset uint64, word uint32) {
	contents := rig.ReadFile(t, program)
	file, err := elf.NewFile(strings.NewReader(contents))
	require.NoError(t, err)
	changed := []byte(contents)
	binary.LittleEndian.PutUint32(changed[file.Section(section).Offset+offset:], word)
	rig.WriteFile(t, program, string(changed), 0o755)
}

func TestStackWithoutEhFrame(t *testing.T) {
	const whole, cut = "malloc inner bare outer main", "malloc inner bare ..."
	for _, c := range []struct {
		name, flags, argument, stack string
	}{
		{"debug_frame", "-g", "", whole},
		{"debug_frame without PIE", "-g -no-pie", "", whole},
		{"a frame pointer that is not the function's own", "-g0", "", cut},
		{"a program that may not open its file", "-g", "confined", cut},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			program := rig.CompileWith(t, "gcc", "tracking/mixed_frames.c", strings.Fields("-O2 "+noTables+" "+c.flags)...)
			argv := append([]string{program}, strings.Fields(c.argument)...)
			require.Equal(t, c.stack, onlyStack(t, rig.Collect(t, argv...).Run(t)))
		})
	}
}

func TestAStackInsideAFrameIsRecognisedWithoutEhFrame(t *testing.T) {
	rig.Collect(t, rig.Compile(t, "leaks/exit_on_stack_inside_a_frame.c", noTables)).Run(t).Expect(t, 0)
}

func TestEachPluginAtOneAddressHasItsOwnDebugFrame(t *testing.T) {
	argv := []string{rig.Compile(t, "hosts/plugin_host.c", "-ldl")}
	// The two have frames of different sizes.
	for name, flag := range map[string]string{"lose_in_one": "-fno-stack-protector", "lose_in_two": "-fstack-protector-all"} {
		argv = append(argv, rig.Compile(t, "hosts/plugin.c", "-shared", "-fPIC", "-DNAME="+name, noTables, flag))
	}
	result := rig.Collect(t, argv...).Run(t)
	result.Expect(t, 23, "definite 1 1 in lose_in_one", "definite 1 1 in lose_in_two")
	addresses := strings.Fields(result.Stdout)
	require.Equal(t, addresses[0][:len(addresses[0])-3], addresses[1][:len(addresses[1])-3], "the same page")
	for _, leak := range result.Report.Leaks {
		require.Len(t, leak.Stack, 4)
		require.Equal(t, []string{"run", "main"}, []string{leak.Stack[2].Function, leak.Stack[3].Function})
	}
}

func TestDamagedTableCutsTheStack(t *testing.T) {
	for _, c := range []struct {
		name, flag, section string
		offset              uint64
		stack               string
	}{
		{"the index's header", "-g", ".eh_frame_hdr", 0, "malloc inner ..."},
		{"the index's count", "-g", ".eh_frame_hdr", 8, "malloc inner ..."},
		{"a length in debug_frame", noTables, ".debug_frame", 0, "malloc inner bare ..."},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			program := rig.Compile(t, "tracking/mixed_frames.c", c.flag)
			overwrite(t, program, c.section, c.offset, 0x0fffffff)
			require.Equal(t, c.stack, onlyStack(t, rig.Collect(t, program).Run(t)))
		})
	}
}

func TestRandomDamageToTheTablesHarmsNoProgram(t *testing.T) {
	t.Parallel()
	const children = 300
	// Large pages leave holes between the segments, into which a damaged pointer can lead.
	program := rig.Compile(t, "tracking/scribbled_tables.c", "-Wl,-z,max-page-size=0x10000")
	result := rig.Collect(t, "--show", "all", "--max-entries", "all", program, strconv.Itoa(children)).Run(t)
	require.Equal(t, "ok\n", result.Stdout, result.Stderr)
	require.Empty(t, result.Report.Errors)
	var blocks, cut uint64
	for _, leak := range result.Report.Leaks {
		if rig.OwnFunction(leak.Stack) != "lose" {
			continue
		}
		require.Equal(t, model.Definite, leak.Kind)
		blocks += leak.Blocks
		if leak.StackCut {
			cut += leak.Blocks
		}
	}
	require.EqualValues(t, children, blocks)
	require.Greater(t, cut, blocks/10)
}
