package report

import (
	"encoding/json"
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
)

func gitlabIssues(t *testing.T, run *model.Run, o Options) []gitlabIssue {
	t.Helper()
	var issues []gitlabIssue
	require.NoError(t, json.Unmarshal([]byte(rendered(t, GitLab, run, o)), &issues))
	return issues
}

func sarifResults(t *testing.T, run *model.Run) []sarifResult {
	t.Helper()
	var log sarifLog
	require.NoError(t, json.Unmarshal([]byte(rendered(t, SARIF, run, inSample)), &log))
	return log.Runs[0].Results
}

func junitCases(t *testing.T, run *model.Run) []junitCase {
	t.Helper()
	var suites junitSuites
	require.NoError(t, xml.Unmarshal([]byte(rendered(t, JUnit, run, inSample)), &suites))
	return suites.Suite.Cases
}

func TestCIFormatsNameOnlyWhatMatters(t *testing.T) {
	for _, f := range []Format{SARIF, JUnit, GitHub, GitLab, ValgrindXML} {
		got := rendered(t, f, sampleRun(), inSample)
		require.Contains(t, got, "header.c", f)
		for _, quiet := range []string{"old.c", "tls.c", "ring.c", "dash", sampleRoot + "/src"} {
			require.NotContains(t, got, quiet, f)
		}
	}
}

func TestCleanRunInCIFormats(t *testing.T) {
	run := runOf(model.Clean)
	require.Empty(t, rendered(t, GitHub, run, inSample))
	require.Equal(t, "[]\n", rendered(t, GitLab, run, inSample))
	require.Contains(t, rendered(t, SARIF, run, inSample), `"results": []`)
	require.Equal(t, []junitCase{{Class: "memtrack.mailq", Name: "leak check"}}, junitCases(t, run))
}

func TestAllowedLeaksAreWarnings(t *testing.T) {
	run := runOf(model.Clean, allowed(model.Definite, "", oneLeak().Leaks[0]))
	require.Contains(t, rendered(t, GitHub, run, inSample), "::warning file=src/list.c,line=12,")
	require.Equal(t, "warning", sarifResults(t, run)[0].Level)
	require.Equal(t, "minor", gitlabIssues(t, run, inSample)[0].Severity)
	require.NotContains(t, rendered(t, JUnit, run, inSample), "<failure")
}

func TestOneLineIsOneFinding(t *testing.T) {
	run := forkingSuite(50)
	run.Leaks[7].Stack[2].Line = 99
	issues := gitlabIssues(t, run, inSample)
	require.Len(t, issues, 1)
	require.Equal(t, "4,800 B in 150 blocks definitely lost, allocated in new_node.", issues[0].Description)
	require.Len(t, sarifResults(t, run), 1)
	require.Len(t, junitCases(t, run), 1)
	require.Equal(t, 1, strings.Count(rendered(t, GitHub, run, inSample), "::error"))
}

func TestFindingIDsAreUniqueAndSurviveEdits(t *testing.T) {
	ids := func(shift int, firstBytes uint64) map[int]string {
		run := runOf(model.Leaks,
			gating("same", firstBytes, 1, hook("malloc"), own("f", "a.c", 10+shift)),
			gating("same", 50, 1, hook("malloc"), own("f", "a.c", 20+shift)))
		byLine := make(map[int]string)
		for _, issue := range gitlabIssues(t, run, inSample) {
			byLine[issue.Location.Lines.Begin-shift] = issue.Fingerprint
		}
		cases := junitCases(t, run)
		require.NotEqual(t, cases[0].Name, cases[1].Name)
		return byLine
	}
	before := ids(0, 100)
	require.NotEqual(t, before[10], before[20])
	require.Equal(t, before, ids(7, 1))
}

func TestSARIFLocations(t *testing.T) {
	for want, stack := range map[string][]model.Frame{
		"src/my%20f%3Ai%25le%FF.c": {hook("malloc"), own("f", "src/my f:i%le\xff.c", 3)},
		"main.c":                   {hook("malloc"), own("vendored", "/opt/dep/dep.c", 3), own("main", "main.c", 4)},
		"file:///opt/dep/dep.c":    {hook("malloc"), own("vendored", "/opt/dep/dep.c", 3)},
		"libx.so":                  {hook("malloc"), {Module: "/opt/libx.so", Own: true}},
		"build/mailq":              nil,
	} {
		location := sarifResults(t, runOf(model.Leaks, gating("1", 1, 1, stack...)))[0].Locations[0].Physical
		require.Equal(t, want, location.Artifact.URI)
		require.Positive(t, location.Region.StartLine)
	}
	require.Equal(t, "memtrack", sarifResults(t, errorRun())[0].Locations[0].Physical.Artifact.URI)
	require.Contains(t, rendered(t, SARIF, errorRun(), inSample), `"executionSuccessful": false`)
	require.Equal(t, `{{0}} operator\[\](int)`, sarifMessage("{0} operator[](int)").Text)
}

