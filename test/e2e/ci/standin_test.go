package ci

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func standIn(t *testing.T, arguments ...string) rig.Command {
	return in(rig.Directory(t), append([]string{rig.Product("memtrack-valgrind")}, arguments...)...)
}

// strict returns memtrack-valgrind with the options that CI scripts usually give.
func strict(t *testing.T, arguments ...string) rig.Command {
	return standIn(t, append([]string{"--leak-check=full", "--error-exitcode=9"}, arguments...)...)
}

// incidental matches what two tools, or two runs, cannot have in common: the banner, pids, addresses, the allocator's
// library, and the name that each picks among glibc's aliases.
var incidental = regexp.MustCompile(`(?s:\A.*?Command:)|[=-]{2}\d+[=-]{2}|0x[0-9A-F]+|\(in \S+(vgpreload|libmemtrack)\S+\)|\S*strdup.*`)

func TestSideBySideWithValgrind(t *testing.T) {
	valgrind := testenv.Program(t, "valgrind")
	programs := map[string]string{"KINDS": compile(t, "kinds.c"), "NAMES": compile(t, "names.cc")}
	for _, line := range []string{
		"--error-exitcode=9 KINDS",
		"--leak-check=full --error-exitcode=9 KINDS 3",
		"-q --tool=memcheck --leak-check=yes --show-reachable=yes --num-callers=50 KINDS 3",
		"-q --leak-check=full --show-leak-kinds=all --show-reachable=no --show-possibly-lost=no --error-exitcode=265 -- KINDS",
		"-q --memcheck:leak-check=full --drd:anything=1 --show-leak-kinds=none --error-exitcode=9 KINDS",
		"-q --leak-check=full --errors-for-leak-kinds=none --error-exitcode=9 --error-markers=BEGIN,END --fullpath-after=test/ KINDS",
		"-q --leak-check=full --leak-resolution=low --num-callers=2 --fullpath-after= KINDS",
		"-q --leak-check=full --show-reachable=yes --num-callers=1 NAMES",
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			arguments := strings.Fields(line)
			for i, word := range arguments {
				if path, ok := programs[word]; ok {
					arguments[i] = path
				}
			}
			want := in(rig.Directory(t), append([]string{valgrind}, arguments...)...).Run(t)
			got := requireStatus(t, want.Status, standIn(t, arguments...).Run(t))
			require.Equal(t, want.Stdout, got.Stdout)
			// Valgrind's versions differ in their names for the aligned allocators.
			same := func(log string) string {
				return incidental.ReplaceAllString(strings.ReplaceAll(log, "aligned_alloc", "memalign"), "")
			}
			require.Equal(t, same(want.Stderr), same(got.Stderr))
		})
	}
}

func TestStandInStatus(t *testing.T) {
	program := compile(t, "kinds.c")
	for argument, status := range map[string]int{"0": 9, "3": 9, "77": 77, "99": 99, "fork": 9} {
		require.Contains(t, requireStatus(t, status, strict(t, program, argument).Run(t)).Stderr, "definitely lost in loss record")
	}
	requireStatus(t, 3, standIn(t, "--leak-check=full", program, "3").Run(t))
	requireStatus(t, 127, strict(t, "./missing").Run(t))
	requireStatus(t, 126, strict(t, rig.Repository("LICENSE")).Run(t))
	require.Equal(t, "went on", requireStatus(t, 0, standIn(t, compile(t, "lsan.c"), "final_with_leak").Run(t)).Stdout)
}

func TestStandInHidesWhatTheRuntimesKeep(t *testing.T) {
	program := compile(t, "names.cc")
	for flag, frame := range map[string]string{"--run-libc-freeres=no": "doallocate", "--run-cxx-freeres=no": "libstdc++"} {
		require.Contains(t, strict(t, "-q", "--show-leak-kinds=reachable", flag, program).Run(t).Stderr, frame)
	}
	require.Empty(t, strict(t, "-q", "--show-leak-kinds=reachable", program).Run(t).Stderr)
}

func TestStandInNames(t *testing.T) {
	program := compile(t, "names.cc")
	require.Contains(t, strict(t, program).Run(t).Stderr, ": shop::load(int) (names.cc:")
	require.Contains(t, strict(t, "--demangle=no", program).Run(t).Stderr, ": _ZN4shop4loadEi (names.cc:")
}

