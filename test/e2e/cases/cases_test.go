// Package cases tests that a leak names the test case that allocated it, under each framework.
package cases

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// names has, for each size of block, the sorted cases that lose one. "" is outside any case.
type names map[uint64][]string

// with adds the sizes that are lost only outside the cases.
func (n names) with(unnamed ...uint64) names {
	n = maps.Clone(n)
	for _, size := range unnamed {
		n[size] = []string{""}
	}
	return n
}

func namesIn(run *model.Run) names {
	found := names{}
	for _, leak := range run.Leaks {
		if size := leak.Bytes / leak.Blocks; leak.Kind.IsLost() && !slices.Contains(found[size], leak.Test) {
			found[size] = append(found[size], leak.Test)
			slices.Sort(found[size])
		}
	}
	return found
}

// expect runs a program whose tests all pass, so that only its leaks fail the run.
func expect(t *testing.T, want names, command rig.Command) rig.Result {
	t.Helper()
	result := command.Run(t)
	require.Equal(t, 23, result.Status, result.Stdout+result.Stderr)
	require.Equal(t, want, namesIn(result.Report))
	return result
}

// eachBuild runs a test with programs from both compilers, at both ends of optimisation.
func eachBuild(t *testing.T, source string, flags []string, test func(t *testing.T, program string)) {
	for _, build := range [][]string{{"gcc", "-O0"}, {"gcc", "-O2", "-no-pie", "-fno-pie"}, {"clang", "-O2", "-fno-plt"}} {
		t.Run(strings.Join(build, " "), func(t *testing.T) {
			test(t, rig.CompileWith(t, build[0], source, slices.Concat(build[1:], []string{"-g", "-pthread"}, flags)...))
		})
	}
}

func TestGoogleTest(t *testing.T) {
	testenv.Slow(t)
	testenv.File(t, "libgtest-dev", "/usr/include/gtest/gtest.h")
	both := []string{"Fixture.First", "Fixture.WithANameThatNoStringHoldsInPlace"}
	want := names{
		101: {"Plain.Body"}, 102: {"Plain.Deep"}, 103: {"Plain.Thread"}, 104: {"Plain.Fork"},
		106: {"PlainDeathTest.RunsFirst"}, 113: both, 114: both, 115: both, 116: both,
		120: {"Some/Sized.Loses/0"}, 121: {"Some/Sized.Loses/1"}, 122: {"Named/Sized.Loses/122"},
		131: {"Typed/0.Loses"}, 132: {"Typed/1.Loses"},
	}.with(105, 110, 111, 112, 140, 141)
	program := rig.Compile(t, "cases/gtest.cc", "-Wno-deprecated-declarations", "-lgtest")
	rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) { expect(t, want, way(t, program)) })
	t.Run("on another thread", func(t *testing.T) { expect(t, want, rig.Collect(t, program, "thread")) })
	t.Run("repeated", func(t *testing.T) { expect(t, want, rig.Collect(t, program, "--gtest_repeat=2")) })
	t.Run("stripped", func(t *testing.T) {
		rig.Command{Argv: []string{testenv.Program(t, "strip"), program}}.Succeed(t)
		expect(t, want, rig.Collect(t, program))
	})
}

func TestCatch2(t *testing.T) {
	testenv.Slow(t)
	flags := []string{"-O0", "-pthread"}
	header := testenv.File(t, "catch2", "/usr/include/catch2/catch_session.hpp", "/usr/include/catch2/catch.hpp")
	if filepath.Base(header) != "catch.hpp" {
		flags = append(flags, "-lCatch2")
	}
	both := []string{"first", "second"}
	want := names{
		101: {"body"}, 102: {`a stack that is <deep> & "cut"`}, 103: {"thread"}, 104: {"fork"},
		106: {"sections"}, 107: {"sections"}, 108: {"own signal stack"}, 109: {"fails"}, 113: both, 114: both,
		131: {"typed - char"}, 132: {"typed - short"},
	}.with(105, 140, 141, 142)
	for _, flag := range []string{"-s", "-fno-rtti"} {
		t.Run(flag, func(t *testing.T) {
			program := rig.CompileWith(t, "g++", "cases/catch2.cc", append(flags, flag)...)
			expect(t, want, rig.Collect(t, program, "--order", "decl"))
		})
	}
}

