package api

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/test/e2e/rig"
)

func TestABudgetFailsOneAboveItsLimitAndNamesTheSites(t *testing.T) {
	program := compile(t, "api/budget.c")
	rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) {
		way(t, program).With("MEMTRACK_MAX_PEAK=10000", "MEMTRACK_MAX_ALLOCATIONS=1009").Run(t).Expect(t, 0)
		result := way(t, program).With("MEMTRACK_MAX_PEAK=9999", "MEMTRACK_MAX_ALLOCATIONS=1008").Run(t)
		result.Expect(t, 23)
		var got []string
		for _, overrun := range result.Report.Overruns {
			for _, site := range overrun.Sites {
				got = append(got, fmt.Sprint(overrun.Budget, " ", overrun.Actual, " ", culprit(site.Stack).Function, " ", site.Bytes, site.Blocks))
			}
		}
		require.Equal(t, []string{
			"peak 10000 build_index 7000 7", "peak 10000 read_input 3000 1",
			"allocations 1009 chatter 16000 1000", "allocations 1009 build_index 7000 7", "allocations 1009 read_input 12000 2",
		}, got)
		require.Contains(t, result.Stderr, "FAIL  2 budgets exceeded")
		require.Contains(t, result.Stderr, "70%  7,000 B in 7 blocks")
	})
}

func TestABudgetIsForTheUsersProcessesAlone(t *testing.T) {
	program := compile(t, "api/budget.c")
	script := `big=$(head -c 100000 /dev/zero | tr '\0' x); "$0"; true`
	rig.Collect(t, "--max-peak", "10000", "sh", "-c", script, program).Run(t).Expect(t, 0)
	result := rig.Collect(t, "--max-peak", "9999", "--report", "junit", "sh", "-c", script, program).Run(t)
	result.Expect(t, 23)
	require.Len(t, result.Report.Overruns, 1)
	require.Contains(t, result.Stdout, "the most is allocated in build_index")
	require.Equal(t, 125, rig.Collect(t, "--max-peak", "1", "--fail-on", "none", "sh", "-c", script, "/bin/true").Run(t).Status)
}

func TestValgrindsXMLIsNotCleanWhenOnlyABudgetFails(t *testing.T) {
	program := compile(t, "api/budget.c")
	for limit, errors := range map[string]int{"10000": 0, "9999": 1} {
		result := rig.Collect(t, "--max-peak", limit, "--report", "valgrind-xml", program).Run(t)
		result.Expect(t, 23*errors)
		require.Equal(t, errors, strings.Count(result.Stdout, "<kind>ClientCheck</kind>"), result.Stdout)
	}
}

func TestASiteHasTheFingerprintOfItsLeak(t *testing.T) {
	result := rig.Collect(t, "--max-allocations", "0", example(t, "address_book.c")).Run(t)
	var fingerprints []string
	for _, site := range result.Report.Overruns[0].Sites {
		fingerprints = append(fingerprints, site.Fingerprint)
	}
	require.Contains(t, fingerprints, result.Report.Leaks[0].Fingerprint)
}
