package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"flag"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite the golden files in testdata")

// verdictFormats leaves out the profiles, which have tests of their own.
func verdictFormats() []Format { return slices.DeleteFunc(Formats(), Format.NeedsProfile) }

func TestGoldenFiles(t *testing.T) {
	reports := map[string]string{
		"sampled.text":    rendered(t, Text, sampledRun(), inSample),
		"killed.text":     rendered(t, Text, killedRun(), inSample),
		"error.text":      rendered(t, Text, errorRun(), inSample),
		"sample.markdown": stepSummary(sampleRun(), inSample, largestSummary),
	}
	for _, f := range verdictFormats() {
		reports["sample."+string(f)] = rendered(t, f, sampleRun(), inSample)
	}
	for name, got := range reports {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join("testdata", name+".golden")
			if *update {
				writeFile(t, path, got)
			}
			require.Equal(t, contents(t, path), got)
		})
	}
}

func TestOnlyACleanRunReadsAsClean(t *testing.T) {
	// Each of these is in its format exactly when something is amiss.
	alarms := map[Format]func(string) bool{
		Text:        func(s string) bool { return !strings.Contains(s, "PASS") && !strings.Contains(s, "no leaks") },
		JSON:        func(s string) bool { return !strings.Contains(s, `"clean"`) },
		SARIF:       func(s string) bool { return strings.Contains(s, `"ruleId"`) },
		JUnit:       func(s string) bool { return strings.Contains(s, "<error") || strings.Contains(s, "<failure") },
		GitHub:      func(s string) bool { return strings.Contains(s, "\n::") },
		GitLab:      func(s string) bool { return strings.Contains(s, `"check_name"`) },
		ValgrindXML: func(s string) bool { return strings.Contains(s, "<error>") },
	}
	for _, f := range verdictFormats() {
		require.False(t, alarms[f](rendered(t, f, runOf(model.Clean), Options{})), f)
		for name, run := range map[string]*model.Run{
			"leak":                  oneLeak(),
			"killed":                killedRun(),
			"never reported":        errorRun(),
			"error without a cause": runOf(model.Error),
			"incomplete and bare":   runOf(model.Incomplete),
			"failed without a leak": runOf(model.Leaks),
			"no verdict":            {},
		} {
			require.True(t, alarms[f](rendered(t, f, run, Options{})), "%s as %s", name, f)
			require.True(t, alarms[f](rendered(t, f, run, Options{Show: []model.Kind{}})), "%s as %s, listing nothing", name, f)
		}
	}
}

func TestErrorsShowBesideLeaks(t *testing.T) {
	run := oneLeak()
	run.Errors = []string{"events were lost"}
	for _, f := range verdictFormats() {
		require.Contains(t, rendered(t, f, run, Options{}), "events were lost", f)
	}
}

func TestEstimatesAreMarkedInEveryFormat(t *testing.T) {
	for _, f := range []Format{Text, SARIF, JUnit, GitHub, GitLab} {
		got := rendered(t, f, sampledRun(), inSample)
		require.Contains(t, got, "~4.0 MiB in ~4,096 blocks", f)
		require.Contains(t, got, "interval: 2.0 MiB to 7.0 MiB, 2,048 to 7,168 blocks", f)
	}
	require.Contains(t, rendered(t, ValgrindXML, sampledRun(), inSample), "estimated")
}

// runSaying has text in every string of a run.
func runSaying(text string) *model.Run {
	frame := own(text, "src/"+text, 3)
	foreign := model.Frame{Function: text, Module: text + ".so"}
	bare := model.Frame{Module: text, Own: true}
	run := runOf(model.Leaks, gating(text, 8, 1, hook(text), foreign, frame, frame), gating("f", 4, 1, hook("malloc"), bare),
		allowed(model.Definite, text+".", gating("s", 2, 1, frame)))
	run.Processes = []model.Process{exited(1, text, text, text), exited(2, text)}
	run.Errors, run.Warnings = []string{text}, []string{text}
	run.UnmetBaseline = []model.BaselineRef{{Fingerprint: text, Functions: []string{text}}}
	run.UnusedSuppressions = []model.SuppressionRef{{Name: text, File: text}}
	return run
}

