package options

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/report"
)

type environment map[string]string

func (e environment) load(flags ...Setting) (*Options, error) {
	return Load(func(name string) string { return e[name] }, flags)
}

func enterTempDir(t *testing.T) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	t.Chdir(dir)
	return dir
}

func TestEveryVariable(t *testing.T) {
	dir := enterTempDir(t)
	variables := environment{
		"MEMTRACK_REPORT": "json=out/%p.json,text=-,", "MEMTRACK_SHOW": "all", "MEMTRACK_MAX_ENTRIES": "all",
		"MEMTRACK_FULL_STACKS": "yes", "MEMTRACK_SOURCE_ROOT": ".", "MEMTRACK_FAIL_ON": "possible, Growth, Definite",
		"MEMTRACK_ERROR_EXITCODE": "0", "MEMTRACK_ONLY": "*/a,build/*", "MEMTRACK_SKIP": "*.so",
		"MEMTRACK_SUPPRESSIONS": "a.supp,/b.supp,a.supp", "MEMTRACK_GEN_SUPPRESSIONS": "1", "MEMTRACK_UNUSED_SUPPRESSIONS": "true",
		"MEMTRACK_BASELINE": "a,b", "MEMTRACK_WRITE_BASELINE": "link/../new", "MEMTRACK_BASELINE_COUNTS": "on",
		"MEMTRACK_SAMPLE": "512K", "MEMTRACK_SEED": "7", "MEMTRACK_EXIT_TIMEOUT": "1.5", "MEMTRACK_SOCKET": "s", "MEMTRACK_ALLOW_UID": "0,33",
		"MEMTRACK_RECORD": "r", "MEMTRACK_RECORD_EVENTS": "1", "MEMTRACK_EVENTS": "1", "MEMTRACK_MAX_PEAK": "2K", "MEMTRACK_MAX_ALLOCATIONS": "1,000",
		"MEMTRACK_MAX_GROWTH": "2.5%", "MEMTRACK_INVENTORY": "1", "MEMTRACK_BREAK_AT": "", "MEMTRACK_STRICT": "0", "MEMTRACK_ACCESSES": "1", "MEMTRACK_ACCESS_LOG": "log",
		"MEMTRACK_HTTP": ":6060", "MEMTRACK_INTERVAL": "2", "MEMTRACK_ONCE": "1", "MEMTRACK_EXPLAIN": "0",
		"MEMTRACK_FAIL_ALLOCATION": "", "MEMTRACK_JOBS": "4", "MEMTRACK_MAX_RUNS": "1,000", "MEMTRACK_MAX_TIME": "5m", "MEMTRACK_TIMEOUT": "2",
		"MEMTRACK_FUNCTION": "parse_*,print", "MEMTRACK_FILE": "src/",
	}
	require.Len(t, variables, len(Flags()))
	o, err := variables.load()
	require.NoError(t, err)
	assert.Equal(t, &Options{
		Sample: 512 << 10, Seed: 7, ExitTimeout: 1500 * time.Millisecond,
		Reports: []report.Target{{Format: report.JSON, Path: dir + "/out/%p.json"}, {Format: report.Text, Path: "-"}},
		Show:    model.Kinds(), FailOn: []model.Kind{model.Definite, model.Possible},
		Only: []string{"*/a", dir + "/build/*"}, Skip: []string{"*.so"}, Suppressions: []string{dir + "/a.supp", "/b.supp"},
		Baseline: dir + "/a,b", WriteBaseline: dir + "/link/../new", BaselineCounts: true, GenSuppressions: true, UnusedSuppressions: true,
		ErrorExitCode: new(0), MaxEntries: AllEntries, FullStacks: true, SourceRoot: dir, Socket: dir + "/s", AllowUIDs: []uint32{0, 33},
		Record: dir + "/r", RecordEvents: true, Events: true, MaxPeak: new(uint64(2048)), MaxAllocations: new(uint64(1000)), MaxGrowth: new(2.5),
		FailOnGrowth: true, Inventory: true, Accesses: true, AccessLog: dir + "/log", HTTP: ":6060", Interval: 2 * time.Second, Once: true,
		Sweep: Sweep{
			Jobs: 4, MaxRuns: 1000, MaxTime: 5 * time.Minute, Timeout: 2 * time.Second,
			Functions: []string{"parse_*", "print"}, Files: []string{"src/"},
		},
	}, o)

	shape := o.ReportOptions()
	assert.Contains(t, shape.GenSuppressions(&model.Leak{}), "Memcheck:Leak")
	shape.GenSuppressions = nil
	assert.Equal(t, report.Options{Show: model.Kinds(), MaxEntries: -1, Full: true, SourceRoot: dir}, shape)
}