func TestStandInProbes(t *testing.T) {
	require.Contains(t, requireStatus(t, 0, standIn(t, "--tool=memcheck", "--help").Run(t)).Stdout, "leaks only")
	require.Regexp(t, `^valgrind-3\.19\.0-memtrack-\S+\n$`, requireStatus(t, 0, standIn(t, "--version").Run(t)).Stdout)
	for _, tool := range []string{"helgrind", "drd", "exp-sgcheck"} {
		require.Contains(t, requireStatus(t, 1, standIn(t, "--tool="+tool, "--help").Run(t)).Stderr, tool)
	}
}

func TestStandInNotesWhatItIgnores(t *testing.T) {
	result := requireStatus(t, 0, strict(t, "-q", "--track-origins=yes", "--free-fill=0", "--vgdb=no", "--undef-value-errors=no", "true").Run(t))
	require.Regexp(t, `^==\d+== memtrack: uninitialised values are not checked, so this has no effect: --track-origins\n.*no effect: --free-fill\n$`, result.Stderr)
	result = requireStatus(t, 0, strict(t, "-q", "--leaks-only=yes", "--track-origins=yes", "--track-fds=all", "true").Run(t))
	require.Regexp(t, `^==\d+== memtrack: only leaks are checked, so this has no effect: --track-origins --track-fds\n$`, result.Stderr)
}

func TestStandInRefusesBeforeTheProgramStarts(t *testing.T) {
	for flag, cause := range map[string]string{
		"--leek-check=full":          `unknown option "--leek-check=full"`,
		"--log-file=missing/log":     `"missing/log": no such file`,
		"--log-file=missing/log.%p":  `"missing/log.%p": no such file`,
		"--xml-file=.":               "is a directory",
		"--log-fd=99":                "descriptor 99 is not open",
		"--log-fd=0":                 "descriptor 0 is not open for writing",
		"--suppressions=absent.supp": "absent.supp",
	} {
		result := requireStatus(t, 1, standIn(t, flag, "echo", "started").Run(t))
		require.Empty(t, result.Stdout)
		require.Contains(t, result.Stderr, cause)
		require.Equal(t, 1, strings.Count(result.Stderr, "\n"))
	}
}

func TestStandInLogs(t *testing.T) {
	program := compile(t, "kinds.c")
	t.Run("an old log is emptied", func(t *testing.T) {
		for program, status := range map[string]int{"true": 0, "./missing": 127} {
			command := strict(t, "-q", "--log-file=log", program)
			write(t, command.Dir, "log", "==1== an earlier run\n")
			requireStatus(t, status, command.Run(t))
			require.Empty(t, rig.ReadFile(t, command.Dir, "log"))
		}
	})
	t.Run("each process has its own with %p", func(t *testing.T) {
		command := strict(t, "--log-file=%q{JOB}.%p", program, "fork").With("JOB=unit")
		require.Empty(t, command.Run(t).Stderr)
		paths, err := filepath.Glob(filepath.Join(command.Dir, "unit.*"))
		require.NoError(t, err)
		var summaries []string
		for _, path := range paths {
			summaries = append(summaries, regexp.MustCompile(`==` + filepath.Ext(path)[1:] + `== ERROR SUMMARY: (\d+)`).FindStringSubmatch(rig.ReadFile(t, path))[1])
		}
		require.ElementsMatch(t, []string{"0", "1"}, summaries)
	})
	t.Run("the later of file and descriptor wins", func(t *testing.T) {
		command := strict(t, "--log-file=log", "--log-fd=1", program)
		require.Contains(t, command.Run(t).Stdout, "ERROR SUMMARY: 3 errors")
		require.NoFileExists(t, filepath.Join(command.Dir, "log"))
		require.Empty(t, requireStatus(t, 9, strict(t, "--log-fd=-1", program).Run(t)).Stderr)
	})
	t.Run("a log that is lost fails the run", func(t *testing.T) {
		require.Contains(t, requireStatus(t, 125, standIn(t, "--log-file=/dev/full", program).Run(t)).Stderr, "no space left")
	})
	t.Run("a silent fork still counts", func(t *testing.T) {
		stderr := requireStatus(t, 9, strict(t, "-q", "--child-silent-after-fork=yes", program, "fork").Run(t)).Stderr
		require.Regexp(t, `^==\d+== memtrack: the fork with pid \d+ has leaks.*\n$`, stderr)
	})
	t.Run("the XML of several processes is one document", func(t *testing.T) {
		command := standIn(t, "--xml=yes", "--xml-file=out.xml", "--xml-user-comment=a<b", "--error-exitcode=9", "sh", "-c", `"$0"; "$0" fork`, program)
		require.Empty(t, requireStatus(t, 9, command.Run(t)).Stderr)
		var document struct {
			Comment string `xml:"usercomment"`
			Bytes   []int  `xml:"error>xwhat>leakedbytes"`
		}
		text := rig.ReadFile(t, command.Dir, "out.xml")
		require.NoError(t, xml.Unmarshal([]byte(text), &document))
		require.Equal(t, 1, strings.Count(text, "<valgrindoutput>"))
		require.Equal(t, "a<b", document.Comment)
		require.Equal(t, []int{7, 40, 2024, 77}, document.Bytes)
	})
}

