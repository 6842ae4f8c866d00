package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

// requireUnchecked checks that the program ran, and that the report has one error, which names the cause.
func requireUnchecked(t *testing.T, result rig.Result, status int, cause string) {
	t.Helper()
	require.Equal(t, "ran\n", result.Stdout, result.Stderr)
	require.NotNil(t, result.Report, result.Stderr)
	require.Equal(t, model.Error, result.Report.Verdict, result.Stderr)
	require.Len(t, result.Report.Errors, 1)
	require.Regexp(t, cause+".*; ", result.Report.Errors[0])
	require.Contains(t, result.Stderr, cause)
	require.NotContains(t, result.Stderr, "PASS")
	require.Equal(t, status, result.Status, result.Stderr)
}

// compileIfAble builds steps.c, or skips the test if this compiler cannot link any program with these flags.
func compileIfAble(t *testing.T, provider, compiler string, flags ...string) string {
	t.Helper()
	probe := rig.Command{
		Argv:  append([]string{testenv.Program(t, compiler), "-x", "c", "-", "-o", "probe"}, flags...),
		Stdin: "#include <stdio.h>\nint main(void) { return 0; }",
	}
	if probe.Run(t).Status != 0 {
		testenv.Missing(t, provider)
	}
	return rig.CompileWith(t, compiler, "cli/steps.c", append(flags, "-g")...)
}

func TestProgramThatTheLibraryCannotEnter(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ provider, compiler, flag, cause string }{
		"static":     {"glibc's static library", "gcc", "-static", "statically linked"},
		"static PIE": {"glibc's static library", "gcc", "-static-pie", "statically linked"},
		"32-bit":     {"gcc-multilib", "gcc", "-m32", "32-bit"},
		"musl":       {"musl-tools", "musl-gcc", "-O1", "musl"},
	} {
		t.Run(name, func(t *testing.T) {
			program := compileIfAble(t, tc.provider, tc.compiler, tc.flag)
			result := rig.Collect(t, program, "leak", "say", "ran").Run(t)
			requireUnchecked(t, result, 125, tc.cause)
			require.NotContains(t, result.Stderr, "ld.so", "the loader's complaint would be a second message")
			requireUnchecked(t, rig.Collect(t, program, "say", "ran", "exit", "3").Run(t), 3, tc.cause)
			requireUnchecked(t, rig.Collect(t, "--fail-on", "none", program, "say", "ran").Run(t), 125, tc.cause)
		})
	}
}

func TestSetuidProgram(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	steps := compileSteps(t)
	require.NoError(t, os.Chown(steps, nobody, nobody))
	require.NoError(t, os.Chmod(steps, 0o755|os.ModeSetuid))
	ids := rig.Command{Argv: []string{steps, "ids"}}.Succeed(t)
	if ids.Stdout != "uid 0 euid 65534\n" {
		testenv.Missing(t, "a temporary directory where the setuid bit works")
	}
	requireUnchecked(t, rig.Collect(t, steps, "leak", "say", "ran").Run(t), 125, "setuid")
	rig.Collect(t, steps, "leak").Unprivileged().Run(t).Expect(t, 23, theLeak)
}

func TestScripts(t *testing.T) {
	t.Parallel()
	steps, directory := compileSteps(t), rig.Directory(t)
	t.Run("static interpreter", func(t *testing.T) {
		compileIfAble(t, "glibc's static library", "gcc", "-static")
		interpreter := rig.Compile(t, "cli/interpreter.c", "-static")
		result := rig.Collect(t, rig.WriteFile(t, directory+"/static", "#!"+interpreter+"\n", 0o755)).Run(t)
		requireUnchecked(t, result, 125, "statically linked")
		require.Contains(t, result.Report.Errors[0], interpreter)
	})
	for name, firstLine := range map[string]string{"shell": "#!/bin/sh", "env": "#!/usr/bin/env sh", "no #! line": ""} {
		t.Run(name, func(t *testing.T) {
			script := rig.WriteFile(t, directory+"/script", firstLine+"\n"+steps+` leak say "$1"`+"\necho done\n", 0o755)
			result := rig.Collect(t, script, "two words").Run(t)
			result.Expect(t, 23, theLeak)
			require.Equal(t, "two words\ndone\n", result.Stdout)
		})
	}
}

// checkAnotherMalloc covers a program that the library enters, but whose allocations it cannot see.
func checkAnotherMalloc(t *testing.T, program, cause string, variables ...string) {
	t.Run("collect run", func(t *testing.T) {
		requireUnchecked(t, rig.Collect(t, program, "hold", "say", "ran").With(variables...).Run(t), 125, cause)
	})
	t.Run("below a shell, beside a clean program", func(t *testing.T) {
		script := program + " hold say ran && " + compileSteps(t)
		requireUnchecked(t, rig.Collect(t, "sh", "-c", script).With(variables...).Run(t), 125, cause)
	})
	t.Run("library alone", func(t *testing.T) {
		requireUnchecked(t, rig.Alone(t, program, "hold", "say", "ran").With(variables...).Run(t), 125, cause)
	})
}

func TestOwnMalloc(t *testing.T) {
	t.Parallel()
	checkAnotherMalloc(t, compileSteps(t, rig.Repository("test", "c", "cli", "own_malloc.c")), "malloc of its own")
}

func TestAddressSanitizer(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ provider, command string }{
		"gcc":        {"libasan", "gcc -fsanitize=address"},
		"gcc static": {"libasan", "gcc -fsanitize=address -static-libasan"},
		"clang":      {"libclang-rt-dev", "clang -fsanitize=address"},
	} {
		t.Run(name, func(t *testing.T) {
			words := strings.Fields(tc.command)
			program := compileIfAble(t, tc.provider, words[0], append(words[1:], "-no-pie")...)
			// The sanitizer's own leak check needs ptrace, which a container may refuse.
			checkAnotherMalloc(t, program, "AddressSanitizer", "ASAN_OPTIONS=detect_leaks=0")
		})
	}
	t.Run("gcc, with default options of its own", func(t *testing.T) {
		program := compileIfAble(t, "libasan", "gcc", "-fsanitize=address", "-no-pie", rig.Repository("test", "c", "cli", "asan_options.c"))
		for _, command := range []rig.Command{
			rig.Collect(t, program, "say", "ran"),
			rig.Collect(t, "sh", "-c", program+" say ran && true"),
		} {
			requireUnchecked(t, command.With("ASAN_OPTIONS=detect_leaks=0").Run(t), 125, "AddressSanitizer")
		}
		// The sanitizer reads its options before the library starts, so the user must set the link order option.
		alone := rig.Alone(t, program, "say", "ran").With("ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0")
		requireUnchecked(t, alone.Run(t), 125, "AddressSanitizer")
	})
}
