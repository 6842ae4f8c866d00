package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"memtrack/internal/model"
	"memtrack/internal/report/ci"
	"memtrack/internal/report/valgrind"
	"memtrack/internal/report/words"
	"memtrack/internal/testenv"
	"memtrack/internal/testenv/sample"
)

var update = flag.Bool("update", false, "rewrite the golden files in testdata")

var inSample = Options{SourceRoot: sample.Root}

const (
	stepSummaryVariable = "GITHUB_STEP_SUMMARY"
	largestSummary      = 1 << 20
)

func TestMain(m *testing.M) {
	sample.IgnoreCI()
	m.Run()
}

func rendered(t testing.TB, f Format, run *model.Run, o Options) string {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, Write(&out, f, run, o))
	return out.String()
}

func contents(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func stepSummary(t *testing.T, run *model.Run, o Options) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "summary")
	t.Setenv(stepSummaryVariable, path)
	require.NoError(t, ci.AppendStepSummary(run, o))
	return contents(t, path)
}

func isControl(r rune) bool { return words.Printable(string(r)) != string(r) }

// verdictFormats leaves out the profiles, which have tests of their own.
func verdictFormats() []Format { return slices.DeleteFunc(Formats(), Format.NeedsProfile) }

func TestGoldenFiles(t *testing.T) {
	reports := map[string]string{
		"sampled.text":    rendered(t, Text, sample.Sampled(), inSample),
		"killed.text":     rendered(t, Text, sample.Killed(), inSample),
		"error.text":      rendered(t, Text, sample.Failed(), inSample),
		"sample.markdown": stepSummary(t, sample.Rich(), inSample),
	}
	for _, f := range verdictFormats() {
		reports["sample."+string(f)] = rendered(t, f, sample.Rich(), inSample)
		reports["explained."+string(f)] = rendered(t, f, sample.Explained(), inSample)
	}
	for _, f := range []Format{Text, JUnit, GitLab, ValgrindXML} {
		reports["sweep."+string(f)] = rendered(t, f, sample.Sweep(), inSample)
	}
	reports["sweep.markdown"] = stepSummary(t, sample.Sweep(), inSample)
	for _, f := range []Format{Text, JUnit, GitLab} {
		reports["defects."+string(f)] = rendered(t, f, sample.Defects(), inSample)
	}
	standIn, explained := valgrind.DefaultOptions(), sample.Explained()
	standIn.LeakCheck, standIn.Quiet = valgrind.LeakCheckFull, true
	reports["explained.valgrind-text"] = valgrind.Text(explained, explained.Root(), standIn)
	reports["explained.markdown"] = stepSummary(t, explained, inSample)
	for name, got := range reports {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join("testdata", name+".golden")
			if *update {
				sample.WriteFile(t, path, got)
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
		require.False(t, alarms[f](rendered(t, f, sample.RunOf(model.Clean), Options{})), f)
		require.False(t, alarms[f](rendered(t, f, sample.CleanSweep(), Options{})), f)
		for name, run := range map[string]*model.Run{
			"leak":                  sample.OneLeak(),
			"defects":               sample.Defects(),
			"sweep":                 sample.Sweep(),
			"stopped sweep":         stoppedSweep(),
			"killed":                sample.Killed(),
			"never reported":        sample.Failed(),
			"error without a cause": sample.RunOf(model.Error),
			"incomplete and bare":   sample.RunOf(model.Incomplete),
			"failed without a leak": sample.RunOf(model.Leaks),
			"no verdict":            {},
		} {
			require.True(t, alarms[f](rendered(t, f, run, Options{})), "%s as %s", name, f)
			require.True(t, alarms[f](rendered(t, f, run, Options{Show: []model.Kind{}})), "%s as %s, listing nothing", name, f)
		}
	}
}

func TestErrorsShowBesideLeaks(t *testing.T) {
	run := sample.OneLeak()
	run.Errors = []string{"events were lost"}
	for _, f := range verdictFormats() {
		require.Contains(t, rendered(t, f, run, Options{}), "events were lost", f)
	}
}

func TestEstimatesAreMarkedInEveryFormat(t *testing.T) {
	for _, f := range []Format{Text, SARIF, JUnit, GitHub, GitLab} {
		got := rendered(t, f, sample.Sampled(), inSample)
		require.Contains(t, got, "~4.0 MiB in ~4,096 blocks", f)
		require.Contains(t, got, "interval: 2.0 MiB to 7.0 MiB, 2,048 to 7,168 blocks", f)
	}
	require.Contains(t, rendered(t, ValgrindXML, sample.Sampled(), inSample), "estimated")
}

// runSaying has text in every string of a run.
func runSaying(text string) *model.Run {
	frame := sample.Own(text, "src/"+text, 3)
	foreign := model.Frame{Function: text, Module: text + ".so"}
	bare := model.Frame{Module: text, Own: true}
	run := sample.RunOf(model.Leaks, sample.Gating(text, 8, 1, sample.Hook(text), foreign, frame, frame), sample.Gating("f", 4, 1, sample.Hook("malloc"), bare),
		sample.Allowed(model.Definite, text+".", sample.Gating("s", 2, 1, frame)))
	changes := []model.CountChange{{Stack: []model.Frame{foreign, frame}}, {}}
	run.Leaks[0].Test, run.Leaks[0].LostAt = text, &model.Loss{
		How: model.Overwritten, Holder: text, Stack: []model.Frame{foreign, frame},
		References: &model.References{Member: text, Changes: changes},
	}
	run.Leaks[1].LostAt = &model.Loss{How: model.Unexplained, Reason: text}
	defect := sample.Defect(model.MismatchedFree, text, sample.Hook(text), foreign, frame)
	defect.Test, defect.Access, defect.Space = text, text, text
	defect.AllocatedStack, defect.FreedStack = []model.Frame{foreign, frame}, []model.Frame{bare}
	defect.Descriptors = []model.Descriptor{{Type: text, Target: text}}
	run.Defects = []model.Defect{defect, sample.Defect(model.Overflow, text)}
	run.Defects[1].Access, run.Defects[1].Noticed = text, model.Notice(text)
	run.Processes = []model.Process{sample.Exited(1, text, text, text), sample.Exited(2, text)}
	injected := &model.Injection{Stack: []model.Frame{sample.Hook(text), foreign, frame}, Command: text, Runs: 2}
	run.Leaks[0].Injected, run.Defects[0].Injected, run.Processes[0].Injected = injected, injected, injected
	run.Sweep = &model.Sweep{Stopped: text}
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
		options.GenSuppressions = func(model.Finding) string { return "{\n   " + text + "\n}\n" }
		standIn := valgrind.DefaultOptions()
		standIn.LeakCheck, standIn.ListErrors = valgrind.LeakCheckFull, true
		standIn.GenSuppressions = func(model.Finding) string { return "{\n   " + text + "\n}\n" }
		var log, document bytes.Buffer
		log.WriteString(valgrind.Text(run, run.Root(), standIn))
		require.NoError(t, valgrind.WriteXML(&document, run, []*model.Process{run.Root()}, standIn))
		reports := map[Format]string{"log": log.String(), "xml": document.String(), "summary": stepSummary(t, run, options)}
		for _, format := range verdictFormats() {
			reports[format] = rendered(t, format, run, options)
		}

		for format, got := range reports {
			require.True(t, utf8.ValidString(got), format)
			require.NotContains(t, got, "##[", format)
			commands := 0
			for line := range strings.SplitSeq(got, "\n") {
				require.False(t, strings.ContainsFunc(line, isControl), "%s: %q", format, line)
				if strings.HasPrefix(strings.TrimSpace(line), "::") {
					commands++
				}
			}
			switch format {
			case GitHub:
				commands -= 5 // The run's error, its two leaks and its two defects.
			case JSON, SARIF, GitLab:
				require.True(t, json.Valid([]byte(got)), format)
			case JUnit, ValgrindXML, "xml":
				requireWellFormed(t, got)
			}
			require.Zero(t, commands, format)
		}
		saved, err := model.Read(strings.NewReader(reports[JSON]))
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

func TestRenderingLeavesTheRunUnchanged(t *testing.T) {
	for _, build := range []func() *model.Run{sample.Rich, sample.Explained} {
		run := build()
		for _, f := range verdictFormats() {
			rendered(t, f, run, inSample)
		}
		require.Equal(t, build(), run)
	}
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

func TestCIFormatsNameOnlyWhatMatters(t *testing.T) {
	for _, f := range []Format{SARIF, JUnit, GitHub, GitLab, ValgrindXML} {
		got := rendered(t, f, sample.Rich(), inSample)
		require.Contains(t, got, "header.c", f)
		for _, quiet := range []string{"old.c", "tls.c", "ring.c", "dash", sample.Root + "/src"} {
			require.NotContains(t, got, quiet, f)
		}
	}
}

func TestStepSummary(t *testing.T) {
	path := sample.WriteFile(t, filepath.Join(t.TempDir(), "summary"), "earlier")
	t.Setenv(stepSummaryVariable, path)
	o := Options{SourceRoot: sample.Root, Stdout: io.Discard, Stderr: io.Discard, MaxEntries: -1}

	require.NoError(t, WriteAll([]Target{{Format: JSON}}, sample.OneLeak(), o))
	require.Equal(t, "earlier", contents(t, path))
	require.NoError(t, WriteAll([]Target{{Format: GitHub}}, sample.OneLeak(), o))
	require.True(t, strings.HasPrefix(contents(t, path), "earlier\n### memtrack: FAIL"))
	require.Contains(t, contents(t, path), "**Leak** in `src/list.c:12`")

	require.NoError(t, os.Truncate(path, largestSummary-2000))
	for range 5 {
		require.NoError(t, WriteAll([]Target{{Format: GitHub}}, sample.ManyLeaks(100), o))
	}
	require.LessOrEqual(t, len(contents(t, path)), largestSummary)
	require.True(t, strings.Contains(contents(t, path), "more did not fit"))

	t.Setenv(stepSummaryVariable, filepath.Join(path, "below a file"))
	require.ErrorContains(t, Check([]Target{{Format: GitHub}}, o), stepSummaryVariable)
}

func TestColourOnlyOnATerminal(t *testing.T) {
	onTerminal := func() string {
		master, err := os.OpenFile(testenv.File(t, "pseudo-terminals", "/dev/ptmx"), os.O_RDWR|unix.O_NOCTTY, 0)
		require.NoError(t, err)
		defer func() { require.NoError(t, master.Close()) }()
		require.NoError(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
		number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
		require.NoError(t, err)
		terminal, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_WRONLY|unix.O_NOCTTY, 0)
		require.NoError(t, err)
		require.NoError(t, Write(terminal, Text, sample.OneLeak(), Options{}))
		require.NoError(t, terminal.Close())
		screen, _ := io.ReadAll(master) // A closed terminal ends in EIO.
		require.Contains(t, string(screen), "FAIL")
		return string(screen)
	}
	t.Setenv("TERM", "xterm")
	require.Contains(t, onTerminal(), "\x1b[1;31mFAIL\x1b[0m")
	t.Setenv("NO_COLOR", "0")
	require.NotContains(t, onTerminal(), "\x1b")
	t.Setenv("NO_COLOR", "")
	t.Setenv("TERM", "dumb")
	require.NotContains(t, onTerminal(), "\x1b")
}
