package report

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/report/text"
	"memtrack/internal/testenv/sample"
)

func TestEveryFormatCarriesTheLossAndTheTest(t *testing.T) {
	run := sample.Explained()
	reports := map[Format]string{"summary": stepSummary(t, run, inSample)}
	for _, f := range verdictFormats() {
		reports[f] = rendered(t, f, run, inSample)
	}
	for f, got := range reports {
		for _, want := range []string{"Spool.Requeue", "message_free", "subject", "refs", "did not allocate the block"} {
			require.Contains(t, got, want, f)
		}
		if f != JSON {
			require.Contains(t, got, "a new route to a known site", f)
		}
	}
	require.Contains(t, reports[GitHub], "::error file=src/message.c,line=52,title=Leak in message_free::")
	require.Equal(t, 1, strings.Count(reports[Text], "did not allocate the block"))
	require.Equal(t, 1, strings.Count(reports["summary"], "did not allocate the block"))
}

func TestExplainingKeepsTheIdentitiesOfFindings(t *testing.T) {
	identities := func(run *model.Run) []string {
		return regexp.MustCompile(`"fingerprint": "\w+"`).FindAllString(rendered(t, GitLab, run, inSample), -1)
	}
	plain := sample.Explained()
	for i := range plain.Leaks {
		plain.Leaks[i].LostAt = nil
	}
	require.Len(t, identities(plain), 4)
	require.Equal(t, identities(plain), identities(sample.Explained()))
}

func TestExplainIsOfferedOnlyWhereItCouldHelp(t *testing.T) {
	require.Regexp(t, `--explain .*\n$`, rendered(t, Text, sample.OneLeak(), inSample))
	require.Contains(t, stepSummary(t, sample.OneLeak(), inSample), "--explain")
	require.NotContains(t, rendered(t, Text, sample.OneLeak(), Options{NoRerun: true}), "--explain")
	for name, change := range map[string]func(*model.Run){
		"sampled":      func(r *model.Run) { r.SampleInterval = 4096 },
		"not definite": func(r *model.Run) { r.Leaks[0].Kind = model.Possible },
		"not failing":  func(r *model.Run) { r.Leaks[0].Gating, r.Verdict = false, model.Clean },
		"running":      func(r *model.Run) { r.Processes[0].End = model.Running },
		"tried":        func(r *model.Run) { r.Leaks[0].LostAt = &model.Loss{How: model.Unexplained} },
	} {
		run := sample.OneLeak()
		change(run)
		require.NotContains(t, sample.Render(t, text.Run, run, inSample), "--explain", name)
	}
}

func TestALeakIsTheFailureOfEachTestThatHasIt(t *testing.T) {
	inTest := func(test, function string, bytes uint64) model.Leak {
		leak := sample.Gating(function, bytes, 1, sample.Hook("malloc"), sample.Own(function, "a.c", len(function)))
		leak.Test = test
		return leak
	}
	run := sample.RunOf(model.Leaks,
		inTest("Buffer.Drops", "SetUp", 100), inTest("Sizes/Buffer.Grows/2", "SetUp", 50), inTest("Buffer.Drops", "body", 7))
	require.Contains(t, rendered(t, Text, run, inSample), "in tests Buffer.Drops, Sizes/Buffer.Grows/2\n")
	var document struct {
		Suite struct {
			Failures int `xml:"failures,attr"`
			Cases    []struct {
				Name    string `xml:"name,attr"`
				Failure string `xml:"failure"`
			} `xml:"testcase"`
		} `xml:"testsuite"`
	}
	require.NoError(t, xml.Unmarshal([]byte(rendered(t, JUnit, run, inSample)), &document))
	cases := document.Suite.Cases
	require.Len(t, cases, 2)
	require.Equal(t, 2, document.Suite.Failures)
	require.Equal(t, []string{"Buffer.Drops", "Sizes/Buffer.Grows/2"}, []string{cases[0].Name, cases[1].Name})
	require.Regexp(t, `(?s)^100 B in 1 block.*\n7 B in 1 block`, cases[0].Failure)
	require.Regexp(t, `^50 B in 1 block`, cases[1].Failure)
}

// A pieceMeter keeps what is written, and the size of the largest piece.
type pieceMeter struct {
	all     bytes.Buffer
	largest int
}

func (m *pieceMeter) Write(data []byte) (int, error) {
	m.largest = max(m.largest, len(data))
	return m.all.Write(data)
}

func TestLargeReportsAreWrittenInPieces(t *testing.T) {
	const count = 12_000
	run := sample.ManyLeaks(count)
	var asJSON, asXML pieceMeter
	require.NoError(t, Write(&asJSON, JSON, run, inSample))
	require.NoError(t, Write(&asXML, ValgrindXML, run, inSample))
	for _, m := range []*pieceMeter{&asJSON, &asXML} {
		require.Less(t, m.largest, m.all.Len()/3)
	}
	require.Less(t, bytes.Count(asJSON.all.Bytes(), []byte("\n")), count+100, "each leak is one line")
	saved, err := model.Read(&asJSON.all)
	require.NoError(t, err)
	require.Equal(t, run, saved)
	requireWellFormed(t, asXML.all.String())
	require.Contains(t, asXML.all.String(), fmt.Sprintf("<unique>%#x</unique>", count+1))
}
