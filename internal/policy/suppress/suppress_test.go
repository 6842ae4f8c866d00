package suppress

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/base/lines"
	"memtrack/internal/model"
)

func hook(name string) model.Frame {
	return model.Frame{Function: name, Module: "/opt/tools/libmemtrack.so", File: "/build/shim.c"}
}

var shopStack = []model.Frame{
	hook("malloc"),
	{Function: "__strdup", Module: "/usr/lib/libc.so.6"},
	{Function: "shop::copy<int>(int)", LinkageName: "_ZN4shop4copyIiEEvT_", File: "/src/cart.h", Line: 7, Module: "/src/libshop.so.1", Inlined: true},
	{Function: "shop::load(int)", LinkageName: "_ZN4shop4loadEi", File: "/src/cart.cc", Line: 42, Module: "/src/libshop.so.1"},
	{Module: "/src/stripped.so"},
	{Function: "main", File: "/src/ab_ab", Line: 3, Module: "/src/app"},
}

func parse(t *testing.T, text string) *Set {
	t.Helper()
	set, err := Parse("f", []byte(text))
	require.NoError(t, err)
	return set
}

// entryOf builds an entry from its lines, which are separated by a comma and a space.
func entryOf(body string) string {
	return "{\n name\n Memcheck:Leak\n " + strings.ReplaceAll(body, ", ", "\n ") + "\n}\n"
}

func matches(t *testing.T, text string, kind model.Kind, stack []model.Frame) bool {
	t.Helper()
	_, ok := parse(t, text).Match(kind, stack)
	return ok
}

func TestValgrindFrames(t *testing.T) {
	for body, want := range map[string]bool{
		"fun:malloc": true, "fun:m?ll*, fun:strdup": true, "fun:mall": false, "fun:calloc": false,
		"fun:strdup": false, "..., fun:strdup@@GLIBC_2.2.5": true, "fun:*, fun:__GI___strdup": true,
		"..., fun:_ZN4shop4loadEi": true, "..., fun:_ZN4shop4loadEi.isra.0": true, "..., fun:shop::load(int)": false, "..., fun:load": false,
		"fun:malloc, fun:strdup, fun:copy<int>, fun:_ZN4shop4loadEi, fun:???, fun:main": true,
		"fun:malloc, fun:strdup, fun:_ZN4shop4loadEi":                                   true,
		"fun:malloc, fun:strdup, fun:UnknownInlinedFun":                                 true,
		"fun:malloc, fun:_ZN4shop4loadEi":                                               false,
		"fun:malloc, ..., ..., fun:strdup, ...":                                         true,
		"..., fun:main, fun:strdup":                                                     true,
		"..., obj:*/libshop.so*":                                                        true, "..., obj:libshop.so.1": false, "..., obj:/lib/libc.so.6": true, "obj:/opt/*": false,
		"obj:*/vgpreload_memcheck-amd64-linux.so, fun:strdup": true,
		"..., src:cart.cc": true, "..., src:cart.*:42": true, "..., src:cart.cc:41": false, "..., src:/src/cart.cc": false,
		"..., fun:???, fun:m*, fun:__libc_start_main, fun:_start": true, "..., fun:???, fun:m*, fun:*": false,
		"..., fun:start_thread": false, "..., fun:main # why": false,
	} {
		assert.Equal(t, want, matches(t, entryOf(body), model.Definite, shopStack), body)
	}
}

func TestEntriesGoOnBelowAThreadsFunction(t *testing.T) {
	thread := []model.Frame{hook("calloc"), {Function: "worker", Module: "/src/app"}}
	for body, want := range map[string]bool{
		"fun:calloc, fun:worker, fun:start_thread, fun:clone": true, "fun:calloc, fun:worker, obj:/lib/libpthread-2.28.so": true,
		"fun:calloc, fun:start_thread": false, "fun:calloc, fun:worker, fun:caller": false, "fun:calloc, ..., obj:*/libc.so.6": false,
	} {
		assert.Equal(t, want, matches(t, entryOf(body), model.Definite, thread), body)
	}
}

func TestValgrindKinds(t *testing.T) {
	for list, want := range map[string][]model.Kind{
		"all": model.Kinds(), "none": nil, "reachable,possible": {model.Possible, model.Reachable, model.Unfreed},
	} {
		for _, kind := range model.Kinds() {
			assert.Equal(t, slices.Contains(want, kind), matches(t, entryOf("match-leak-kinds: "+list+", fun:malloc"), kind, shopStack), list)
		}
	}
}

func TestLeakSanitizerPatterns(t *testing.T) {
	for pattern, want := range map[string]bool{
		"load": true, "^shop::load(int)$": true, "^shop::load$": false, "^load": false, "_ZN4shop": false, "Load": false, " load": false,
		"libshop.so": true, "/src/*.h$": true, "^shop*$": true, "^*load": true, "lo?d": false, "main$ignored": true, "ab$": false, "": true,
		"^malloc$": true, "__interceptor_malloc": true, "tools": false, "shim.c": false,
	} {
		assert.Equal(t, want, matches(t, "leak:"+pattern, model.Possible, shopStack), pattern)
	}
}