func TestCheck(t *testing.T) {
	testenv.File(t, "check", "/usr/include/check.h")
	flags := rig.Command{Argv: []string{testenv.Program(t, "pkg-config"), "--libs", "check"}}.Succeed(t).Stdout
	both := []string{"Fixed:clean", "Fixed:first"}
	want := names{
		101: {"Core:body"}, 102: {"Core:deep"}, 103: {"Core:thread"}, 104: {"Core:forks"}, 115: both, 116: both,
		117: {"Threaded:second"}, 121: {"Core:loop:1"}, 122: {"Core:loop:2"}, 123: {"Core:loop:3"},
	}.with(110, 111, 112, 140, 141, 142, 143)
	eachBuild(t, "cases/check.c", strings.Fields(flags), func(t *testing.T, program string) {
		for _, forks := range []string{"yes", "no"} {
			result := expect(t, want, rig.Collect(t, program).With("CK_FORK="+forks, "CK_DEFAULT_TIMEOUT=0"))
			require.Contains(t, result.Stdout, ":P:Core:loop:2: Passed")
		}
	})
}

func TestCmocka(t *testing.T) {
	testenv.File(t, "libcmocka-dev", "/usr/include/cmocka.h")
	both := []string{"first", "second"}
	want := names{
		101: {"body"}, 102: {"deep"}, 103: {"thread"}, 104: {"forks"}, 106: {"skips"}, 115: both, 116: both,
		117: {"threaded"}, 120: {"small"}, 121: {"large"},
	}.with(105, 110, 111, 112, 140, 141, 142)
	eachBuild(t, "cases/cmocka.c", []string{"-lcmocka"}, func(t *testing.T, program string) {
		expect(t, want, rig.Collect(t, program))
	})
}

func TestUnity(t *testing.T) {
	both := []string{"first", "second"}
	want := names{
		101: {"body"}, 102: {"deep"}, 103: {"thread"}, 104: {"forks"}, 106: {"another_thread"}, 107: {"protects"},
		115: both, 116: both,
	}.with(105, 140, 141, 142, 143, 144)
	eachBuild(t, "cases/unity.c", nil, func(t *testing.T, program string) {
		expect(t, want, rig.Collect(t, program))
	})
	t.Run("with the runner in main", func(t *testing.T) {
		expect(t, want.with(116), rig.Collect(t, rig.Compile(t, "cases/unity.c", "-DRUNNER_IS_MACRO")))
	})
}

func TestUnityFixtures(t *testing.T) {
	both := []string{"TEST(list_sort, body)", "TEST(list_sort, in_thread)"}
	want := names{101: both[:1], 103: both[1:], 115: both, 116: both}.with(140, 141)
	eachBuild(t, "cases/unity_fixture.c", nil, func(t *testing.T, program string) {
		expect(t, want, rig.Collect(t, program))
		expect(t, want, rig.Collect(t, program, "-v"))
	})
}

func ownRunner(t *testing.T) string {
	return rig.Compile(t, "cases/own_runner.c", "-I"+rig.Repository("include"))
}

var ownNames = names{
	101: {"one", "two"}, 102: {"one", "two"}, 103: {"actor"}, 104: {"many threads"}, 105: {"bad \uFFFD byte"},
	106: {strings.Repeat("x", 511)}, 107: {"pool"}, 124: {"left"}, 125: {"right"},
}.with(134, 135, 136, 140, 141)

func TestARunnerNamesItsOwnCases(t *testing.T) {
	program := ownRunner(t)
	rig.Command{Argv: []string{program}}.Succeed(t)
	expect(t, ownNames, rig.Collect(t, program))
}

