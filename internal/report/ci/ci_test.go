package ci

import (
	"encoding/json"
	"encoding/xml"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/report/view"
	"memtrack/internal/testenv/sample"
)

var inSample = view.Options{SourceRoot: sample.Root}

func TestMain(m *testing.M) {
	sample.IgnoreCI()
	m.Run()
}

func gitlabIssues(t *testing.T, run *model.Run, o view.Options) []gitlabIssue {
	t.Helper()
	var issues []gitlabIssue
	require.NoError(t, json.Unmarshal([]byte(sample.Render(t, GitLab, run, o)), &issues))
	return issues
}

func sarifResults(t *testing.T, run *model.Run) []sarifResult {
	t.Helper()
	var log sarifLog
	require.NoError(t, json.Unmarshal([]byte(sample.Render(t, SARIF, run, inSample)), &log))
	return log.Runs[0].Results
}

func junitCases(t *testing.T, run *model.Run) []junitCase {
	t.Helper()
	var suites junitSuites
	require.NoError(t, xml.Unmarshal([]byte(sample.Render(t, JUnit, run, inSample)), &suites))
	return suites.Suite.Cases
}

func TestCleanRunInCIFormats(t *testing.T) {
	run := sample.RunOf(model.Clean)
	require.Empty(t, sample.Render(t, GitHub, run, inSample))
	require.Equal(t, "[]\n", sample.Render(t, GitLab, run, inSample))
	require.Contains(t, sample.Render(t, SARIF, run, inSample), `"results": []`)
	require.Equal(t, []junitCase{{Class: "memtrack.mailq", Name: "leak check"}}, junitCases(t, run))
}

func TestAllowedLeaksAreWarnings(t *testing.T) {
	run := sample.RunOf(model.Clean, sample.Allowed(model.Definite, "", sample.OneLeak().Leaks[0]))
	require.Contains(t, sample.Render(t, GitHub, run, inSample), "::warning file=src/list.c,line=12,")
	require.Equal(t, "warning", sarifResults(t, run)[0].Level)
	require.Equal(t, "minor", gitlabIssues(t, run, inSample)[0].Severity)
	require.NotContains(t, sample.Render(t, JUnit, run, inSample), "<failure")
}

func TestOneLineIsOneFinding(t *testing.T) {
	run := sample.ForkingSuite(50)
	run.Leaks[7].Stack[2].Line = 99
	issues := gitlabIssues(t, run, inSample)
	require.Len(t, issues, 1)
	require.Equal(t, "4,800 B in 150 blocks definitely lost, allocated in new_node.", issues[0].Description)
	require.Len(t, sarifResults(t, run), 1)
	require.Len(t, junitCases(t, run), 1)
	require.Equal(t, 1, strings.Count(sample.Render(t, GitHub, run, inSample), "::error"))
}

func TestFindingIDsAreUniqueAndSurviveEdits(t *testing.T) {
	ids := func(shift int, firstBytes uint64) map[int]string {
		run := sample.RunOf(model.Leaks,
			sample.Gating("same", firstBytes, 1, sample.Hook("malloc"), sample.Own("f", "a.c", 10+shift)),
			sample.Gating("same", 50, 1, sample.Hook("malloc"), sample.Own("f", "a.c", 20+shift)))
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
		"src/my%20f%3Ai%25le%FF.c": {sample.Hook("malloc"), sample.Own("f", "src/my f:i%le\xff.c", 3)},
		"main.c":                   {sample.Hook("malloc"), sample.Own("vendored", "/opt/dep/dep.c", 3), sample.Own("main", "main.c", 4)},
		"file:///opt/dep/dep.c":    {sample.Hook("malloc"), sample.Own("vendored", "/opt/dep/dep.c", 3)},
		"libx.so":                  {sample.Hook("malloc"), {Module: "/opt/libx.so", Own: true}},
		"build/mailq":              nil,
	} {
		location := sarifResults(t, sample.RunOf(model.Leaks, sample.Gating("1", 1, 1, stack...)))[0].Locations[0].Physical
		require.Equal(t, want, location.Artifact.URI)
		require.Positive(t, location.Region.StartLine)
	}
	require.Equal(t, "memtrack", sarifResults(t, sample.Failed())[0].Locations[0].Physical.Artifact.URI)
	require.Contains(t, sample.Render(t, SARIF, sample.Failed(), inSample), `"executionSuccessful": false`)
	require.Equal(t, `{{0}} operator\[\](int)`, sarifMessage("{0} operator[](int)").Text)
}

func TestAnnotationEscapes(t *testing.T) {
	run := sample.RunOf(model.Leaks, sample.Gating("1", 24, 1, sample.Own("shop::load(int)", "a,b%0A.cc", 42)))
	require.Equal(t, "\n::error file=a%2Cb%250A.cc,line=42,title=Leak in shop%3A%3Aload::"+
		"24 B in 1 block definitely lost, allocated in shop::load.%0A  > shop::load(int)  a,b%250A.cc:42\n", sample.Render(t, GitHub, run, inSample))
}

func TestFindingsBeyondAServicesLimitAreCounted(t *testing.T) {
	got := sample.Render(t, GitHub, sample.ManyLeaks(25), inSample)
	require.Equal(t, 10, strings.Count(got, "::error"))
	require.Contains(t, got, "::16 more findings")
	require.NotContains(t, sample.Render(t, GitHub, sample.ManyLeaks(10), inSample), "more findings")

	issues := gitlabIssues(t, sample.ManyLeaks(5002), inSample)
	require.Len(t, issues, 5000)
	require.Contains(t, issues[4999].Description, "3 more findings")
}

func TestMarkdownCodeCannotBeClosedFromInside(t *testing.T) {
	require.Equal(t, "`` `<b>` ``", codeSpan("`<b>`"))
	require.Equal(t, "````text\n```\\n# x\n````\n\n", codeBlock([]string{"```\n# x"}))
}
