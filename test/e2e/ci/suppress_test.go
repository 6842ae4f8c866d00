package ci

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

// entriesIn saves the suppressions that a tool has printed, as a user would paste them.
func entriesIn(t *testing.T, output string, count int) string {
	t.Helper()
	entries := regexp.MustCompile(`(?ms)^ *\{$.*?^ *\}\n`).FindAllString(output, -1)
	require.Len(t, entries, count, output)
	return write(t, rig.Directory(t), "pasted.supp", strings.Join(entries, ""))
}

func TestGeneratedSuppressions(t *testing.T) {
	const leaks = 5
	full := []string{"--leak-check=full", "--error-exitcode=23"}
	tools := map[string]func(t *testing.T, generate bool, arguments ...string) rig.Command{
		"collect": func(t *testing.T, generate bool, arguments ...string) rig.Command {
			return rig.Collect(t, append([]string{"--gen-suppressions=" + strconv.FormatBool(generate)}, arguments...)...)
		},
	}
	for _, name := range []string{"valgrind", "memtrack-valgrind"} {
		tools[name] = func(t *testing.T, generate bool, arguments ...string) rig.Command {
			path := rig.Product(name)
			if name == "valgrind" {
				path = testenv.Program(t, name)
			}
			command := in(rig.Directory(t), append([]string{path}, full...)...)
			if generate {
				command.Argv = append(command.Argv, "--gen-suppressions=all")
			}
			command.Argv = append(command.Argv, arguments...)
			return command
		}
	}
	program := compile(t, "names.cc")
	for writer, generating := range tools {
		t.Run("by "+writer, func(t *testing.T) {
			t.Parallel()
			rules := entriesIn(t, requireStatus(t, 23, generating(t, true, program).Run(t)).Stderr, leaks)
			for reader, reading := range tools {
				t.Run("for "+reader, func(t *testing.T) { requireStatus(t, 0, reading(t, false, "--suppressions="+rules, program).Run(t)) })
			}
			requireStatus(t, 23, rig.Collect(t, "--suppressions", rules, compile(t, "lsan.c"), "plain").Run(t))
		})
	}
}

func TestLSanFileMeansWhatItDoesToLSan(t *testing.T) {
	program := compile(t, "names.cc")
	for pattern, status := range map[string]int{"^shop::load(int)$": 0, "names.cc": 0, "shop::*ad": 0, "^shop::load$": 23, "_ZN4shop": 23} {
		t.Run(pattern, func(t *testing.T) {
			rules := write(t, rig.Directory(t), "lsan.supp", "# Known.\r\nleak:"+pattern+"\r\n")
			rig.EachWay(t, func(t *testing.T, way way) {
				requireStatus(t, status, way(t, program).With("MEMTRACK_SUPPRESSIONS="+rules).Run(t))
			})
		})
	}
}

func TestWhatASuppressedBlockHolds(t *testing.T) {
	program, dir := compile(t, "holders.c"), rig.Directory(t)
	gating := func(result rig.Result) (leaks []string) {
		for _, leak := range result.Report.Leaks {
			if leak.Gating {
				leaks = append(leaks, fmt.Sprint(leak.Kind, " ", leak.Bytes))
			}
		}
		return leaks
	}
	for grammar, entry := range map[string]string{"lsan": "leak:%s\n", "valgrind": "{\nknown\nMemcheck:Leak\nfun:calloc\nfun:%s\n}\n"} {
		t.Run(grammar, func(t *testing.T) {
			parent := "MEMTRACK_SUPPRESSIONS=" + write(t, dir, "parent", fmt.Sprintf(entry, "vendor_parent"))
			child := "MEMTRACK_SUPPRESSIONS=" + write(t, dir, "child", fmt.Sprintf(entry, "make_child"))
			rig.EachWay(t, func(t *testing.T, way way) {
				require.Empty(t, gating(requireStatus(t, 0, way(t, program).With(parent).Run(t))))
				require.Equal(t, []string{"definite 200", "indirect 1"}, gating(way(t, program, "both").With(parent).Run(t)))
				require.Equal(t, []string{"definite 100"}, gating(way(t, program).With(child).Run(t)))
			})
		})
	}
}

func TestUnusedSuppressions(t *testing.T) {
	rules := write(t, rig.Directory(t), "rules", "leak:^lose$\n\nleak:long_gone\n")
	program := compile(t, "lsan.c")
	rig.EachWay(t, func(t *testing.T, way way) {
		result := requireStatus(t, 0, way(t, program, "plain").With("MEMTRACK_SUPPRESSIONS="+rules, "MEMTRACK_UNUSED_SUPPRESSIONS=1").Run(t))
		require.Equal(t, []model.SuppressionRef{{Name: "leak:long_gone", File: rules, Line: 3}}, result.Report.UnusedSuppressions)
		require.Contains(t, result.Stderr, "long_gone")
	})
}

func TestMalformedSuppressionsStopTheRun(t *testing.T) {
	rules := write(t, rig.Directory(t), "rules", "{\nname\nMemcheck:Leak\nfunction:main\n}\n")
	program := compile(t, "kinds.c")
	for name, tc := range map[string]struct {
		command rig.Command
		status  int
	}{
		"collect run":       {rig.Collect(t, "--suppressions", rules, program), 125},
		"memtrack-valgrind": {standIn(t, "--suppressions="+rules, program), 1},
	} {
		t.Run(name, func(t *testing.T) {
			result := requireStatus(t, tc.status, tc.command.Run(t))
			require.Empty(t, result.Stdout)
			require.Contains(t, result.Stderr, rules+`:4: "function:main" is not a frame`)
		})
	}
	require.Contains(t, rig.Alone(t, program).With("MEMTRACK_SUPPRESSIONS="+rules).Run(t).Stderr, rules+":4: ")
}

func TestParallelRunsWriteOneBaseline(t *testing.T) {
	const sites = 8
	program := compile(t, "sites.c")
	rig.EachWay(t, func(t *testing.T, way way) {
		baseline := filepath.Join(rig.Directory(t), "leaks.baseline")
		var writers []*rig.Process
		for site := range sites - 1 {
			writers = append(writers, way(t, program, strconv.Itoa(site)).With("MEMTRACK_WRITE_BASELINE="+baseline).Start(t))
		}
		for _, writer := range writers {
			requireStatus(t, 0, writer.Wait(t))
		}
		require.Equal(t, sites-1, strings.Count(rig.ReadFile(t, baseline), "\nleak "))
		for site := range sites {
			requireStatus(t, 23*(site/(sites-1)), way(t, program, strconv.Itoa(site)).With("MEMTRACK_BASELINE="+baseline).Run(t))
		}
	})
}
