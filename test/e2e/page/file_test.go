package page

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

func contents(t *testing.T, path string) string {
	t.Helper()
	return rig.ReadFile(t, path)
}

func TestThePageAndTheNoticesCarryTheScriptsLicences(t *testing.T) {
	notices := rig.Command{Argv: []string{rig.Repository("packaging", "notices"), "./cmd/collect"}, Dir: rig.Repository()}.Run(t)
	require.Zero(t, notices.Status, notices.Stderr)
	for _, text := range []string{contents(t, page(t, 0, "report", asJSON(t, cleanRun()))), notices.Stdout} {
		require.Regexp(t, `==== d3-flame-graph/LICENSE, [\d.]+ ====\s+Apache License`, text)
		require.Regexp(t, `==== d3-selection/LICENSE, [\d.]+ ====\s+Copyright [\d-]+ Mike Bostock`, text)
	}
}

func TestTheLibraryAloneSaysHowToGetAPage(t *testing.T) {
	path := filepath.Join(rig.Directory(t), "report.html")
	result := rig.Command{Argv: []string{shop(t)}}.With("LD_PRELOAD="+rig.Library(), "MEMTRACK_REPORT=html="+path).Run(t)
	require.Contains(t, result.Stderr, "MEMTRACK_RECORD=FILE")
	require.Contains(t, result.Stderr, "collect report FILE")
	require.NoFileExists(t, path)
	require.False(t, strings.Contains(contents(t, rig.Library()), "d3-flame-graph"), "the page is inside the library")
}

func TestNamesStayText(t *testing.T) {
	const (
		markup = `</script><!--<script>"'&lt;<img src=x onerror=console.log(1)>{{policy}}`
		name   = markup + "\xff\u202e\n"
		shown  = markup + `\xff\u202e\n`
	)
	frames := stackOf("x", "main")
	frames[1] = model.Frame{Function: name[:20] + "\xff", File: "/src/" + name, Line: 3, Module: "/srv/<b>", Address: 1, Own: true}
	frames[2].Function = "operator new[](unsigned long)::{lambda(a+b*)#1}"
	var tree model.Tree
	lost := model.Amount{Bytes: 64, Blocks: 1}
	site := model.Site{Call: tree.Add(frames, false), Allocated: lost, Peak: lost, Live: lost, Leaked: lost}
	pooled := site
	pooled.Space, pooled.Actor = name, 1

	run := cleanRun()
	run.Verdict, run.Errors, run.Warnings = model.Leaks, []string{name}, []string{name}
	run.Leaks = []model.Leak{{Process: 1, PID: 400, Kind: model.Definite, Bytes: 64, Blocks: 1, Gating: true, Own: true, Stack: frames}}
	run.Processes[0].Argv = []string{"app", "</title></code><b>", name}
	run.Processes[0].Profile = &model.Profile{
		Frames: tree.Frames, Calls: tree.Calls, Sites: []model.Site{site, pooled}, Actors: []model.Owner{{Name: "__proto__"}, {Name: name}},
	}
	path := page(t, 0, "report", asRecording(t, run))
	require.True(t, utf8.ValidString(contents(t, path)))

	p := open(t, path)
	// A recording keeps some strings as JSON, which has already replaced their invalid bytes.
	either := strings.NewReplacer("\ufffd", `\xff`)
	require.Equal(t, "error: "+shown+"\nwarning: "+shown, either.Replace(p.text(".problems")))
	require.Contains(t, p.text("#command"), "</title></code><b>")
	require.Contains(t, either.Replace(p.text("#leaks .stack")), shown+":3")
	require.Contains(t, p.hover(".frame", markup[:20]), "in <b>")
	require.Equal(t, 2, evaluate[int](p, `[...document.querySelectorAll("option")].filter(o => o.textContent.includes(a)).length`, markup))
	p.click("#sites .opener", "")
	for _, query := range []string{"new[](unsigned long)::{lambda(a+b*)", "</script><!--"} {
		p.search("no such name", "0 B, 0.0%")
		p.search(query, "64 B, 100.0%")
	}
	require.Equal(t, 3, p.count("script"))
	require.Zero(t, p.count("img, h1 b, code b, .frame b, #tooltip b"))
}
