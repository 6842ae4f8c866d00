package cli

import (
	"encoding/json"
	"encoding/xml"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/report"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func requireSchema(t *testing.T, document string) {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(rig.Repository("docs", "report.schema.json"))
	require.NoError(t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(document))
	require.NoError(t, err)
	require.NoError(t, schema.Validate(value))
}

// A place is a line of source.
type place struct {
	file string
	line int
}

func sarifPlaces(t *testing.T, document string) (places []place) {
	t.Helper()
	var log struct {
		Version string
		Runs    []struct {
			Results []struct {
				Locations []struct {
					PhysicalLocation struct {
						ArtifactLocation struct{ URI string }
						Region           struct{ StartLine int }
					}
				}
			}
		}
	}
	require.NoError(t, json.Unmarshal([]byte(document), &log))
	require.Equal(t, "2.1.0", log.Version)
	require.Len(t, log.Runs, 1)
	for _, result := range log.Runs[0].Results {
		location := result.Locations[0].PhysicalLocation
		uri, err := url.Parse(location.ArtifactLocation.URI)
		require.NoError(t, err)
		places = append(places, place{uri.Path, location.Region.StartLine})
	}
	return places
}

func TestCounts(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "cli/counts.c")
	rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) {
		result := way(t, program, "one argument").Run(t)
		result.Expect(t, 23, "definite 32 1 in lose_list", "indirect 64 1 in lose_list")
		run := result.Report
		require.Len(t, run.Processes, 1)
		require.Equal(t, model.Process{
			ID: 1, PID: run.Processes[0].PID, Exe: program, Argv: []string{program, "one argument"}, Own: true,
			End: model.Exited, Status: new(0), Scanned: true,
			Allocations: 6, Frees: 3, AllocatedBytes: 100 + 1000 + 2000 + 128 + 32 + 64, PeakBytes: 2100,
			LiveBytes: 100 + 32 + 64, LiveBlocks: 3, ReachableBytes: 100, ReachableBlocks: 1,
			Actors: []model.Actor{{Name: "thread 1", Thread: true, LiveBytes: 100 + 32 + 64, PeakBytes: 2100}},
		}, run.Processes[0])

		require.Len(t, run.Leaks, 2, "reachable blocks are listed only on request")
		for i, want := range []struct{ bytes, ordinal, line int }{{64, 6, 13}, {32, 5, 12}} {
			leak := run.Leaks[i]
			require.EqualValues(t, want.bytes, leak.Bytes, "the largest is first")
			require.EqualValues(t, want.ordinal, leak.FirstAllocation)
			require.Equal(t, run.Processes[0].PID, leak.PID)
			require.True(t, leak.Gating)
			require.Equal(t, []string{"calloc", "lose_list", "main"}, []string{leak.Stack[0].Function, leak.Stack[1].Function, leak.Stack[2].Function})
			require.Equal(t, place{rig.Repository("test", "c", "cli", "counts.c"), want.line}, place{leak.Stack[1].File, leak.Stack[1].Line})
		}
	})
}

func TestReportsFollowTheSchema(t *testing.T) {
	t.Parallel()
	steps, directory := compileSteps(t), rig.Directory(t)
	rig.WriteFile(t, directory+"/s.supp", "leak:lose\nleak:never_met\n", 0o644)
	// The order matters: one line writes the baseline that the next does not meet.
	for _, line := range []string{
		"STEPS",
		"--show all STEPS leak hold-middle",
		"STEPS fork exec STEPS leak exit 3",
		"STEPS hold raise 9",
		"STEPS kill-child",
		"--sample 2 --seed 1 STEPS leak hold",
		"--only /nowhere STEPS leak",
		"--suppressions s.supp --unused-suppressions STEPS leak",
		"--write-baseline known STEPS leak",
		"--baseline known STEPS",
	} {
		t.Run(line, func(t *testing.T) {
			command := rig.Collect(t, strings.Fields(strings.ReplaceAll(line, "STEPS", steps))...).In(directory)
			require.NotNil(t, command.Run(t).Report)
			requireSchema(t, rig.ReadFile(t, command.Report))
		})
	}
}

func TestReportOnStandardOutput(t *testing.T) {
	t.Parallel()
	steps := compileSteps(t)
	for _, command := range []rig.Command{
		collect("run", "--report", "json=-", steps, "leak"),
		collect("run", "--report", "json", steps, "leak"),
		rig.Command{Argv: []string{steps, "leak"}}.With("LD_PRELOAD="+rig.Library(), "MEMTRACK_REPORT=json=-"),
	} {
		result := command.Run(t)
		requireSchema(t, result.Stdout)
		require.Contains(t, result.Stderr, "FAIL", "the text goes to stderr as well")
	}
}

