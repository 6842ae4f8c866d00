package hosts

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

var tenantLeaks = []string{"definite 100 1 in lose_in_parent", "definite 200 1 in lose_in_child"}

func checkTenant(t *testing.T, command rig.Command) {
	t.Helper()
	result := command.Run(t)
	result.Expect(t, 23, tenantLeaks...)
	require.Equal(t, "ok\n", result.Stdout)
	require.Empty(t, result.Report.Errors)
	require.Empty(t, result.Report.Warnings)
}

// eachUser runs a test under `collect run` and with the library alone, as this user and as one with no privileges.
func eachUser(t *testing.T, test func(t *testing.T, way stage.Way)) {
	t.Parallel()
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		test(t, way)
		if os.Geteuid() == 0 {
			t.Run("not root", func(t *testing.T) {
				test(t, func(t testing.TB, argv ...string) rig.Command { return way(t, argv...).Unprivileged() })
			})
		}
	})
}

func TestDeniedSystemCalls(t *testing.T) {
	tenant := rig.Compile(t, "hosts/tenant.c")
	for _, calls := range []string{"nothing", "ptrace,process_vm_readv", "pidfd_open", "memfd_create"} {
		t.Run(calls, func(t *testing.T) {
			denying := stage.Denying(t, calls)
			eachUser(t, func(t *testing.T, way stage.Way) { checkTenant(t, stage.Within(way(t, tenant), denying...)) })
		})
	}
}

func TestProgramThatConfinesItself(t *testing.T) {
	tenant := rig.Compile(t, "hosts/tenant.c")
	for _, steps := range []string{
		"undumpable", "no files", "no writes", "little memory",
		"user", "user,chroot", "user,pid", "user,mount", "user,net", "user,pid,mount,net,chroot",
	} {
		t.Run(steps, func(t *testing.T) {
			if strings.HasPrefix(steps, "user") {
				stage.Unshare(t, "--mount", "--net", "--pid", "--fork")
			}
			eachUser(t, func(t *testing.T, way stage.Way) {
				checkTenant(t, way(t, append([]string{tenant}, strings.Split(steps, ",")...)...))
			})
		})
	}
}

// This needs root. For other users, the undumpable program of the test above covers the same code.
func TestSetuid(t *testing.T) {
	testenv.Root(t)
	tenant := rig.Compile(t, "hosts/tenant.c")
	// As in a container, root may not read another user's processes.
	limited := []string{testenv.Program(t, "setpriv"), "--bounding-set=-sys_ptrace"}
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		checkTenant(t, way(t, tenant, "setuid"))
		checkTenant(t, way(t, tenant, "chroot", "setuid"))
		checkTenant(t, stage.Within(way(t, tenant, "setuid"), limited...))
		checkTenant(t, way(t, limited[0], "--reuid=65534", "--regid=65534", "--clear-groups", tenant))
	})
}

// A child that the collector may not read, and that has no /proc of its own, cannot show its mappings to anybody.
func TestChildThatNobodyCanSeeIsNotClean(t *testing.T) {
	stage.Unshare(t)
	result := rig.Collect(t, rig.Compile(t, "hosts/tenant.c"), "user", "undumpable", "chroot").Unprivileged().Run(t)
	require.Equal(t, "ok\n", result.Stdout)
	require.Contains(t, result.Leaks(t), tenantLeaks[0])
	require.Len(t, result.Report.Errors, 1)
	require.Contains(t, result.Report.Errors[0], "memory map")
}

func TestNamespaces(t *testing.T) {
	tenant := rig.Compile(t, "hosts/tenant.c")
	for _, flags := range []string{
		"--user", "--net", "--mount", "--ipc", "--pid --fork", "--pid --fork --mount-proc", "--pid --fork --mount-proc --net --ipc",
	} {
		t.Run(flags, func(t *testing.T) {
			unshare := stage.Unshare(t, strings.Fields(flags)...)
			eachUser(t, func(t *testing.T, way stage.Way) {
				t.Run("inside the run", func(t *testing.T) { checkTenant(t, way(t, append(slices.Clone(unshare), tenant)...)) })
				t.Run("around the run", func(t *testing.T) { checkTenant(t, stage.Within(way(t, tenant), unshare...)) })
			})
		})
	}
}

func TestProgramStartedWhereLittleIsLeft(t *testing.T) {
	tenant := rig.Compile(t, "hosts/tenant.c")
	for name, line := range map[string]string{
		"no socket file": `mount --bind /dev/null "${MEMTRACK_RUN#*:}"`,
		"no /proc":       `mount -t tmpfs none /proc`,
		"another root":   `mkdir jail && mount --rbind / jail && PATH=$PATH:/usr/sbin && set -- chroot jail "$@"`,
	} {
		t.Run(name, func(t *testing.T) {
			argv := slices.Concat(stage.Unshare(t, "--mount"), stage.After(line), []string{tenant})
			eachUser(t, func(t *testing.T, way stage.Way) { checkTenant(t, way(t, argv...)) })
		})
	}
}

