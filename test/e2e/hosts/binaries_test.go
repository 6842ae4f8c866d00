package hosts

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

func plugin(t *testing.T, name, bytes string) string {
	return rig.Compile(t, "hosts/plugin.c", "-shared", "-fPIC", "-DNAME="+name, "-DBYTES="+bytes)
}

func TestPluginAtTheAddressesOfAnUnloadedOne(t *testing.T) {
	host, first, second := rig.Compile(t, "hosts/plugin_host.c", "-ldl"), plugin(t, "lose_in_one", "1"), plugin(t, "lose_in_two", "20")
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		result := way(t, host, first, second, first).Run(t)
		result.Expect(t, 23, "definite 2 2 in lose_in_one", "definite 20 1 in lose_in_two")
		addresses := strings.Fields(result.Stdout)
		require.Equal(t, addresses[0], addresses[1])
	})
}

// expectNamed accepts a block with no name, since a file may be gone before the collector has opened it.
func expectNamed(t *testing.T, result rig.Result, leaks ...string) {
	t.Helper()
	found := result.Leaks(t)
	require.Len(t, found, len(leaks))
	for i, leak := range leaks {
		require.Contains(t, []string{leak, leak[:strings.LastIndexByte(leak, ' ')+1]}, found[i])
	}
}

func TestFilesThatChangeDuringTheRun(t *testing.T) {
	changes := map[string]func(path, rebuilt string) error{
		"deleted": func(path, _ string) error { return os.Remove(path) },
		"rebuilt": func(path, rebuilt string) error { return os.Rename(rebuilt, path) },
	}
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig.EachWay(t, func(t *testing.T, way stage.Way) {
				host, library := rig.Compile(t, "hosts/plugin_host.c", "-ldl"), plugin(t, "lose_in_one", "1")
				running := way(t, host, library, "wait", "lose").Start(t)
				pid := stage.AwaitPID(t, running, "ready")
				require.NoError(t, change(host, rig.Compile(t, "hosts/plugin_host.c", "-ldl", "-DNAME=lose_in_next")))
				require.NoError(t, change(library, plugin(t, "lose_in_two", "1")))
				stage.Resume(t, pid)
				running.Wait(t).Expect(t, 23, "definite 1 1 in lose_in_one", "definite 500 1 in lose_in_host")
			})
		})
	}
}

func TestPluginThatItsHostRemovesAtOnce(t *testing.T) {
	host := rig.Compile(t, "hosts/plugin_host.c", "-ldl")
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		expectNamed(t, way(t, host, plugin(t, "lose_in_one", "1"), "remove").Run(t), "definite 1 1 in lose_in_one")
	})
}

func TestPluginOverwrittenInPlace(t *testing.T) {
	host := rig.Compile(t, "hosts/plugin_host.c", "-ldl")
	rebuilt, err := os.ReadFile(plugin(t, "lose_in_two", "20"))
	require.NoError(t, err)
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		library := plugin(t, "lose_in_one", "1")
		running := way(t, host, library, "wait", library).Start(t)
		pid := stage.AwaitPID(t, running, "ready")
		require.NoError(t, os.WriteFile(library, rebuilt, 0o755))
		stage.Resume(t, pid)
		result := running.Wait(t)
		expectNamed(t, result, "definite 1 1 in lose_in_one", "definite 20 1 in lose_in_two")
		require.Contains(t, result.Leaks(t), "definite 20 1 in lose_in_two")
	})
}