func TestAnnotationEscapes(t *testing.T) {
	run := runOf(model.Leaks, gating("1", 24, 1, own("shop::load(int)", "a,b%0A.cc", 42)))
	require.Equal(t, "\n::error file=a%2Cb%250A.cc,line=42,title=Leak in shop%3A%3Aload::"+
		"24 B in 1 block definitely lost, allocated in shop::load.%0A  > shop::load(int)  a,b%250A.cc:42\n", rendered(t, GitHub, run, inSample))
}

func TestFindingsBeyondAServicesLimitAreCounted(t *testing.T) {
	got := rendered(t, GitHub, manyLeaks(25), inSample)
	require.Equal(t, 10, strings.Count(got, "::error"))
	require.Contains(t, got, "::16 more findings")
	require.NotContains(t, rendered(t, GitHub, manyLeaks(10), inSample), "more findings")

	issues := gitlabIssues(t, manyLeaks(5002), inSample)
	require.Len(t, issues, 5000)
	require.Contains(t, issues[4999].Description, "3 more findings")
}

func TestStepSummary(t *testing.T) {
	path := writeFile(t, filepath.Join(t.TempDir(), "summary"), "earlier")
	t.Setenv(stepSummaryVariable, path)
	o := Options{SourceRoot: sampleRoot, Stdout: io.Discard, Stderr: io.Discard, MaxEntries: -1}

	require.NoError(t, WriteAll([]Target{{Format: JSON}}, oneLeak(), o))
	require.Equal(t, "earlier", contents(t, path))
	require.NoError(t, WriteAll([]Target{{Format: GitHub}}, oneLeak(), o))
	require.True(t, strings.HasPrefix(contents(t, path), "earlier\n### memtrack: FAIL"))
	require.Contains(t, contents(t, path), "**Leak** in `src/list.c:12`")

	require.NoError(t, os.Truncate(path, largestSummary-2000))
	for range 5 {
		require.NoError(t, WriteAll([]Target{{Format: GitHub}}, manyLeaks(100), o))
	}
	require.LessOrEqual(t, len(contents(t, path)), largestSummary)
	require.True(t, strings.Contains(contents(t, path), "more did not fit"))

	t.Setenv(stepSummaryVariable, filepath.Join(path, "below a file"))
	require.ErrorContains(t, Target{Format: GitHub}.Check(), stepSummaryVariable)
}

func TestMarkdownCodeCannotBeClosedFromInside(t *testing.T) {
	require.Equal(t, "`` `<b>` ``", codeSpan("`<b>`"))
	require.Equal(t, "````text\n```\\n# x\n````\n\n", codeBlock([]string{"```\n# x"}))
}

func TestPathsAreRelativeToTheRepository(t *testing.T) {
	dir := t.TempDir()
	for _, file := range []string{"repo/.git/HEAD", "repo/sub/.git", "repo/sub/b.c", "repo/src/a.c", "repo/build/app", "plain/c.c"} {
		writeFile(t, filepath.Join(dir, file), "")
	}
	require.NoError(t, os.Symlink("repo", dir+"/link"))
	for name, tc := range map[string]struct{ cwd, variable, flag, file, want string }{
		"from a build directory":      {cwd: "repo/build", file: dir + "/repo/build/../src/a.c", want: "src/a.c"},
		"from outside":                {cwd: ".", file: dir + "/repo/src/a.c", want: "src/a.c"},
		"in a submodule":              {cwd: "repo", file: dir + "/repo/sub/b.c", want: "sub/b.c"},
		"built through a link":        {cwd: "repo", flag: ".", file: dir + "/link/src/a.c", want: "src/a.c"},
		"no repository":               {cwd: "plain", file: dir + "/plain/c.c", want: "c.c"},
		"a sibling with a like name":  {cwd: "repo", flag: ".", file: dir + "/repo2/a.c"},
		"GitHub's checkout":           {cwd: ".", variable: "GITHUB_WORKSPACE", file: dir + "/plain/c.c", want: "plain/c.c"},
		"GitLab's checkout":           {cwd: "plain", variable: "CI_PROJECT_DIR", file: dir + "/plain/c.c", want: "plain/c.c"},
		"a checkout in a directory":   {cwd: ".", variable: "GITHUB_WORKSPACE", file: dir + "/repo/sub/b.c", want: "sub/b.c"},
		"the flag beats the variable": {cwd: ".", variable: "CI_PROJECT_DIR", flag: "repo/src", file: dir + "/repo/src/a.c", want: "a.c"},
		"a mapped prefix":             {cwd: "repo", file: "./src/a.c", want: "src/a.c"},
		"mapped, built below the top": {cwd: "repo/build", file: "../src/a.c", want: "src/a.c"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(filepath.Join(dir, tc.cwd))
			if tc.variable != "" {
				t.Setenv(tc.variable, dir)
			}
			require.Equal(t, tc.want, findRepository(Options{SourceRoot: tc.flag}).relative(tc.file))
		})
	}
}