func TestCasesSplitALeakAndKeepItsFingerprint(t *testing.T) {
	entries := func(program string) (found []string) {
		for _, leak := range rig.Collect(t, program).Run(t).Report.Leaks {
			if leak.Bytes/leak.Blocks == 101 {
				found = append(found, fmt.Sprint(leak.Fingerprint, " ", leak.Blocks, " ", leak.IndirectBytes, " ", leak.Test))
			}
		}
		return found
	}
	whole := entries(rig.Compile(t, "cases/own_runner.c", "-I"+rig.Repository("include"), "-DMEMTRACK_DISABLE"))
	require.Len(t, whole, 1)
	id, rest, _ := strings.Cut(whole[0], " ")
	require.Equal(t, "3 306 ", rest)
	require.Equal(t, []string{id + " 2 204 one", id + " 1 102 two"}, entries(ownRunner(t)))
}

func TestARecordingKeepsTheNames(t *testing.T) {
	directory := rig.Directory(t)
	recording, report := filepath.Join(directory, "run.mtrk"), filepath.Join(directory, "again.json")
	expect(t, ownNames, rig.Collect(t, "--record", recording, ownRunner(t)))
	rig.Subcommand("report", "--report", "json="+report, recording).Succeed(t)
	require.Equal(t, ownNames, namesIn(rig.ReadReport(t, report)))
}

func TestABaselineAcceptsALeakThatCasesSplit(t *testing.T) {
	program, baseline := ownRunner(t), filepath.Join(rig.Directory(t), "baseline")
	rig.Collect(t, "--write-baseline", baseline, program).Run(t)
	rig.Collect(t, "--baseline", baseline, program).Succeed(t)
}

func TestJUnitFailsEachCaseThatLeaks(t *testing.T) {
	report := rig.Collect(t, "--report", "junit", ownRunner(t)).Run(t).Stdout
	require.Regexp(t, `name="one"[^>]*>\s*<failure`, report)
	require.Regexp(t, `name="two"[^>]*>\s*<failure`, report)
	require.NotContains(t, report, `name="clean"`)
}

func TestASampledRunHasNoCases(t *testing.T) {
	run := rig.Collect(t, "--sample", "16", rig.Compile(t, "cases/unity.c")).Run(t).Report
	require.NotEmpty(t, run.Leaks)
	for _, leak := range run.Leaks {
		require.Empty(t, leak.Test)
	}
}

func TestDamagedSectionHeadersDoNotHarmTheProgram(t *testing.T) {
	const sectionBytes, sizeField = 64, 32
	program := rig.Compile(t, "cases/unity.c")
	file := []byte(rig.ReadFile(t, program))
	// The last three sections are the symbols and two tables of strings. Each now ends far beyond the file.
	for i := 1; i <= 3; i++ {
		file[len(file)-i*sectionBytes+sizeField+3] = 0x7f
	}
	require.NoError(t, os.WriteFile(program, file, 0o700))
	result := rig.Collect(t, program).Run(t)
	require.Equal(t, 23, result.Status, result.Stderr)
	require.Equal(t, []string{""}, namesIn(result.Report)[101])
}

func TestAProgramThatResemblesAFrameworkIsNotHarmed(t *testing.T) {
	program := rig.Compile(t, "cases/bystander.c", "-I"+rig.Repository("include"))
	for _, mode := range []string{"look-alike", "guarded", "sandbox"} {
		t.Run(mode, func(t *testing.T) { expect(t, names{}.with(101), rig.Collect(t, program, mode)) })
	}
}

func TestACaseBeginsInASandboxThatForbidsListingThreads(t *testing.T) {
	program := rig.Compile(t, "cases/bystander.c", "-I"+rig.Repository("include"))
	for _, mode := range []string{"prctl", "seccomp"} {
		t.Run(mode, func(t *testing.T) { expect(t, names{101: {mode}}.with(102), rig.Collect(t, program, mode)) })
	}
}

func TestTheNamesOfALargeProgramWithoutAFrameworkAreNotRead(t *testing.T) {
	rig.Collect(t, rig.Compile(t, "cases/many_symbols.c")).Succeed(t)
}
