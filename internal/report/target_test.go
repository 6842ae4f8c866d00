package report

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv/sample"
)

func TestParseTarget(t *testing.T) {
	for spec, want := range map[string]Target{
		"text":                    {Format: Text},
		"json=-":                  {JSON, "-"},
		"valgrind-xml=a=%p%%.xml": {ValgrindXML, "a=%p%%.xml"},
	} {
		got, err := ParseTarget(spec)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	for spec, want := range map[string]string{
		"jsno=x":    `unknown report format "jsno"; use one of text, json, sarif, junit, github, gitlab, valgrind-xml`,
		"":          "unknown report format",
		"json=":     "has no path",
		"json=%d":   "unknown % code",
		"json=100%": "unknown % code",
	} {
		_, err := ParseTarget(spec)
		require.ErrorContains(t, err, want)
	}
}

func TestCheck(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	require.NoError(t, Check([]Target{{JSON, "r.%p"}, {JSON, "r.%p"}, {SARIF, os.DevNull}, {JUnit, os.DevNull}, {Text, "/dev/stdout"}}, Options{}))
	require.ErrorContains(t, Check([]Target{{JSON, "no/r"}}, Options{}), `json report: cannot write "no/r": no such file or directory; create its directory`)
	require.ErrorContains(t, Check([]Target{{JSON, "r"}, {SARIF, dir + "/./r"}}, Options{}), "the json and sarif reports both go to")
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)
}

func writeAll(t *testing.T, run *model.Run, o Options, targets ...Target) (stdout, stderr string, err error) {
	t.Helper()
	var out, errOut bytes.Buffer
	o.Stdout, o.Stderr = &out, &errOut
	err = WriteAll(targets, run, o)
	return out.String(), errOut.String(), err
}

func TestWriteAllRoutes(t *testing.T) {
	text, json := rendered(t, Text, sample.OneLeak(), Options{}), rendered(t, JSON, sample.OneLeak(), Options{})
	for name, tc := range map[string]struct {
		targets        []Target
		stdout, stderr string
	}{
		"nothing asked":   {stderr: text},
		"json by default": {targets: []Target{{Format: JSON}, {Format: JSON}}, stdout: json, stderr: text},
		"json by name":    {targets: []Target{{JSON, "/dev/stdout"}}, stdout: json, stderr: text},
		"text by default": {targets: []Target{{Format: Text}}, stderr: text},
		"text to stdout":  {targets: []Target{{Text, "-"}}, stdout: text},
		"text discarded":  {targets: []Target{{Text, os.DevNull}}},
	} {
		t.Run(name, func(t *testing.T) {
			stdout, stderr, err := writeAll(t, sample.OneLeak(), Options{}, tc.targets...)
			require.NoError(t, err)
			require.Equal(t, tc.stdout, stdout)
			require.Equal(t, tc.stderr, stderr)
		})
	}
}

func TestWriteAllGoesOnAfterAFailure(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "100%p")
	require.NoError(t, os.Mkdir(dir, 0o755))
	good := Target{JSON, "%p-%%p.json"}.In(dir)
	_, stderr, err := writeAll(t, sample.OneLeak(), Options{RootPID: 77},
		Target{SARIF, "/dev/full"}, good, Target{JUnit, "no/r"}.In(dir), Target{GitLab, good.Path})
	require.ErrorContains(t, err, `sarif report: cannot write "/dev/full": no space left on device`)
	require.ErrorContains(t, err, "junit report: cannot write")
	require.ErrorContains(t, err, "the json and gitlab reports both go to")
	require.Equal(t, rendered(t, JSON, sample.OneLeak(), Options{}), contents(t, filepath.Join(dir, "77-%p.json")))
	require.Contains(t, stderr, "FAIL")
}

func TestQuietWhenClean(t *testing.T) {
	leak := sample.OneLeak().Leaks[0]
	warned := sample.RunOf(model.Clean)
	warned.Warnings = []string{"threads could not be stopped"}
	for name, tc := range map[string]struct {
		run   *model.Run
		quiet bool
	}{
		"clean":             {sample.RunOf(model.Clean), true},
		"in the baseline":   {sample.RunOf(model.Clean, sample.Allowed(model.Definite, model.InBaseline, leak)), true},
		"of a hidden kind":  {sample.RunOf(model.Clean, sample.Allowed(model.Possible, "", leak)), true},
		"listed but passes": {sample.RunOf(model.Clean, sample.Allowed(model.Definite, "", leak)), false},
		"with a warning":    {warned, false},
		"incomplete":        {sample.RunOf(model.Incomplete), false},
	} {
		stdout, stderr, err := writeAll(t, tc.run, Options{QuietWhenClean: true}, Target{Format: JSON})
		require.NoError(t, err)
		require.NotEmpty(t, stdout, name)
		require.Equal(t, tc.quiet, stderr == "", name)
	}
}

func TestHTMLNeedsAWriter(t *testing.T) {
	targets := []Target{{HTML, "-"}}
	require.ErrorContains(t, Check(targets, Options{}), "html report: the library alone cannot write html")
	_, _, err := writeAll(t, sample.OneLeak(), Options{}, targets...)
	require.ErrorIs(t, err, errNoHTML)

	o := Options{HTML: func(w io.Writer, run *model.Run, _ Options) error {
		_, err := io.WriteString(w, string(run.Verdict))
		return err
	}}
	require.NoError(t, Check(targets, o))
	stdout, _, err := writeAll(t, sample.OneLeak(), o, targets...)
	require.NoError(t, err)
	require.Equal(t, "leaks", stdout)
}
