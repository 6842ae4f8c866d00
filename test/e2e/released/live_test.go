package released

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/test/e2e/rig"
)

// volatile lists what differs from run to run, or with the compiler and the C library, and what stands for it.
var volatile = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`0x[0-9A-Fa-f]+`), "0xADDRESS"},
	{regexp.MustCompile(`(==|--)\d+(==|--)`), "${1}PID$2"},
	{regexp.MustCompile(`(pid |PID: |of thread |"pid": ?|<p?pid>)\d+`), "${1}PID"},
	{regexp.MustCompile(`("kind":"tls".*"thread":)\d+`), "${1}PID"},
	{regexp.MustCompile(`<time>.*</time>`), "<time/>"},
}

func (s *session) normalizeLive(text string) string {
	text = strings.NewReplacer(s.directory, "/srv/shop", rig.Product(""), "/srv/memtrack").Replace(text)
	for _, part := range volatile {
		text = part.pattern.ReplaceAllString(text, part.replacement)
	}
	return text
}

// showJSON adds a file of JSON values to the transcript, with a line for each frame and no frames beyond main. Those
// are the C library's, and depend on its version and on whether its debug information is installed.
func (s *session) showJSON(name string) {
	var text strings.Builder
	for decoder := json.NewDecoder(strings.NewReader(s.read(name))); decoder.More(); {
		var value any
		require.NoError(s.t, decoder.Decode(&value))
		cutStacks(value)
		line, err := json.Marshal(value)
		require.NoError(s.t, err)
		text.WriteString(strings.ReplaceAll(string(line), "},{", "},\n  {") + "\n")
	}
	s.section(name, text.String())
}

func cutStacks(value any) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			cutStacks(element)
		}
	case map[string]any:
		for _, member := range value {
			cutStacks(member)
		}
		stack, _ := value["stack"].([]any)
		for i, frame := range stack {
			if frame.(map[string]any)["function"] == "main" {
				value["stack"] = stack[:i+1]
			}
		}
	}
}

func TestLiveRunsPrintWhatTheyDid(t *testing.T) {
	s := newLiveSession(t)
	s.run("collect run --report json=rich.json --record rich.mtrk --show all --fail-on growth --suppressions shop.supp" +
		" --unused-suppressions --max-peak 32K --max-allocations 70 --skip bin/bare --skip bin/libtext.so" +
		" -- bin/shop leaks keep pool grow actors fork run bin/bare")
	s.showJSON("rich.json")
	s.run(
		"collect report rich.mtrk --report folded",
		"collect run -- bin/shop keep",
		"collect run --gen-suppressions -- bin/shop coupon run bin/bare",
		"collect run --error-exitcode 9 -- bin/shop coupon fail",
		"collect run --fail-on none -- bin/shop coupon grow",
		"collect run --fail-on unfreed -- bin/shop config die",
		"collect run --fail-on growth -- bin/shop",
		"collect run -- bin/shop config die",
		"collect run -- bin/shop double-free",
		"collect run -- bin/shop hostile deep",
		"collect run --only bin/bare -- bin/shop coupon",
		"collect run --sample 64K --seed 7 --fail-on definite -- bin/shop leaks import",
		"collect run -- bin/missing",
		"collect run --report text=/dev/null --record events.mtrk --record-events -- bin/shop config pool",
	)
	s.write("events.jsonl", s.command("collect report events.mtrk --events").Run(t).Stdout)
	s.showJSON("events.jsonl")
	s.compare("live-run")
}

func TestTheLibraryAlonePrintsWhatItDid(t *testing.T) {
	s := newLiveSession(t)
	const alone = "LD_PRELOAD=libmemtrack.so "
	s.run(
		alone+"bin/shop leaks keep fork",
		alone+"bin/shop keep fail",
		alone+"MEMTRACK_SUPPRESSIONS=shop.supp MEMTRACK_MAX_ENTRIES=1 MEMTRACK_ERROR_EXITCODE=9 bin/shop leaks",
		alone+"MEMTRACK_BASELINE=stored/shop.baseline bin/shop leaks coupon",
		alone+"MEMTRACK_SAMPLE=64K MEMTRACK_SEED=7 bin/shop import",
		alone+"MEMTRACK_REPORT=html=page.html bin/shop",
		alone+"MEMTRACK_SHOW=everything bin/shop coupon",
		alone+"MEMTRACK_REPORT=json=alone.json,gitlab=alone.gitlab MEMTRACK_MAX_PEAK=500 bin/shop config",
	)
	s.showJSON("alone.json")
	s.show("alone.gitlab")
	s.compare("live-alone")
}

func TestTheValgrindStandInPrintsWhatItDid(t *testing.T) {
	s := newLiveSession(t)
	const full = "memtrack-valgrind --command-line-only=yes --leak-check=full "
	s.run(
		"memtrack-valgrind --command-line-only=yes bin/shop leaks keep",
		full+"bin/shop",
		full+"--leak-check=no --track-origins=yes bin/shop coupon",
		full+"--show-leak-kinds=all --error-exitcode=7 -s --suppressions=shop.supp bin/shop leaks keep pool",
		full+"-q --gen-suppressions=all --num-callers=3 --error-markers=BEGIN,END --fullpath-after= bin/shop coupon hostile",
		full+"-q --leak-resolution=low --errors-for-leak-kinds=none --error-exitcode=7 bin/shop leaks coupon",
		full+"bin/shop config fork run bin/bare",
		full+"--child-silent-after-fork=yes --trace-children-skip=*/bare --error-exitcode=7 bin/shop fork run bin/bare",
		full+"bin/shop config die",
		full+"--log-file=text.log --xml=yes --xml-file=log.xml --xml-user-comment=<note/> --suppressions=shop.supp"+
			" bin/shop leaks keep",
	)
	s.show("text.log")
	s.show("log.xml")
	s.compare("live-valgrind")
}

func TestTheStoredBaselineAcceptsItsLeaksAndNoOthers(t *testing.T) {
	s := newLiveSession(t)
	const gate = "collect run --baseline stored/shop.baseline "
	require.Zero(t, s.command(gate+"-- bin/shop leaks").Run(t).Status)
	require.Equal(t, 23, s.command(gate+"-- bin/shop leaks coupon").Run(t).Status)
	// An update of the stored file gives what a fresh one has.
	require.Zero(t, s.command("collect run --write-baseline new.baseline -- bin/shop leaks").Run(t).Status)
	rig.WriteFile(t, s.path("updated.baseline"), s.read("stored/shop.baseline"), 0o644)
	require.Zero(t, s.command("collect run --write-baseline updated.baseline -- bin/shop leaks").Run(t).Status)
	require.Equal(t, s.read("new.baseline"), s.read("updated.baseline"))
	require.Zero(t, s.command("collect run --baseline updated.baseline --baseline-counts -- bin/shop leaks").Run(t).Status)
	require.Equal(t, 23, s.command("collect run --baseline updated.baseline -- bin/shop leaks config").Run(t).Status)

	s.run(
		gate+"-- bin/shop leaks",
		gate+"-- bin/shop leaks coupon",
		gate+"-- bin/shop leaks config",
		gate+"-- bin/shop leaks leaks",
		gate+"--baseline-counts --max-entries 2 -- bin/shop leaks leaks",
		gate+"-- bin/shop keep",
	)
	s.compare("live-baseline")
}