func FuzzUsersTextStaysText(f *testing.F) {
	for _, seed := range []string{
		"\"'<a>&amp;]]>%0A%,::x", "a\n::error::forged\r\n==1== b", "\x1b[2J\x00\x7f\u009b\u202e\uffff", "\xff\xc3", "::stop-commands::x",
		"##[error]x", "```\n# `x`", "operator", "operator(", "{0} [a](1)", "",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		run, options := runSaying(text), inSample
		options.GenSuppressions = func(model.Leak) string { return "{\n   " + text + "\n}\n" }
		valgrind := DefaultValgrindOptions()
		valgrind.LeakCheck, valgrind.ListSuppressions, valgrind.GenSuppressions = LeakCheckFull, true, options.GenSuppressions
		var log, document bytes.Buffer
		require.NoError(t, WriteValgrindText(&log, run, 1, valgrind))
		require.NoError(t, WriteValgrindXML(&document, run, 1, valgrind))
		reports := map[Format]string{"log": log.String(), "xml": document.String(), "summary": stepSummary(run, options, largestSummary)}
		for _, format := range verdictFormats() {
			reports[format] = rendered(t, format, run, options)
		}

		for format, got := range reports {
			require.True(t, utf8.ValidString(got), format)
			require.NotContains(t, got, runnerMarker, format)
			commands := 0
			for line := range strings.SplitSeq(got, "\n") {
				require.False(t, strings.ContainsFunc(line, isControl), "%s: %q", format, line)
				if strings.HasPrefix(strings.TrimSpace(line), "::") {
					commands++
				}
			}
			switch format {
			case GitHub:
				commands -= 3 // The run's error and its two leaks.
			case JSON, SARIF, GitLab:
				require.True(t, json.Valid([]byte(got)), format)
			case JUnit, ValgrindXML, "xml":
				requireWellFormed(t, got)
			}
			require.Zero(t, commands, format)
		}
		saved, err := Read(strings.NewReader(reports[JSON]))
		require.NoError(t, err)
		require.Equal(t, string([]rune(text)), saved.Processes[0].Argv[0])
	})
}

func requireWellFormed(t *testing.T, document string) {
	t.Helper()
	for decoder := xml.NewDecoder(strings.NewReader(document)); ; {
		_, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return
		}
		require.NoError(t, err)
	}
}

func TestPrintable(t *testing.T) {
	for in, want := range map[string]string{
		"naïve 名前 <%>":     "naïve 名前 <%>",
		"a\r\n\tb":         `a\r\n\tb`,
		"\x1b[31m\xff":     `\x1b[31m\xff`,
		"\u009b\u202e":     `\u009b\u202e`,
		"\ufffd is valid":  "\ufffd is valid",
		"  ::error::x":     `  \x3a:error::x`,
		"a::b ##[error] c": `a::b ##\x5berror] c`,
	} {
		require.Equal(t, want, printable(in))
		require.Equal(t, want, printable(want))
	}
}

func TestRenderingLeavesTheRunUnchanged(t *testing.T) {
	run := sampleRun()
	for _, f := range verdictFormats() {
		rendered(t, f, run, inSample)
	}
	require.Equal(t, sampleRun(), run)
}

// Every program that preloads the library pays for loading what this package imports.
func TestImportsStaySmall(t *testing.T) {
	out, err := exec.Command(testenv.Program(t, "go"), "list", "-deps", ".").Output()
	require.NoError(t, err)
	imports := strings.Fields(string(out))
	require.Contains(t, imports, "encoding/json")
	for _, heavy := range []string{"net", "net/http", "text/template", "html/template", "regexp", "github.com/spf13/cobra", "github.com/spf13/pflag"} {
		require.NotContains(t, imports, heavy)
	}
}
