package ci

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

type way = func(testing.TB, ...string) rig.Command

func TestLSanInterface(t *testing.T) {
	program := compile(t, "lsan.c")
	const oneByte = "definite 1 1 in lose"
	for scenario, tc := range map[string]struct {
		// stdout has a digit for each recoverable check, and the status of each child that prints one.
		stdout string
		leaks  []string
	}{
		"plain":                       {leaks: []string{oneByte}},
		"disable_nested":              {leaks: []string{"definite 4 1 in lose"}},
		"disable_per_thread":          {leaks: []string{"definite 9 2 in lose"}},
		"disabled_block_holds":        {},
		"disable_in_fork":             {leaks: []string{"definite 2 1 in lose"}},
		"enable_unmatched":            {leaks: []string{oneByte}},
		"ignore_interior":             {leaks: []string{oneByte}},
		"ignore_others":               {leaks: []string{"definite 24 1 in lose"}},
		"ignore_from_thread":          {},
		"root_region":                 {"1001", []string{"definite 48 1 in region_holding"}},
		"root_region_half_unreadable": {},
		"recoverable":                 {"011", []string{"definite 56 1 in keep", "definite 2 1 in lose"}},
		"recoverable_with_threads":    {"001", []string{oneByte}},
		"recoverable_at_once":         {stdout: strings.Repeat("0", 15)},
		"recoverable_in_fork":         {"0100", []string{oneByte}},
		"final_with_leak":             {leaks: []string{oneByte}},
		"final_clean":                 {stdout: "went on"},
		"final_with_threads":          {leaks: []string{oneByte}},
		"final_in_fork":               {"23", []string{oneByte}},
		"final_then_fork":             {},
		"final_then_recoverable":      {stdout: "1"},
	} {
		t.Run(scenario, func(t *testing.T) {
			rig.EachWay(t, func(t *testing.T, way way) {
				result := way(t, program, scenario).Run(t)
				require.Equal(t, tc.stdout, result.Stdout, result.Stderr)
				result.Expect(t, 23*min(1, len(tc.leaks)), tc.leaks...)
			})
		})
	}
}

func TestRecoverableCheckReportsEachTime(t *testing.T) {
	program := compile(t, "lsan.c")
	rig.EachWay(t, func(t *testing.T, way way) {
		stderr := way(t, program, "recoverable").Run(t).Stderr
		require.Equal(t, 3, strings.Count(stderr, "56 B in 1 block, definitely lost"), "two checks and the exit\n%s", stderr)
	})
}

func TestLSanChecksHonourSuppressions(t *testing.T) {
	rules := write(t, rig.Directory(t), "rules", "leak:^lose$\n")
	program := compile(t, "lsan.c")
	rig.EachWay(t, func(t *testing.T, way way) {
		result := requireStatus(t, 0, way(t, program, "final_with_leak").With("MEMTRACK_SUPPRESSIONS="+rules).Run(t))
		require.Equal(t, "went on", result.Stdout)
	})
}

func TestLSanHooks(t *testing.T) {
	library := compile(t, "hooks.c", "-shared", "-fPIC")
	for place, program := range map[string]string{
		"executable":          compile(t, "lsan.c", rig.Repository("test/c/ci/hooks.c")),
		"library":             compile(t, "lsan.c", "-Wl,--no-as-needed", library),
		"stripped, -rdynamic": compile(t, "lsan.c", rig.Repository("test/c/ci/hooks.c"), "-rdynamic", "-s"),
	} {
		t.Run(place, func(t *testing.T) {
			rig.EachWay(t, func(t *testing.T, way way) {
				requireStatus(t, 23, way(t, program, "plain").Run(t))
				requireStatus(t, 23, way(t, program, "plain").With("RULES=leak:elsewhere").Run(t))

				for scenario, stdout := range map[string]string{"recoverable": "000", "final_with_leak": "went on", "recoverable_in_fork": "0000"} {
					for _, variable := range []string{"TURNED_OFF=1", "RULES=# why\nleak:elsewhere\nleak:/lsan$"} {
						result := requireStatus(t, 0, way(t, program, scenario).With(variable).Run(t))
						require.Equal(t, stdout, result.Stdout, "%s with %s", scenario, variable)
					}
				}

				result := requireStatus(t, 0, way(t, program, "plain").With("RULES=nonsense\nleak:/lsan$").Run(t))
				require.Equal(t, "leak:/lsan$", result.Report.Leaks[0].SuppressedBy)
				require.Contains(t, result.Stderr, "__lsan_default_suppressions:1")
			})
		})
	}
}

func TestGLib(t *testing.T) {
	rules := testenv.File(t, "libglib2.0-dev", "/usr/share/glib-2.0/valgrind/glib.supp")
	flags, err := exec.Command(testenv.Program(t, "pkg-config"), "--cflags", "--libs", "gobject-2.0").Output()
	require.NoError(t, err)
	program := compile(t, "glib.c", strings.Fields(string(flags))...)
	rig.EachWay(t, func(t *testing.T, way way) {
		requireStatus(t, 0, way(t, program).Run(t))

		variables := []string{"MEMTRACK_SUPPRESSIONS=" + rules, "MEMTRACK_SHOW=all", "G_SLICE=always-malloc"}
		result := requireStatus(t, 23, way(t, program, "leak").With(variables...).Run(t))
		var gating []model.Leak
		suppressed := 0
		for _, leak := range result.Report.Leaks {
			if leak.Gating {
				gating = append(gating, leak)
			} else if leak.SuppressedBy != "" {
				suppressed++
			}
		}
		require.Len(t, gating, 1, result.Stderr)
		require.EqualValues(t, len("1 lost")+1, gating[0].Bytes)
		require.NotZero(t, suppressed)
	})
	t.Run("memtrack-valgrind", func(t *testing.T) {
		run := func(arguments ...string) rig.Result {
			return strict(t, append([]string{"--suppressions=" + rules}, arguments...)...).With("G_SLICE=always-malloc").Run(t)
		}
		requireStatus(t, 0, run(program))
		require.Contains(t, requireStatus(t, 9, run(program, "leak")).Stderr, "ERROR SUMMARY: 1 errors")
	})
}