func TestWhoseLeaksCount(t *testing.T) {
	leaky := compile(t, "kinds.c")
	tidy := compile(t, "project/tidy.c", rig.Repository("test/c/ci/project/cart.c"))
	// Every system program here leaves reachable blocks, whether or not its version loses any.
	everything := func(arguments ...string) rig.Command {
		return strict(t, append([]string{"-q", "--show-leak-kinds=all", "--errors-for-leak-kinds=all"}, arguments...)...)
	}
	script := func(text string) string { return write(t, rig.Directory(t), "test.sh", "#!/bin/sh\n"+text+"\n") }
	const unchecked, leaks = "LEAKS NOT CHECKED", "in loss record"
	for name, tc := range map[string]struct {
		command rig.Command
		status  int
		// log is a part of the expected log. If it is empty, the whole log must be empty.
		log string
	}{
		"utilities around a tidy program": {everything(script(tidy + " | sort | sed 1q")), 0, ""},
		"a wrapper that ends in exec":     {everything(script("ls / >/dev/null; exec " + tidy)), 0, ""},
		"a script that hides a status":    {everything(script(leaky + " | sort")), 9, leaks},
		"a lone system program":           {everything("ls", "/"), 9, leaks},
		"the same through env":            {everything("env", "ls", "/"), 9, leaks},
		"a system program with children":  {everything("find", "/", "-maxdepth", "0", "-exec", "true", ";"), 9, leaks},
		"a script of utilities":           {everything(script("ls / | sort")), 0, unchecked},
		"a script of builtins":            {everything(script("echo")), 0, unchecked},
		"a utility that is named":         {everything(script(tidy + "; ls /")).With("MEMTRACK_ONLY=*/ls"), 9, leaks},
		"a name that matches nothing":     {everything(tidy).With("MEMTRACK_ONLY=*/absent"), 125, unchecked},
		"skipped by name":                 {everything("--trace-children-skip=*/other,*/kinds", script(leaky+" fork; "+tidy)), 0, ""},
		"skipped by argument":             {everything("--trace-children-skip-by-arg=f?rk", script(leaky+" fork; "+tidy)), 0, ""},
		"the first is never skipped":      {everything("--trace-children-skip=*", leaky), 9, leaks},
	} {
		t.Run(name, func(t *testing.T) {
			stderr := requireStatus(t, tc.status, tc.command.Run(t)).Stderr
			require.Contains(t, stderr, tc.log)
			if tc.log == "" {
				require.Empty(t, stderr)
			}
		})
	}
}

func TestUncheckedIsNeverClean(t *testing.T) {
	program, static := compile(t, "kinds.c"), compile(t, "kinds.c", "-static")
	for name, argv := range map[string][]string{
		"static":             {static},
		"static in a script": {"sh", "-c", `"$0"; true`, static},
		"static after exec":  {"env", static},
		"killed in a script": {"sh", "-c", `"$0" kill; true`, program},
		"killed":             {program, "kill"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, flags := range [][]string{{"--log-file=log"}, {"-q", "--log-file=log"}, {"--xml=yes", "--xml-file=log"}} {
				command := standIn(t, slices.Concat(flags, argv)...)
				if result := command.Run(t); name == "killed" {
					require.Equal(t, syscall.SIGKILL, result.Signal)
				} else {
					requireStatus(t, 125, result)
				}
				log := rig.ReadFile(t, command.Dir, "log")
				require.Contains(t, strings.ToUpper(log), "LEAKS NOT CHECKED")
				require.NotRegexp(t, "0 errors|no leaks", log)
			}
		})
	}
}

func TestStandInReadsStandingOptions(t *testing.T) {
	command := standIn(t, compile(t, "kinds.c")).With("VALGRIND_OPTS=--error-exitcode=9")
	require.NoError(t, os.Chmod(write(t, command.Dir, ".valgrindrc", "--leak-check=full\n"), 0o600))
	requireStatus(t, 9, command.Run(t))
}