const (
	// hostileFile is the file name that the #line directive of hostile.c gives.
	hostileFile     = "a\"b'<c>&%0A::d,e]]>\x1b[31m\xff\n::error::f.c"
	hostileFunction = "f\"<i>&]]>%25::x,\x1b[2J\xfe\n::warning::y##[error]z"
	hostileWord     = "w\"<j>]]>\x1b]0;title\a\xfd\r\n::notice::v"
)

func TestHostileNamesStayText(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "cli/hostile.c")
	t.Run("in debug information", func(t *testing.T) {
		checkEveryFormat(t, program, func(t *testing.T, frame model.Frame, reports map[report.Format]string) {
			require.Equal(t, strings.ToValidUTF8(hostileFile, "\ufffd"), filepath.Base(frame.File))
			require.Contains(t, reports[report.Text], `\x1b[31m\xff\n`)
			places := sarifPlaces(t, reports[report.SARIF])
			require.Equal(t, place{hostileFile, 8}, place{filepath.Base(places[0].file), places[0].line})
		})
	})
	t.Run("in a symbol", func(t *testing.T) {
		stripped := program + "-stripped"
		rig.Command{Argv: []string{testenv.Program(t, "objcopy"), "--strip-debug", "--redefine-sym", "lose=" + hostileFunction, program, stripped}}.Succeed(t)
		checkEveryFormat(t, stripped, func(t *testing.T, frame model.Frame, reports map[report.Format]string) {
			require.Equal(t, strings.ToValidUTF8(hostileFunction, "\ufffd"), frame.Function)
			require.Contains(t, reports[report.Text], `\x1b[2J\xfe\n`)
		})
	})
}

func checkEveryFormat(t *testing.T, program string, more func(*testing.T, model.Frame, map[report.Format]string)) {
	renamed := rig.WriteFile(t, filepath.Join(rig.Directory(t), hostileWord), rig.ReadFile(t, program), 0o755)
	var targets []string
	// pprof is not text, and the library alone cannot write HTML.
	formats := slices.DeleteFunc(report.Formats(), func(f report.Format) bool { return f == report.Pprof || f == report.HTML })
	for _, format := range formats {
		targets = append(targets, string(format)+"="+string(format))
	}
	bare := rig.Command{Argv: []string{renamed, hostileWord}}.With("MEMTRACK_REPORT="+strings.Join(targets, ","), "GITHUB_STEP_SUMMARY=summary")
	for _, command := range []rig.Command{under(bare, rig.Product("collect"), "run"), bare.With("LD_PRELOAD=" + rig.Library())} {
		directory := rig.Directory(t)
		result := command.In(directory).Run(t)
		require.Equal(t, 23, result.Status, result.Stderr)
		reports := map[report.Format]string{"summary": rig.ReadFile(t, directory, "summary")}
		for _, format := range formats {
			reports[format] = rig.ReadFile(t, directory, string(format))
		}
		for format, text := range reports {
			require.True(t, utf8.ValidString(text), format)
			require.NotRegexp(t, `[\x00-\x08\x0b-\x1f]`, text, format)
		}
		requireOneLeakInEach(t, reports)
		run := rig.ReadReport(t, filepath.Join(directory, "json"))
		require.Equal(t, strings.ToValidUTF8(hostileWord, "\ufffd"), run.Processes[0].Argv[1])
		more(t, run.Leaks[0].Stack[1], reports)
	}
}

func requireOneLeakInEach(t *testing.T, reports map[report.Format]string) {
	t.Helper()
	requireSchema(t, reports[report.JSON])
	require.Len(t, sarifPlaces(t, reports[report.SARIF]), 1)
	require.Empty(t, linesWith(reports[report.Text], "::"), "a CI runner would obey it")
	require.NotContains(t, reports[report.Text]+reports[report.GitHub], "##[")
	require.Regexp(t, `^\n::error (\w+=[^:,\n]+,?)+::24 B [^\n]+\n$`, reports[report.GitHub])

	var issues []struct{ Description string }
	require.NoError(t, json.Unmarshal([]byte(reports[report.GitLab]), &issues))
	require.Len(t, issues, 1)
	require.Contains(t, issues[0].Description, "24 B")

	var parsed struct {
		Failures []string `xml:"testsuite>testcase>failure"`
		Leaked   []int    `xml:"error>xwhat>leakedbytes"`
	}
	require.NoError(t, xml.Unmarshal([]byte(reports[report.JUnit]), &parsed))
	require.NoError(t, xml.Unmarshal([]byte(reports[report.ValgrindXML]), &parsed))
	require.Len(t, parsed.Failures, 1)
	require.Equal(t, []int{24}, parsed.Leaked)
}
