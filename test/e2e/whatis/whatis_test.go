// Package whatis_test asks running programs what lies at the addresses that they print.
package whatis_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// A target is a running program, with what it has printed by label.
type target struct {
	t       *testing.T
	dir     string
	pid     int
	printed map[string]string
}

func start(t *testing.T, command rig.Command) *target {
	t.Helper()
	command.Dir = rig.Directory(t)
	process := command.NeedsPtrace(t).Start(t)
	process.Stdout.Await(t, "ready\n")
	p := &target{t: t, dir: command.Dir, printed: map[string]string{}}
	for line := range strings.Lines(process.Stdout.String()) {
		label, value, _ := strings.Cut(line, " ")
		p.printed[label] = strings.TrimSpace(value)
	}
	p.pid = p.number("pid")
	return p
}

func (p *target) number(label string) int {
	p.t.Helper()
	n, err := strconv.ParseInt(p.printed[label], 0, 64)
	require.NoError(p.t, err)
	return int(n)
}

func (p *target) ask(words ...string) rig.Result {
	p.t.Helper()
	return rig.Command{Argv: append([]string{rig.Product("collect"), "whatis"}, words...), Dir: p.dir}.Run(p.t)
}

func (p *target) text(label string, flags ...string) string {
	p.t.Helper()
	result := p.ask(append([]string{strconv.Itoa(p.pid), p.printed[label]}, flags...)...)
	require.Equal(p.t, 0, result.Status, result.Stderr)
	require.Empty(p.t, result.Stderr)
	return result.Stdout
}

func (p *target) place(label string) (place model.Place) {
	p.t.Helper()
	require.NoError(p.t, json.Unmarshal([]byte(p.text(label, "--report", "json")), &place))
	require.Equal(p.t, p.pid, place.PID)
	return place
}

// requirePlaces compares all but the fields that depend on the machine or the build.
func (p *target) requirePlaces(places map[string]model.Place) {
	p.t.Helper()
	for label, want := range places {
		got := p.place(label)
		got.PID, got.Address, got.Stack, got.Ordinal, got.Mapping, got.Permissions = 0, 0, nil, 0, "", ""
		if want.Size == 0 {
			got.Size = 0
			got.Offset *= min(want.Offset, 1)
		}
		assert.Equal(p.t, want, got, label)
	}
}

func buildLibrary(t *testing.T, flags ...string) string {
	return rig.Compile(t, "whatis/library.c", append(flags, "-shared", "-fPIC")...)
}

func TestEverySortOfMemory(t *testing.T) {
	for _, build := range []string{"gcc -O0", "gcc -O2 -no-pie", "clang -O2"} {
		t.Run(build, func(t *testing.T) {
			words := strings.Fields(build + " -g -pthread -ldl")
			exe, library := rig.CompileWith(t, words[0], "whatis/places.c", words[1:]...), buildLibrary(t)
			p := start(t, rig.Collect(t, exe, library))
			const node, next, heap, static = "struct node", "struct node *", model.HeapMemory, model.StaticMemory
			ownNext := func(thread int) model.Place {
				return model.Place{
					Location: model.TLSMemory, Thread: thread, Module: exe, Symbol: "own", Offset: 8, Size: 32, Type: node, Member: "next", MemberType: next,
				}
			}
			p.requirePlaces(map[string]model.Place{
				"member":       {Location: heap, Offset: 8, Size: 32, Type: node, Member: "next", MemberType: next},
				"secret":       {Location: heap, Offset: 17, Size: 32, Type: node, Member: "secret[1]", MemberType: "char"},
				"element":      {Location: heap, Offset: 232, Size: 320, Type: node, Count: 10, Index: new(uint64(7)), Member: "next", MemberType: next},
				"union":        {Location: heap, Offset: 8, Size: 16, Type: "struct cell", Member: "as.{number|text}", MemberType: "union {...}", Ambiguous: true},
				"padding":      {Location: heap, Offset: 1, Size: 16, Type: "struct cell", Padding: true},
				"untyped":      {Location: heap, Offset: 40, Size: 48},
				"large":        {Location: heap, Offset: 500000, Size: 1 << 20, Type: "char", Count: 1 << 20, Index: new(uint64(500000))},
				"object":       {Location: heap, Offset: 6, Size: 32, Space: "slab"},
				"large_header": {Location: model.FreedMemory},
				"freed":        {Location: model.FreedMemory},
				"worker_freed": {Location: model.FreedMemory},
				"global":       {Location: static, Module: exe, Symbol: "histogram", Offset: 336, Size: 800, Type: "long", Count: 100, Index: new(uint64(42))},
				"local_static": {Location: static, Module: exe, Symbol: "calls", Function: "main", Offset: 8, Size: 16, Type: "int", Count: 4, Index: new(uint64(2))},
				"library_static": {
					Location: static, Module: library, Symbol: "library_totals", Offset: 24, Size: 32,
					Type: "struct counters", Count: 2, Index: new(uint64(1)), Member: "misses", MemberType: "long",
				},
				"code":         {Location: model.CodeMemory, Module: exe, Symbol: "worker", Offset: 1},
				"stack":        {Location: model.StackMemory, Thread: p.pid},
				"worker_stack": {Location: model.StackMemory, Thread: p.number("tid")},
				"tls":          ownNext(p.pid),
				"worker_tls":   ownNext(p.number("tid")),
				"anonymous":    {Location: model.MappedMemory, Size: 4096},
				"file":         {Location: model.MappedMemory, Offset: 100, Size: 4096},
				"null":         {Location: model.UnknownMemory},
			})
			member, element := p.place("member"), p.place("element")
			assert.Equal(t, member.Ordinal+1, element.Ordinal)
			assert.Equal(t, []string{"calloc", "main"}, []string{element.Stack[0].Function, element.Stack[1].Function})
			assert.Equal(t, exe, p.place("file").Mapping)
			assert.NotContains(t, p.text("secret")+p.text("secret", "--report", "json"), "wordfish")
		})
	}
}

