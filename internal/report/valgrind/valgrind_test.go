package valgrind

import (
	"bytes"
	"encoding/xml"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/internal/testenv/sample"
)

// parsedValgrind is what a consumer reads from protocol 4.
type parsedValgrind struct {
	Version int        `xml:"protocolversion"`
	Argv    xmlArgv    `xml:"args>argv"`
	States  []string   `xml:"status>state"`
	Errors  []xmlError `xml:"error"`
	Used    xmlCounts  `xml:"suppcounts"`
}

func parseValgrind(t *testing.T, document string) parsedValgrind {
	t.Helper()
	var parsed parsedValgrind
	require.NoError(t, xml.Unmarshal([]byte(document), &parsed))
	for i := range parsed.Errors {
		parsed.Errors[i].Unique = ""
	}
	return parsed
}

// kindsRun is the run of testdata/kinds.c, with the stacks that Valgrind saw.
func kindsRun(t *testing.T, program string, seen parsedValgrind) *model.Run {
	t.Helper()
	kinds := map[uint64]model.Kind{24: model.Indirect, 40: model.Possible, 100: model.Reachable}
	run := sample.RunOf(model.Leaks)
	run.Processes[0] = sample.Exited(1, program, program)
	p := &run.Processes[0]
	p.Allocations, p.LiveBlocks, p.AllocatedBytes, p.LiveBytes = 7, 7, 2195, 2195
	for _, e := range seen.Errors {
		leak := sample.Gating("", e.Leak.Bytes, e.Leak.Blocks)
		if kind, ok := kinds[leak.Bytes]; ok {
			leak.Kind = kind
		} else if leak.Bytes == 2024 {
			leak.Bytes, leak.IndirectBytes = 2000, 24
		} else if leak.Bytes == 7 {
			leak.SuppressedBy = "hush"
		}
		for _, f := range e.Stack.Frames {
			address, err := strconv.ParseUint(f.Address, 0, 64)
			require.NoError(t, err)
			leak.Stack = append(leak.Stack,
				model.Frame{Function: f.Function, File: filepath.Join(f.Dir, f.File), Line: f.Line, Module: f.Module, Address: model.Address(address)})
		}
		run.Leaks = append(run.Leaks, leak)
	}
	return run
}

func TestOutputIsValgrinds(t *testing.T) {
	testenv.Slow(t)
	valgrind, dir := testenv.Program(t, "valgrind"), t.TempDir()
	program := filepath.Join(dir, "kinds")
	out, err := exec.Command("gcc", "-gdwarf-4", "-O0", "-o", program, "testdata/kinds.c").CombinedOutput()
	require.NoError(t, err, string(out))
	hush := "--suppressions=" + sample.WriteFile(t, filepath.Join(dir, "supp"), "{\nhush\nMemcheck:Leak\nfun:malloc\nfun:hushed\n}\n")
	run := func(args ...string) string {
		out, err := exec.Command(valgrind, append([]string{"--command-line-only=yes"}, args...)...).CombinedOutput()
		require.NoError(t, err, string(out))
		return string(out)
	}
	leaky := kindsRun(t, program, parseValgrind(t, run("--xml=yes", "--xml-fd=1", "-q", "--show-leak-kinds=all", program)))
	empty := sample.RunOf(model.Clean)
	empty.Processes[0].Argv = []string{program, "a b"}

	// The banners differ on purpose, and a run does not know where its used suppressions are written.
	differences := regexp.MustCompile(`(?s)\A.*?Command:|[=-]{2}\d+[=-]{2}| /\S+/supp:\d+`)
	for flags, tc := range map[string]struct {
		run *model.Run
		set func(*Options)
	}{
		"--leak-check=summary": {leaky, func(*Options) {}},
		"--leak-check=no":      {leaky, func(o *Options) { o.LeakCheck = LeakCheckNo }},
		"--leak-check=full -s": {leaky, func(o *Options) { o.LeakCheck, o.ListErrors = LeakCheckFull, true }},
		"--leak-check=full -q --show-leak-kinds=all --num-callers=2": {leaky, func(o *Options) {
			o.LeakCheck, o.Quiet, o.ShowKinds, o.NumCallers = LeakCheckFull, true, model.Kinds(), 2
		}},
		"--leak-check=full --leak-resolution=low --show-leak-kinds=indirect --errors-for-leak-kinds=all": {leaky, func(o *Options) {
			o.LeakCheck, o.Resolution, o.ShowKinds, o.ErrorKinds = LeakCheckFull, ResolutionLow, []model.Kind{model.Indirect}, model.Kinds()
		}},
		"--leak-check=full": {empty, func(o *Options) { o.LeakCheck = LeakCheckFull }},
	} {
		t.Run(flags, func(t *testing.T) {
			options := DefaultOptions()
			tc.set(&options)
			want := run(slices.Concat(strings.Fields(flags), []string{hush}, tc.run.Processes[0].Argv)...)
			require.Equal(t, differences.ReplaceAllString(want, ""), differences.ReplaceAllString(valgrindText(tc.run, options), ""))
			if !options.Quiet {
				require.Contains(t, want, "ERROR SUMMARY: "+strconv.Itoa(CountErrors(tc.run, 1, options))+" errors")
			}
		})
	}

	t.Run("--xml=yes", func(t *testing.T) {
		options := DefaultOptions()
		options.LeakCheck = LeakCheckFull
		want, got := parseValgrind(t, run("--xml=yes", "--xml-fd=1", hush, program)), parseValgrind(t, valgrindXML(t, leaky, options))
		require.Len(t, want.Errors, 4)
		require.Equal(t, want, got)
	})
}

