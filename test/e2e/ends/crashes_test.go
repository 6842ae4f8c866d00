package ends

import (
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func compileCrashes(t *testing.T) string {
	return rig.Compile(t, "ends/crashes.c", "-w", "-U_FORTIFY_SOURCE", "-fstack-protector-strong")
}

func TestACrashIsOneFindingAndTheProcessEndsAsItWould(t *testing.T) {
	const segv, abrt = syscall.SIGSEGV, syscall.SIGABRT
	program := compileCrashes(t)
	for _, c := range []struct {
		scenario         string
		signal           syscall.Signal
		function, access string
		// The process dies of death, or else exits with status.
		death  syscall.Signal
		status int
	}{
		{"null", segv, "store", "write", segv, 0},
		{"wild", segv, "store", "write", segv, 0},
		{"call", segv, "main", "read", segv, 0},
		{"raise", segv, "main", "", segv, 0},
		{"bus", syscall.SIGBUS, "store", "write", syscall.SIGBUS, 0},
		{"divide", syscall.SIGFPE, "main", "", syscall.SIGFPE, 0},
		{"illegal", syscall.SIGILL, "main", "", syscall.SIGILL, 0},
		{"trap", syscall.SIGTRAP, "main", "", syscall.SIGTRAP, 0},
		{"blocked", syscall.SIGFPE, "", "", syscall.SIGFPE, 0},
		{"overflow", segv, "recurse", "write", segv, 0},
		{"overflow-thread", segv, "recurse", "write", segv, 0},
		{"smash", abrt, "smash", "", abrt, 0},
		{"fortify", abrt, "main", "", abrt, 0},
		{"corrupt", abrt, "corrupt_heap", "", abrt, 0},
		{"corrupt raises-again", abrt, "corrupt_heap", "", abrt, 0},
		{"corrupt exits", abrt, "corrupt_heap", "", 0, int(abrt)},
		{"null exits", segv, "store", "write", 0, int(segv)},
		{"null jumps", segv, "store", "write", 0, 3},
		{"null aborts", segv, "store", "write", abrt, 0},
		{"null raises-again", segv, "store", "write", segv, 0},
		{"null steps-down", segv, "store", "write", segv, 0},
		{"wild exits", segv, "store", "write", 0, int(segv)},
		{"wild aborts", segv, "store", "write", abrt, 0},
		{"wild raises-again", segv, "store", "write", segv, 0},
		{"divide exits", syscall.SIGFPE, "main", "", 0, int(syscall.SIGFPE)},
	} {
		t.Run(c.scenario, func(t *testing.T) {
			result := failing(t, "1", program, c.scenario)
			require.Equal(t, c.death, result.Signal, result.Stderr)
			if c.death == 0 {
				require.Equal(t, c.status, result.Status)
			}
			crash := only(t, result.Report, model.Crash)
			require.Equal(t, []any{int(c.signal), c.function, c.access, uint64(1), true},
				[]any{crash.Signal, rig.OwnFunction(crash.Stack), crash.Access, crash.Count, crash.Gating})
			require.NotNil(t, crash.Injected)
		})
	}
}

func TestACrashIsTheSameWithGuards(t *testing.T) {
	crash := only(t, failing(t, "1", compileCrashes(t), "null", "--strict").Report, model.Crash)
	require.Equal(t, []any{model.Address(8), 1}, []any{crash.Address, crash.Thread})
}

func TestTheCrashOfAForkIsItsOwn(t *testing.T) {
	run := failing(t, "1", compileCrashes(t), "fork").Report
	require.NotNil(t, run.ProcessesByID()[only(t, run, model.Crash).Process].Parent)
}

func TestABadFreeExplainsTheAbortThatFollows(t *testing.T) {
	result := failing(t, "1", compileCrashes(t), "double-free")
	require.Equal(t, syscall.SIGABRT, result.Signal)
	only(t, result.Report, model.DoubleFree)
}

func TestFaultsThatAreARuntimesWorkAreNoCrashes(t *testing.T) {
	program := compileCrashes(t)
	for _, scenario := range []string{"probes jumps", "barrier", "repair"} {
		result := failing(t, "1", program, scenario)
		result.Expect(t, 0)
		require.Empty(t, result.Report.Defects, scenario)
	}
	require.Empty(t, sweep(t, "--", program, "probes", "jumps").Defects)
}

func TestAnyFaultThatCmockaCatchesIsACrash(t *testing.T) {
	testenv.File(t, "libcmocka-dev", "/usr/include/cmocka.h")
	crash := only(t, sweep(t, "--", rig.Compile(t, "ends/cmocka.c", "-lcmocka")), model.Crash)
	require.Equal(t, []string{"writes_far", "writes_far"}, []string{crash.Test, rig.OwnFunction(crash.Stack)})
}

func TestAProgramSeesItsSignalsAsItDoesNatively(t *testing.T) {
	program := rig.Compile(t, "guards/signals.c", "-lrt")
	_, main, _ := strings.Cut(rig.ReadFile(t, rig.Repository("test", "c", "guards", "signals.c")), "int main(")
	cases := regexp.MustCompile(`CASE\((\w+)\)`).FindAllStringSubmatch(main, -1)
	require.NotEmpty(t, cases)
	const never = "999999"
	for _, match := range cases {
		native, result := rig.Command{Argv: []string{program, match[1]}}.Run(t), failing(t, never, program, match[1])
		assert.Equal(t, []any{native.Stdout, native.Signal}, []any{result.Stdout, result.Signal}, match[1])
	}
}