const mixed = `# Other tools' entries are passed over.
race:load
{
   a race
   Helgrind:Race
   fun:malloc
}
{
   a system call
   Memcheck:Param
   write(buf)
   fun:malloc
}
leak:never
{
   the shop's
   drd,Memcheck:Leak
   # A comment.
   match-leak-kinds: definite, indirect
   ...
   src:cart.cc:42
}
leak:load
`

func TestFilesAreReadHoweverTheyWereSaved(t *testing.T) {
	for _, text := range []string{
		mixed, "\ufeff" + strings.ReplaceAll(mixed, "\n", "\r\n"), strings.TrimSpace(mixed), strings.NewReplacer("   ", "\t", "\n", " \t\n").Replace(mixed),
	} {
		set := parse(t, text)
		name, _ := set.Match(model.Indirect, shopStack)
		assert.Equal(t, "the shop's", name)
		assert.Equal(t, []model.SuppressionRef{{Name: "leak:never", File: "f", Line: 14}, {Name: "leak:load", File: "f", Line: 23}}, set.Unused(func(model.Check) bool { return false }))
	}
}

func TestMalformedEntries(t *testing.T) {
	for text, want := range map[string]string{
		"\n{ name\n}":                       "f:2: text follows the {",
		"{\nname\nMemcheck:Leak\nfun:f":     "f:1: this entry is never closed",
		"{\nname\ndrd:Race\n" + entryOf(""): "f:1: this entry is never closed",
		"{\n}":                              "f:1: this entry is too short",
		"{\nMemcheck:Leak\nfun:f\n}":        "f:2: this entry has no name",
		"{\nname\nfun:f\n}":                 `f:3: "fun:f" is not Tool:Kind`,
		entryOf("..."):                      "f:1: this entry names no frame",
		entryOf("func:f"):                   `f:4: "func:f" is not a frame`,
		entryOf("src:a.c:x"):                `f:4: "x" is not a line number`,
		entryOf("match-leak-kinds: lost"):   `f:4: "lost" is not a kind`,
		entryOf("fun:f, match-leak-kinds:"): "f:5: match-leak-kinds: is out of place",
		"leak:a\nlaek:b":                    `f:2: "laek:b" starts no suppression`,
		"}":                                 `f:1: "}" starts no suppression`,
	} {
		_, err := Parse("f", []byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestAProgramsOwnSuppressionsSurviveABadLine(t *testing.T) {
	set, err := ParseLSan("oops\nleak:load\n")
	require.ErrorContains(t, err, "__lsan_default_suppressions:1: ")
	assert.Equal(t, 1, set.Len())
}

// Backtracking would not finish these in a lifetime.
func TestMatchingIsNotExponential(t *testing.T) {
	stack := slices.Repeat([]model.Frame{{Function: strings.Repeat("a", 200), Inlined: true}}, 200)
	assert.False(t, matches(t, entryOf(strings.Repeat("..., fun:a*, ", 100)+"fun:b"), model.Definite, stack))
	assert.False(t, matches(t, entryOf("fun:"+strings.Repeat("*a", 100)+"b"), model.Definite, stack))
	assert.False(t, matches(t, "leak:"+strings.Repeat("*a", 100)+"b", model.Definite, stack))
}

func TestGenerate(t *testing.T) {
	leak := model.Leak{Kind: model.Definite, Fingerprint: "9f2c41d07be3a655", Stack: slices.Clone(shopStack)}
	leak.Stack[2].Own = true
	assert.Equal(t, `{
   leak in copy 9f2c41d07be3a655
   Memcheck:Leak
   match-leak-kinds: definite
   fun:malloc
   fun:__strdup
   fun:*copy*
   fun:_ZN4shop4loadEi
   obj:*/stripped.so
   fun:main
}
`, Generate(&leak))
}

func FuzzParse(f *testing.F) {
	f.Add(mixed)
	f.Add(entryOf("obj:*, src:a:1, fun:a.cold@b"))
	f.Fuzz(func(t *testing.T, text string) {
		set, err := Parse("f", []byte(text))
		if err != nil {
			assert.Equal(t, lines.Printable(err.Error()), strings.ReplaceAll(err.Error(), "\ufffd", "?"))
			return
		}
		name, ok := set.Match(model.Definite, shopStack)
		assert.Equal(t, ok, name != "")
	})
}

func FuzzGenerate(f *testing.F) {
	f.Add("realloc", "operator*(a, b)", "_Zml1a1b.cold", "/my lib/a\n.so ", true)
	f.Add("posix_memalign", "}\n\xff\x1b ", "", "", false)
	f.Add("valloc", "", "", "/a/*", false)
	f.Fuzz(func(t *testing.T, allocator, function, linkage, module string, inlined bool) {
		frame := model.Frame{Function: function, LinkageName: linkage, Module: module, Inlined: inlined}
		for _, kind := range model.Kinds() {
			leak := model.Leak{Kind: kind, Stack: []model.Frame{hook(allocator), frame, {Function: "main"}}}
			assert.True(t, matches(t, Generate(&leak), kind, leak.Stack), Generate(&leak))
		}
	})
}