func TestALibrarysTLS(t *testing.T) {
	exe := rig.Compile(t, "whatis/places.c", "-ldl")
	for _, tlsModel := range []string{"global-dynamic", "initial-exec"} {
		library := buildLibrary(t, "-ftls-model="+tlsModel)
		p := start(t, rig.Alone(t, exe, library))
		p.requirePlaces(map[string]model.Place{"library_tls": {
			Location: model.TLSMemory, Thread: p.pid, Module: library, Symbol: "library_local", Offset: 8, Size: 16,
			Type: "struct counters", Member: "misses", MemberType: "long",
		}})
	}
}

func TestASampledRunCallsNothingFreed(t *testing.T) {
	p := start(t, rig.Collect(t, "--sample", "1000G", rig.Compile(t, "whatis/places.c", "-ldl"), buildLibrary(t)))
	for _, label := range []string{"member", "large", "freed", "worker_freed"} {
		p.requirePlaces(map[string]model.Place{label: {Location: model.HeapMemory, Untracked: model.NotSampled}})
		assert.Contains(t, p.text(label), ": heap, not sampled\n")
		assert.NotContains(t, p.text(label), "freed")
	}
	assert.Equal(t, "histogram", p.place("global").Symbol)
}

func TestAStrippedProgramHasNoNames(t *testing.T) {
	exe := rig.Compile(t, "whatis/places.c", "-ldl", "-s")
	p := start(t, rig.Collect(t, exe, buildLibrary(t)))
	p.requirePlaces(map[string]model.Place{
		"member": {Location: model.HeapMemory, Offset: 8, Size: 32},
		"global": {Location: model.StaticMemory, Module: exe},
		"code":   {Location: model.CodeMemory, Module: exe},
		"tls":    {Location: model.TLSMemory, Module: exe, Thread: p.pid},
	})
	assert.Contains(t, p.text("member"), "type       unknown\n")
	assert.Contains(t, p.text("global"), "static data with no symbol, at places+0x")
}

func TestAReplacedLibraryLendsNoNames(t *testing.T) {
	library := buildLibrary(t)
	p := start(t, rig.Collect(t, rig.Compile(t, "whatis/places.c", "-ldl"), library))
	require.NoError(t, os.Rename(buildLibrary(t, "-Dlibrary_totals=impostor"), library))
	// Root can still open the old file.
	assert.Contains(t, []string{"", "library_totals"}, p.place("library_static").Symbol)
}

func TestAForkKnowsWhatItInherited(t *testing.T) {
	p := start(t, rig.Collect(t, rig.Compile(t, "whatis/places.c", "-ldl"), buildLibrary(t), "fork"))
	p.pid = p.number("child")
	p.requirePlaces(map[string]model.Place{
		"member":       {Location: model.HeapMemory, Offset: 8, Size: 32, Inherited: true},
		"own_block":    {Location: model.HeapMemory, Size: 16, Type: "struct cell", Member: "tag", MemberType: "char"},
		"stack":        {Location: model.StackMemory, Thread: p.pid},
		"worker_stack": {Location: model.StackMemory},
	})
	assert.Contains(t, p.text("member"), "before the fork")
}

func TestBadQuestions(t *testing.T) {
	p := start(t, rig.Collect(t, rig.Compile(t, "../../examples/whatis.c")))
	pid, untracked := strconv.Itoa(p.pid), strconv.Itoa(os.Getpid())
	for complaint, words := range map[string][]string{
		"give a pid and an address":       {pid},
		`"app" is not a pid`:              {"app", "0x10"},
		`"head" is not an address`:        {pid, "head"},
		"could be decimal or hexadecimal": {pid, "4096"},
		"whatis has no sarif report":      {pid, "0x10", "--report", "sarif"},
		"is not tracked":                  {untracked, "0x10"},
	} {
		result := p.ask(words...)
		assert.Equal(t, 125, result.Status, complaint)
		assert.Contains(t, result.Stderr, complaint)
		assert.Empty(t, result.Stdout)
	}
}

func TestReportsGoToFiles(t *testing.T) {
	p := start(t, rig.Collect(t, rig.Compile(t, "../../examples/whatis.c")))
	require.Empty(t, p.text("global", "--report", "json=%p.json", "--report", "text=answer.txt"))
	for name, want := range map[string]string{fmt.Sprint(p.pid, ".json"): p.text("global", "--report", "json"), "answer.txt": p.text("global")} {
		got, err := os.ReadFile(filepath.Join(p.dir, name))
		require.NoError(t, err)
		require.Equal(t, want, string(got))
	}
}

func TestTheManualShowsWhatTheExamplePrints(t *testing.T) {
	manual, err := os.ReadFile(rig.Repository("docs", "whatis.md"))
	require.NoError(t, err)
	varying := regexp.MustCompile(`0x[0-9a-f]+|module +\S+`)
	documented := varying.ReplaceAllString(string(manual), "_")
	p := start(t, rig.Collect(t, rig.CompileWith(t, "gcc", "../../examples/whatis.c", "-g")))
	for _, label := range []string{"member", "global", "freed"} {
		assert.Contains(t, documented, varying.ReplaceAllString(p.text(label, "--source-root", rig.Repository()), "_"))
	}
}
