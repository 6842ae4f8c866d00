package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

func TestProgramThatCannotStart(t *testing.T) {
	t.Parallel()
	directory := rig.Directory(t)
	rig.WriteFile(t, directory+"/plain", "#!/bin/sh\necho ran\n", 0o644)
	rig.WriteFile(t, directory+"/here", "#!/bin/sh\necho ran\n", 0o755)
	rig.WriteFile(t, directory+"/orphan", "#!/no/such/shell\n", 0o755)
	rig.WriteFile(t, directory+"/windows", "#!/bin/sh\r\necho ran\r\n", 0o755)
	for name, tc := range map[string]struct {
		program string
		status  int
		words   []string
	}{
		"missing file":        {"./absent", 127, []string{"./absent", "does not exist"}},
		"not in PATH":         {"no-such-program", 127, []string{"no-such-program", "PATH"}},
		"here, not in PATH":   {"here", 127, []string{"./here"}},
		"empty name":          {"", 127, []string{"empty"}},
		"hostile name":        {"./a\nb\x1b[2J", 127, []string{`a\nb\x1b[2J`}},
		"missing interpreter": {"./orphan", 127, []string{"/no/such/shell"}},
		"CRLF script":         {"./windows", 127, []string{"carriage return"}},
		"not executable":      {"./plain", 126, []string{"./plain", "chmod +x"}},
		"directory":           {directory, 126, []string{"is a directory"}},
	} {
		t.Run(name, func(t *testing.T) {
			requireRefusal(t, collect("run", "--", tc.program).In(directory).Run(t), tc.status, tc.words...)
		})
	}
}

func TestBadUsage(t *testing.T) {
	t.Parallel()
	for line, words := range map[string][]string{
		"run":                     {"no program"},
		"run --":                  {"no program"},
		"run --sample":            {"--sample", "needs an argument"},
		"run --nonsense true":     {"--nonsense", "collect run --help"},
		"run --socket=s true":     {"--socket"},
		"run --a\nb\x1b[2J true":  {"--a?b?[2J"},
		"--nonsense":              {"--nonsense", "collect run"},
		"./app":                   {`"./app"`, "collect run -- PROGRAM"},
		"./app --its-own-flag":    {`"./app"`, "collect run -- PROGRAM"},
		"rnu true":                {"`collect run`"},
		"help rnu":                {"`collect run`"},
		"listen ./app":            {`"./app"`, "--socket"},
		"report":                  {"one saved report"},
		"report a.json b.json":    {"collect merge"},
		"report --fail-on=none a": {"--fail-on"},
		"merge":                   {"no reports"},
		"completion csh":          {"bash"},
	} {
		t.Run(line, func(t *testing.T) {
			requireRefusal(t, collect(strings.Split(line, " ")...).Run(t), 125, words...)
		})
	}
}

func TestBadSettings(t *testing.T) {
	t.Parallel()
	steps, directory := compileSteps(t), rig.Directory(t)
	require.NoError(t, os.Mkdir(directory+"/closed", 0o555))
	rig.WriteFile(t, directory+"/kept.json", "earlier", 0o444)
	rig.WriteFile(t, directory+"/bad.supp", "{\nname\nMemcheck:Leak\nnonsense\n}\n", 0o644)
	for name, tc := range map[string]struct{ flag, value, word string }{
		"size":                  {"sample", "12 parsecs", "512K"},
		"size of zero":          {"sample", "0", "out of range"},
		"negative size":         {"sample", "-1", "not a size"},
		"format":                {"report", "yaml=x", "sarif"},
		"kind":                  {"fail-on", "lost", "definite"},
		"status":                {"error-exitcode", "256", "0 to 255"},
		"user":                  {"allow-uid", "alice", "id -u"},
		"report in no folder":   {"report", "json=absent/r.json", "absent"},
		"report is a folder":    {"report", "json=closed", "closed"},
		"report folder closed":  {"report", "json=closed/r.json", "closed"},
		"report is read-only":   {"report", "json=kept.json", "kept.json"},
		"baseline is missing":   {"baseline", "absent.baseline", "--write-baseline"},
		"baseline is unwritten": {"write-baseline", "closed/b", "closed"},
		"suppression malformed": {"suppressions", "bad.supp", "bad.supp:4"},
	} {
		variable := "MEMTRACK_" + strings.ToUpper(strings.ReplaceAll(tc.flag, "-", "_")) + "=" + tc.value
		run := func(command rig.Command) rig.Result { return command.In(directory).Unprivileged().Run(t) }
		t.Run(name, func(t *testing.T) {
			requireRefusal(t, run(collect("run", "--"+tc.flag, tc.value, steps, "say", "ran")), 125, tc.word)
			requireRefusal(t, run(collect("run", steps, "say", "ran").With(variable)), 125, tc.word)
			requireRefusal(t, run(collect("listen", "--"+tc.flag, tc.value)), 125, tc.word)

			alone := run(rig.Command{Argv: []string{steps, "say", "ran", "leak"}}.With("LD_PRELOAD="+rig.Library(), variable))
			requireLine(t, alone.Stderr, tc.word, "not checked")
			require.Equal(t, "ran\n", alone.Stdout, "the library never keeps a program from running")
			if tc.flag == "sample" {
				require.Zero(t, alone.Status, "leaks do not fail a run that was meant to be sampled")
			} else {
				require.Equal(t, 125, alone.Status)
			}
		})
	}
	require.Equal(t, "earlier", rig.ReadFile(t, directory, "kept.json"))
}