func valgrindText(run *model.Run, o Options) string {
	return Text(run, run.Root(), o)
}

func valgrindXML(t *testing.T, run *model.Run, o Options) string {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, WriteXML(&out, run, []*model.Process{run.Root()}, o))
	return out.String()
}

func TestValgrindOutputOfAnUncheckedProcessIsNotClean(t *testing.T) {
	faulty := sample.RunOf(model.Error)
	faulty.Errors = []string{"mailq has a malloc of its own"}
	for reason, run := range map[string]*model.Run{"killed": sample.Killed(), "a malloc of its own": faulty} {
		for _, quiet := range []bool{false, true} {
			options := DefaultOptions()
			options.Quiet = quiet
			got := valgrindText(run, options)
			require.Regexp(t, "==412== LEAKS NOT CHECKED: .*"+reason, got)
			require.NotContains(t, got, "0 errors")
			require.NotContains(t, got, "no leaks")
			require.Contains(t, parseValgrind(t, valgrindXML(t, run, options)).Errors[0].What, reason)
		}
	}
}

func TestValgrindOutputIsOfOneProcess(t *testing.T) {
	options := DefaultOptions()
	options.LeakCheck, options.Quiet = LeakCheckFull, true
	run := sample.ForkingSuite(2)
	require.Empty(t, valgrindText(run, options))
	require.Equal(t, []int{0, 1}, []int{CountErrors(run, 1, options), CountErrors(run, 2, options)})
	require.Contains(t, valgrindText(sample.Rich(), DefaultOptions()), "still reachable: 98,304 bytes in 12 blocks")
}

func TestSocketsAreNamedByFamily(t *testing.T) {
	for target, title := range map[string]string{
		"TCP 127.0.0.1:80 <-> 127.0.0.1:5555": "Open AF_INET socket 3: 127.0.0.1:80 <-> 127.0.0.1:5555",
		"UDPv6 [::1]:53":                      "Open AF_INET6 socket 3: [::1]:53 <-> unbound",
		"UNIX-STREAM /run/a b":                "Open AF_UNIX socket 3: /run/a b",
		"NETLINK":                             "Open socket 3:",
	} {
		require.Equal(t, title, descriptorTitle(model.Descriptor{Number: 3, Type: "socket", Target: target}))
	}
}

func TestValgrindGeneratedSuppressions(t *testing.T) {
	const entry = "{\n   <name>\n   Memcheck:Leak\n   match-leak-kinds: definite\n   fun:malloc\n   obj:/a\n}\n"
	options := DefaultOptions()
	options.LeakCheck, options.NumCallers = LeakCheckFull, 2
	options.GenSuppressions = func(leak model.Finding) string {
		require.Len(t, leak.Common().Stack, 2)
		return entry
	}
	require.Contains(t, valgrindText(sample.OneLeak(), options), "(list.c:12)\n==412== \n"+entry+"==412== ")
	want := &xmlSuppression{
		Name: "name", Kind: "Memcheck:Leak", Aux: "match-leak-kinds: definite", Frames: []xmlPattern{{Function: "malloc"}, {Module: "/a"}},
	}
	want.Raw.Text = "\n" + entry
	require.Equal(t, want, parseValgrind(t, valgrindXML(t, sample.OneLeak(), options)).Errors[0].Suppression)
}
