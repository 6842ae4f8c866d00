package why_test

import (
	"fmt"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/report/words"
	"memtrack/test/e2e/rig"
)

func TestTheExampleWhileItRuns(t *testing.T) {
	program := buildExample(t)
	rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) {
		s := serve(t, way(t, program, "wait"))
		result := s.why(t)
		require.Equal(t, []any{0, ""}, []any{result.Status, result.Stderr})
		require.Regexp(t, `alone keep alive:\n +5.5 MiB +90,001 blocks  global cache\n`, result.Stdout)
		require.Contains(t, result.Stdout, "held by "+entriesChain+"\n")
		require.Contains(t, result.Stdout, peersCycle)

		run := s.whyJSON(t, "entry_new")
		require.Len(t, run.Leaks, 1)
		require.Equal(t, entriesChain, words.ChainLine(run.Leaks[0].HeldBy))

		entry := wordAfter(s.Stdout.String(), "entry at ")
		address, err := strconv.ParseUint(entry, 0, 64)
		require.NoError(t, err)
		run = s.whyJSON(t, fmt.Sprintf("%#x", address+20))
		require.Len(t, run.Leaks, 1)
		require.Equal(t, "global cache.table -> table_new (held.c:33) .slots[3] -> entry_new (held.c:40) x 2 .next -> entry_new (held.c:40) at "+entry,
			words.ChainLine(run.Leaks[0].HeldBy))

		for subject, want := range map[string]string{
			"entry": `no live block of process ` + s.pid + ` has "entry" in its stack`,
			"0x10":  "0x10 is in no live block of process " + s.pid,
			"0xzz":  "neither a function nor an address",
		} {
			result = s.why(t, subject)
			require.Equal(t, []any{125, ""}, []any{result.Status, result.Stdout})
			require.Contains(t, result.Stderr, want)
		}

		// The questions must leave no trace in the run's own report.
		pid, err := strconv.Atoi(s.pid)
		require.NoError(t, err)
		require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
		require.Empty(t, s.Wait(t).Report.Processes[0].Retainers)
	})
}

func TestEverySortOfRootWhileItRuns(t *testing.T) {
	s := serve(t, rig.Collect(t, rig.Compile(t, "why/roots.c"), "wait"))
	requireRoots(t, s.whyJSON(t), s.Stdout.String())
}

func TestAFunctionMayBeQualifiedOrInlined(t *testing.T) {
	s := serve(t, rig.Collect(t, rig.Compile(t, "why/shop.cc", "-O2"), "wait"))
	for name, sites := range map[string]int{"shop::Ledger::add": 3, "add": 3, "Ledger::open": 2, "shop::Ledger::open(long)": 2} {
		run := s.whyJSON(t, name)
		require.Len(t, run.Leaks, sites, name)
		require.Equal(t, "shop::ledger", leakFrom(t, run, model.Reachable, "open").HeldBy[0].Symbol)
	}
}

func TestBadQuestions(t *testing.T) {
	for want, arguments := range map[string][]string{
		"give a pid":         {},
		"at most one":        {"1", "a", "b"},
		`"app" is not a pid`: {"app"},
		`"0" is not a pid`:   {"0"},
	} {
		result := rig.Subcommand(append([]string{"why"}, arguments...)...).Run(t)
		require.Equal(t, 125, result.Status)
		require.Contains(t, result.Stderr, want)
	}
}
