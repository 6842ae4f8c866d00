package libc

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

const lostBesideGuards = "definite 72 1 in lose"

func compileGuards(t *testing.T) string {
	const unsupported = 77
	program := rig.Compile(t, "libc/guards.c")
	if (rig.Command{Argv: []string{program}}).Run(t).Status == unsupported {
		testenv.Missing(t, "a kernel with MADV_GUARD_INSTALL, which came with Linux 6.13")
	}
	return program
}

// The collector reads an undumpable fork of an ordinary user through the program itself, and has no pagemap for it.
func TestGuardRegionsAreSkipped(t *testing.T) {
	program := compileGuards(t)
	for _, words := range []string{"plain", "fork", "undumpable", "undumpable fork"} {
		argv := append([]string{program}, strings.Fields(words)...)
		t.Run(words, func(t *testing.T) {
			rig.EachWay(t, func(t *testing.T, way stage.Way) {
				result := way(t, argv...).With("MEMTRACK_INVENTORY=1").Unprivileged().Run(t)
				result.Expect(t, 23, lostBesideGuards)
				require.Empty(t, result.Report.Warnings)
				inventory := result.Report.Processes[len(result.Report.Processes)-1].Inventory
				require.Equal(t, new(int64(0)), inventory.UnaccountedBytes, result.Stderr)
			})
			t.Run("sampled", func(t *testing.T) {
				command := rig.Collect(t, argv...).With("MEMTRACK_SAMPLE=2", "MEMTRACK_SEED=1").Unprivileged()
				isUnfreed := func(line string) bool { return strings.HasPrefix(line, "unfreed") }
				require.Equal(t, []string{lostBesideGuards}, slices.DeleteFunc(command.Succeed(t).Leaks(t), isUnfreed))
			})
		})
	}
	t.Run("without process_vm_readv", func(t *testing.T) {
		command := stage.Within(rig.Collect(t, program), stage.Denying(t, "process_vm_readv")...)
		command.Run(t).Expect(t, 23, lostBesideGuards)
	})
}

func TestLiveCommandsSkipGuardRegions(t *testing.T) {
	running := rig.Collect(t, compileGuards(t), "fork", "wait").NeedsPtrace(t).Start(t)
	pid := stage.AwaitPID(t, running, "guarded")
	path := rig.Directory(t) + "/snapshot.json"
	snapshot := ask("snapshot", pid, "--report", "json="+path)
	snapshot.Report = path
	snapshot.Run(t).Expect(t, 23, lostBesideGuards)
	require.Contains(t, ask("why", pid).Succeed(t).Stdout, "blocks")
	require.Regexp(t, `unaccounted +0 B`, ask("inventory", pid).Succeed(t).Stdout)
	stage.Resume(t, pid)
	running.Wait(t).Expect(t, 23, lostBesideGuards)
}