func TestGrowthAloneKeepsTheDefaultKinds(t *testing.T) {
	for text, want := range map[string][]model.Kind{"growth": {model.Definite, model.Indirect}, "none,growth": {}, "growth,possible": {model.Possible}} {
		o, err := environment{}.load(Setting{"fail-on", text})
		require.NoError(t, err)
		assert.True(t, o.FailOnGrowth, text)
		assert.Equal(t, want, o.FailKinds(), text)
	}
}

func TestBreakAt(t *testing.T) {
	for text, want := range map[string]Breakpoint{"12": {0, 12}, "2:1,200": {2, 1200}} {
		o, err := environment{}.load(Setting{"break-at", text})
		require.NoError(t, err)
		assert.Equal(t, want, o.BreakAt)
	}
	for _, text := range []string{"0", "0:1", "1:", ":1", "1:2:3", "-1", "main:4"} {
		_, err := environment{}.load(Setting{"break-at", text})
		assert.ErrorContains(t, err, "is not an allocation", text)
	}
	_, err := environment{"MEMTRACK_SAMPLE": "4K"}.load(Setting{"break-at", "1"})
	assert.ErrorContains(t, err, "leave out --sample")
}

func TestDefaults(t *testing.T) {
	o, err := environment{}.load()
	require.NoError(t, err)
	assert.Equal(t, &Options{Sample: 1, ExitTimeout: 10 * time.Second}, o)
	assert.Equal(t, []model.Kind{model.Definite, model.Indirect}, o.FailKinds())
	o.Sample = 2
	assert.Empty(t, o.FailKinds())
}

func TestAFlagReplacesItsVariable(t *testing.T) {
	o, err := environment{"MEMTRACK_SKIP": "*a", "MEMTRACK_SAMPLE": "nonsense", "MEMTRACK_FULL_STACKS": "1"}.load(
		Setting{"skip", "*b,c"}, Setting{"skip", "*d"}, Setting{"sample", "2"}, Setting{"sample", "1"},
		Setting{"full-stacks", "false"}, Setting{"fail-on", "none"}, Setting{"show", "none"})
	require.NoError(t, err)
	assert.Equal(t, &Options{Sample: 1, ExitTimeout: 10 * time.Second, Skip: []string{"*b,c", "*d"}, FailOn: []model.Kind{}, Show: []model.Kind{}}, o)
	assert.Empty(t, o.FailKinds())
}

func TestGlobsMatchRealPaths(t *testing.T) {
	dir := enterTempDir(t)
	require.NoError(t, os.Mkdir("real[1]", 0o755))
	require.NoError(t, os.Symlink("real[1]", "link"))
	for pattern, want := range map[string]string{
		"link": `/real\[1]/*`, "link/lib*.so": `/real\[1]/lib*.so`, dir + "/link/later/app": `/real\[1]/later/app`, "te?t": "/te?t", "./": "/*",
	} {
		o, err := environment{}.load(Setting{"only", pattern})
		require.NoError(t, err)
		assert.Equal(t, []string{dir + want}, o.Only)
	}
}

func TestParseSize(t *testing.T) {
	for text, want := range map[string]uint64{
		"4096": 4096, "512K": 512 << 10, "512KiB": 512 << 10, "512 kb": 512 << 10, "1m": 1 << 20, "1.5G": 3 << 29, "0": 0, "7B": 7,
		"18446744073709551615": 1<<64 - 1,
	} {
		size, err := ParseSize(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, size, text)
	}
	for _, text := range []string{"", "K", "-1", "1.5", "1e3", "0x10", "1,024", "1.2.3K", "5X", "18446744073709551616", "16777216T"} {
		_, err := ParseSize(text)
		assert.Error(t, err, text)
	}
}