func TestDebugger(t *testing.T) {
	t.Parallel()
	tenant := rig.Compile(t, "hosts/tenant.c")
	gdb := []string{testenv.Program(t, "gdb"), "-nx", "-batch", "-iex", "set debuginfod enabled off"}
	session := []string{"-ex", "break lose_in_parent", "-ex", "run", "-ex", "continue", "--args", tenant}
	for _, threads := range []string{"single", "several"} {
		t.Run(threads, func(t *testing.T) {
			check := func(command rig.Command, status int, ending string) {
				result := command.Run(t)
				result.Expect(t, status, tenantLeaks...)
				require.Contains(t, result.Stdout, "Breakpoint 1, ")
				require.Contains(t, result.Stdout, ending)
				require.NotContains(t, result.Stdout, "received signal")
			}
			check(rig.Collect(t, slices.Concat(gdb, session, []string{threads})...), 23, "exited normally")
			alone := rig.Alone(t)
			alone.Argv, alone.Env = slices.Concat(gdb, []string{"-ex", "set exec-wrapper env " + strings.Join(alone.Env, " ")}, session, []string{threads}), nil
			check(alone, 0, "exited with code 027")
		})
	}
}

func TestLimits(t *testing.T) {
	tenant := rig.Compile(t, "hosts/tenant.c")
	for _, limit := range []string{"-v 20000", "-n 4", "-n 5", "-n 8", "-f 0"} {
		t.Run("inside the run/"+limit, func(t *testing.T) {
			eachUser(t, func(t *testing.T, way stage.Way) {
				checkTenant(t, way(t, append(stage.After("ulimit "+limit), tenant)...))
			})
		})
	}
	// These hard limits are the lowest under which a collector starts.
	for _, limit := range []string{"-S -v 100000", "-S -n 5", "-S -f 0", "-v 1572864", "-d 262144", "-n 64", "-f 100"} {
		t.Run("around the run/"+limit, func(t *testing.T) {
			eachUser(t, func(t *testing.T, way stage.Way) {
				checkTenant(t, stage.Within(way(t, tenant), stage.After("ulimit "+limit)...))
				shown := "ulimit " + limit[:strings.LastIndexByte(limit, ' ')]
				result := stage.Within(way(t, "sh", "-c", shown), stage.After("ulimit "+limit)...).Run(t)
				require.True(t, strings.HasSuffix(limit+"\n", " "+result.Stdout), "the program's limit is %s", result.Stdout)
			})
		})
	}
}

func TestLimitsTooTightForACollector(t *testing.T) {
	leaf := rig.Compile(t, "trees/leaf.c")
	for _, limit := range []string{"-v 100000", "-d 100000", "-n 8"} {
		t.Run(limit, func(t *testing.T) {
			run := func(way stage.Way, status int, stdout string) {
				result := stage.Within(way(t, leaf), stage.After("ulimit "+limit)...).Run(t)
				require.Regexp(t, `^memtrack: .*ulimit.*collect run.*\n$`, result.Stderr)
				require.Equal(t, rig.Result{Status: status, Stdout: stdout, Stderr: result.Stderr}, result)
			}
			run(rig.Collect, 125, "")
			run(rig.Alone, 125, "leaf\n")
		})
	}
}

func TestProgramWithNoRoomForTheRingsIsNotClean(t *testing.T) {
	// With no free descriptor the program must use a System V segment, which exceeds its address space limit.
	argv := append(stage.After("ulimit -n 4 && ulimit -v 20000"), rig.Compile(t, "trees/leaf.c"))
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		result := way(t, argv...).Run(t)
		require.Equal(t, "leaf\n", result.Stdout)
		require.Equal(t, model.Error, result.Report.Verdict)
		require.Contains(t, result.Stderr, "cannot map")
	})
}

func TestSubreaperGetsNoStrayChild(t *testing.T) {
	checkTenant(t, stage.Within(rig.Alone(t, rig.Compile(t, "hosts/tenant.c")), stage.Denying(t, "orphans")...))
}

func TestCollectorNeverFoundsTheProgramsPIDNamespace(t *testing.T) {
	result := stage.Within(rig.Alone(t, rig.Compile(t, "hosts/tenant.c"), "single"), stage.Unshare(t, "--pid")...).Run(t)
	require.Equal(t, "ok\n", result.Stdout)
	require.Contains(t, result.Stderr, "not checked")
}

func TestManyProcessesUnderTightLimits(t *testing.T) {
	t.Parallel()
	crowd := rig.Compile(t, "hosts/crowd.c")
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		stage.Within(way(t, crowd, "busy"), stage.After("ulimit -v 2097152")...).Run(t).Expect(t, 23, "definite 700 100 in lose")

		for _, how := range []string{"fork", "exec"} {
			result := stage.Within(way(t, crowd, how), stage.After("ulimit -n 64")...).Run(t)
			require.Equal(t, "ok\n", result.Stdout)
			require.NotNil(t, result.Report, result.Stderr)
			var found uint64
			for _, leak := range result.Report.Leaks {
				if leak.Kind != model.Unfreed {
					require.Equal(t, 7*leak.Blocks, leak.Bytes, "a false leak")
					found += leak.Blocks
				}
			}
			require.True(t, found == 100 || len(result.Report.Errors) > 0, "%d leaks and no error\n%s", found, result.Stderr)
		}
	})
}