func TestFlagReplacesItsVariable(t *testing.T) {
	t.Parallel()
	steps := compileSteps(t)
	rig.Collect(t, steps, "leak").With("MEMTRACK_FAIL_ON=none").Run(t).Expect(t, 0, theLeak)
	rig.Collect(t, "--fail-on", "definite", steps, "leak").With("MEMTRACK_FAIL_ON=nonsense").Run(t).Expect(t, 23, theLeak)
	requireRefusal(t, collect("run", steps).With("MEMTRACK_SAMPLE=x").Run(t), 125, "MEMTRACK_SAMPLE")
}

func TestSizes(t *testing.T) {
	t.Parallel()
	steps := compileSteps(t)
	for size, bytes := range map[string]uint64{"512K": 512 << 10, "512KiB": 512 << 10, "1m": 1 << 20, "4096": 4096} {
		result := rig.Collect(t, "--sample", size, steps).Run(t)
		require.Zero(t, result.Status, result.Stderr)
		require.Equal(t, bytes, result.Report.SampleInterval)
		require.Equal(t, model.Clean, result.Report.Verdict)
	}
}

func TestLibraryIsFound(t *testing.T) {
	t.Parallel()
	steps := compileSteps(t)
	// The exec after a chdir shows that the path works for descendants too.
	check := func(t *testing.T, program string, variables ...string) {
		t.Helper()
		command := rig.Collect(t, steps, "chdir", "/", "exec", steps, "leak").With(variables...)
		command.Argv[0], command.Dir = program, filepath.Dir(program)
		command.Run(t).Expect(t, 23, theLeak)
	}
	for _, name := range []string{"with space", "with:colon", "with$ORIGIN"} {
		t.Run(name, func(t *testing.T) {
			prefix := filepath.Join(rig.Directory(t), name)
			copyProduct(t, "libmemtrack.so", prefix+"/lib")
			check(t, copyProduct(t, "collect", prefix+"/bin"))
			check(t, rig.Product("collect"), "MEMTRACK_LIB="+prefix+"/lib/libmemtrack.so")
		})
	}
	t.Run("by a relative variable", func(t *testing.T) {
		directory := rig.Directory(t)
		copyProduct(t, "libmemtrack.so", directory+"/elsewhere")
		check(t, copyProduct(t, "collect", directory), "MEMTRACK_LIB=elsewhere/libmemtrack.so")
	})
	t.Run("through a link to collect", func(t *testing.T) {
		link := filepath.Join(rig.Directory(t), "collect")
		require.NoError(t, os.Symlink(rig.Product("collect"), link))
		check(t, link)
	})
}

func TestLibraryIsMissing(t *testing.T) {
	t.Parallel()
	directory := rig.Directory(t)
	arguments := []string{"run", "echo", "ran"}
	lonely := rig.Command{Argv: slices.Insert(slices.Clone(arguments), 0, copyProduct(t, "collect", directory+"/bin"))}
	requireRefusal(t, lonely.Run(t), 125, "libmemtrack.so", directory+"/lib", "MEMTRACK_LIB")
	for _, path := range []string{directory + "/absent.so", rig.WriteFile(t, directory+"/text.so", "text", 0o644), directory} {
		requireRefusal(t, collect(arguments...).With("MEMTRACK_LIB="+path).Run(t), 125, "MEMTRACK_LIB", path)
	}
}