func TestBadValuesNameTheirSource(t *testing.T) {
	for setting, want := range map[Setting]string{
		{"sample", "0"}: `"0" is out of range`, {"sample", "big"}: `"big" is not a size`, {"report", "jsno"}: "jsno",
		{"show", "lost"}: `"lost" is not a kind`, {"fail-on", "none,definite"}: "use none alone", {"max-entries", "0"}: "use 1 or more",
		{"error-exitcode", "256"}: "use 0 to 255", {"exit-timeout", "-1s"}: "not a duration", {"allow-uid", "www"}: "not a user id",
		{"full-stacks", "a\nb"}: `"a\nb" is neither`, {"seed", "-1"}: "not a seed",
	} {
		_, err := environment{}.load(setting)
		require.ErrorContains(t, err, want)
		assert.True(t, strings.HasPrefix(err.Error(), "--"+setting.Name+": "), err)
		variable := Flag{Name: setting.Name}.Variable()
		_, err = environment{variable: setting.Value}.load()
		assert.ErrorContains(t, err, variable+": ")
	}
	for _, name := range []string{"baseline", "only", "fail-on", "no-such-flag"} {
		_, err := environment{}.load(Setting{name, ""})
		assert.ErrorContains(t, err, "--"+name)
	}
}

func TestDocsHoldTheTable(t *testing.T) {
	table := "| flag | variable | commands | meaning |\n|---|---|---|---|\n"
	for _, flag := range Flags() {
		assert.Equal(t, flag.Boolean, flag.Placeholder == "", flag.Name)
		help := flag.Help
		if flag.Repeatable {
			help += "; repeatable"
		}
		table += fmt.Sprintf("| `%s` | `%s` | %s | %s |\n",
			strings.TrimSpace("--"+flag.Name+" "+flag.Placeholder), flag.Variable(), strings.Join(flag.Commands, ", "), help)
	}
	page, err := os.ReadFile("../../../docs/options.md")
	require.NoError(t, err)
	if !strings.Contains(string(page), "\n"+table+"\n") {
		t.Fatalf("docs/options.md must hold this table:\n%s", table)
	}
}

func TestTheWordsOfChecksAddToTheKinds(t *testing.T) {
	lost := []model.Kind{model.Definite, model.Indirect}
	for _, tc := range []struct {
		variables environment
		kinds     []model.Kind
		checks    []model.Check
		guards    bool
	}{
		{environment{"MEMTRACK_FAIL_ON": "all"}, model.Kinds(), nil, false},
		{environment{"MEMTRACK_FAIL_ON": "Thread, bad-free"}, lost, []model.Check{model.CheckFrees, model.CheckThreads}, false},
		{environment{"MEMTRACK_FAIL_ON": "none,bad-access"}, []model.Kind{}, []model.Check{model.CheckAccesses}, true},
		{environment{"MEMTRACK_SHOW": "bad-access"}, lost, nil, true},
		{environment{"MEMTRACK_STRICT": "1"}, lost, model.Checks(), true},
		{environment{"MEMTRACK_STRICT": "1", "MEMTRACK_SAMPLE": "64K"}, nil, model.Checks(), true},
	} {
		o, err := tc.variables.load()
		require.NoError(t, err)
		assert.Equal(t, tc.kinds, o.FailKinds(), tc.variables)
		assert.Equal(t, tc.checks, o.FailChecks(), tc.variables)
		assert.Equal(t, tc.guards, o.Guards(), tc.variables)
		assert.Nil(t, o.Show, tc.variables)
	}
	_, err := environment{"MEMTRACK_FAIL_ON": "double-free"}.load()
	assert.ErrorContains(t, err, "bad-free, bad-access")
	_, err = environment{"MEMTRACK_FAIL_ON": "bad-free", "MEMTRACK_SAMPLE": "4K"}.load()
	assert.ErrorContains(t, err, "leave out --sample")
	_, err = environment{"MEMTRACK_STRICT": "1", "MEMTRACK_INVENTORY": "1"}.load()
	assert.ErrorContains(t, err, "guards replace")
	_, err = environment{"MEMTRACK_SHOW": "growth"}.load()
	assert.ErrorContains(t, err, `"growth" is not`)
}
