// Package findings tests what becomes of the findings other than leaks: flags, suppressions, baselines and formats.
package findings

import (
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

var everyFlaw = []string{"mismatch", "overflow", "stale", "files", "stream", "mapping"}

func flaws(t *testing.T, words ...string) []string {
	t.Helper()
	return append([]string{rig.Compile(t, "findings/flaws.cc", "-O0", "-w", "-fno-builtin")}, words...)
}

func run(t *testing.T, flags string, argv []string) rig.Result {
	t.Helper()
	return rig.Collect(t, append(append(strings.Fields(flags), "--"), argv...)...).Run(t)
}

func kinds(result rig.Result) []model.DefectKind {
	return lists.Map(result.Report.Defects, func(d model.Defect) model.DefectKind { return d.Kind })
}

func entriesIn(text string) string {
	return strings.Join(regexp.MustCompile(`(?ms)^\{$.*?^\}\n`).FindAllString(text, -1), "")
}

func TestNothingFailsUnasked(t *testing.T) {
	t.Parallel()
	rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) {
		result := way(t, flaws(t, "mismatch", "files", "stream", "mapping", "libc")...).With("MEMTRACK_FAIL_ON=definite").Succeed(t)
		assert.Contains(t, result.Stderr,
			"PASS  no leaks; 1 mismatched free, 3 open descriptors not counted (--fail-on bad-free,descriptor)")
		assert.Regexp(t, `not counted: .*1 more open descriptor, 1 lost mapping \(--show .*descriptor,mapping\)`, result.Stderr)
		assert.Contains(t, result.Stderr, "| std::free(number);")
		assert.Contains(t, result.Stderr, "Next: use delete at flaws.cc:")
		want := []model.DefectKind{model.MismatchedFree, model.OpenDescriptor, model.OpenDescriptor, model.LostMapping}
		assert.Equal(t, want, kinds(result))
	})
}

func TestStrictFailsOnTheUsersFlawsOnly(t *testing.T) {
	t.Parallel()
	rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) {
		clean := way(t, flaws(t, "libc")...).With("MEMTRACK_STRICT=1").Succeed(t)
		assert.Empty(t, clean.Report.Defects)
		for _, word := range append([]string{"file"}, everyFlaw...) {
			result := way(t, flaws(t, word)...).With("MEMTRACK_STRICT=1").Run(t)
			assert.Equal(t, 23, result.Status, word)
			assert.Len(t, result.Report.Defects, 1, word)
			assert.Regexp(t, `guards: \d+ blocks? had a guard page, and \d+ only canaries`, result.Stderr)
		}
	})
}

func TestAHeapThatCannotBeGuardedIsNoPass(t *testing.T) {
	t.Parallel()
	const file = "/libjemalloc.so.2"
	preload := "LD_PRELOAD=" + testenv.File(t, "libjemalloc2", "/usr/lib/x86_64-linux-gnu"+file, "/usr/lib64"+file, "/usr/lib"+file)
	program := flaws(t)[0]
	gated := rig.Collect(t, "--strict", program).With(preload).Succeed(t)
	assert.Contains(t, gated.Stderr, "INCOMPLETE  1 process without guards, bad accesses may have been missed")
	assert.Equal(t, model.Clean, rig.Collect(t, "--show=bad-access", program).With(preload).Succeed(t).Report.Verdict)
	forking := rig.Collect(t, "--strict", "--", "sh", "-c", program+"; exec "+program).Succeed(t)
	assert.Equal(t, model.Clean, forking.Report.Verdict)
}

func TestShowListsWithoutFailing(t *testing.T) {
	t.Parallel()
	result := run(t, "--show bad-access,descriptor", flaws(t, "stale", "file"))
	assert.Zero(t, result.Status)
	assert.Regexp(t, `(?s)\[bad-access\] use after free.*allocated by.*freed by.*\[descriptor\] 1 descriptor left open`, result.Stderr)
}

func TestABadFreeBeforeAnAbortGivesTheVerdictLeaks(t *testing.T) {
	t.Parallel()
	argv := flaws(t, "abort")
	result := run(t, "--fail-on bad-free", argv)
	assert.Equal(t, syscall.SIGABRT, result.Signal)
	assert.Equal(t, model.Leaks, result.Report.Verdict)
	assert.Regexp(t, `INCOMPLETE .*; 1 double free not counted`, run(t, "", argv).Stderr)
}

func TestGeneratedSuppressionsSuppress(t *testing.T) {
	t.Parallel()
	argv := flaws(t, everyFlaw...)
	file := rig.WriteFile(t, rig.Directory(t)+"/all.supp", entriesIn(run(t, "--strict --gen-suppressions", argv).Stderr), 0o644)
	result := run(t, "--strict --unused-suppressions --suppressions "+file, argv)
	assert.Zero(t, result.Status, result.Stderr)
	assert.Len(t, result.Report.Defects, len(everyFlaw))
	assert.Empty(t, result.Report.UnusedSuppressions)
	assert.Len(t, run(t, "--unused-suppressions --suppressions "+file, argv[:1]).Report.UnusedSuppressions, 4,
		"all but the two bad accesses")
}

func TestSuppressionsPassBetweenValgrindAndMemtrack(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	argv, dir := flaws(t, "mismatch", "overflow", "stale"), rig.Directory(t)
	valgrind := func(flag string) string {
		return rig.Command{Argv: append([]string{testenv.Program(t, "valgrind"), "-q", "--vgdb=no", flag}, argv...)}.Succeed(t).Stderr
	}
	theirs := rig.WriteFile(t, dir+"/theirs.supp", entriesIn(valgrind("--gen-suppressions=all")), 0o644)
	result := run(t, "--strict --suppressions "+theirs, argv)
	assert.Zero(t, result.Status, result.Stderr)
	assert.Len(t, result.Report.Defects, 3)

	argv = flaws(t, "mismatch", "stale")
	ours := rig.WriteFile(t, dir+"/ours.supp", entriesIn(run(t, "--strict --gen-suppressions", argv).Stderr), 0o644)
	assert.Empty(t, valgrind("--suppressions="+ours))
}

func TestABaselineAcceptsOldFlawsAfterARebuild(t *testing.T) {
	t.Parallel()
	file := rig.Directory(t) + "/baseline"
	require.Zero(t, run(t, "--strict --write-baseline "+file, flaws(t, everyFlaw[1:]...)).Status)
	rebuilt := rig.Compile(t, "findings/flaws.cc", "-O0", "-w", "-fno-builtin", "-fstack-protector-all")
	known := run(t, "--strict --baseline "+file, append([]string{rebuilt}, everyFlaw[1:]...))
	assert.Zero(t, known.Status, known.Stderr)
	assert.Empty(t, known.Report.UnmetBaseline)
	assert.Contains(t, run(t, "--strict --baseline "+file, flaws(t, everyFlaw...)).Stderr, "FAIL  1 mismatched free  (")
	assert.Empty(t, run(t, "--baseline "+file, flaws(t, "files", "stream", "mapping")).Report.UnmetBaseline)
	assert.Equal(t, 23, run(t, "--strict --baseline-counts --baseline "+file, flaws(t, "files", "files")).Status)
}

func TestSavedRunsKeepTheirFindings(t *testing.T) {
	t.Parallel()
	dir := rig.Directory(t)
	collect := func(line string) rig.Result { return rig.Subcommand(strings.Fields(line)...).In(dir).Run(t) }
	argv := flaws(t, "mismatch", "stale")
	collect("run --strict --record clean.mtrk -- " + argv[0])
	collect("run --strict --record bad.mtrk --report json=bad.json -- " + strings.Join(argv, " "))
	whole := rig.ReadFile(t, dir, "bad.mtrk")
	rig.WriteFile(t, dir+"/cut.mtrk", whole[:len(whole)-1], 0o644)
	for _, file := range []string{"bad.mtrk", "bad.json", "cut.mtrk"} {
		merged := collect("merge clean.mtrk " + file)
		assert.Equal(t, 23, merged.Status, file)
		assert.Contains(t, merged.Stdout, "FAIL  1 mismatched free, 1 use-after-free error", file)
		assert.Contains(t, collect("diff clean.mtrk "+file).Stdout, "[bad-free] mismatched frees, 0 -> 1", file)
	}
	sarif := collect("report bad.json --report sarif --source-root " + rig.Repository()).Stdout
	assert.Regexp(t, `(?s)"ruleId": "bad-access".*"relatedLocations".*"allocated here".*"freed here"`, sarif)
	for _, line := range []string{"report bad.json", "diff clean.mtrk bad.mtrk"} {
		assert.Regexp(t, `stale_read`, collect(line+" --report html").Stdout, line)
	}
}
