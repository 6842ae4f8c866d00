package suppress

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

func oneOf(words string) *rapid.Generator[string] {
	return rapid.SampledFrom(strings.Split(words, " "))
}

var (
	anyStep = oneOf("... ... fun:malloc fun:*alloc* fun:realloc fun:memalign fun:* fun:a fun:ab fun:a* fun:*b fun:?b fun:a*c " +
		"fun:b.part.0 fun:a@V1 fun:ab<int> fun:operator< fun:__a fun:_IO_ab<x> fun:UnknownInlinedFun fun:??? fun: fun:main " +
		"fun:start_thread fun:clone fun:__libc_start_main obj:* obj:/lib/libc.so.6 obj:*/app obj:*vgpreload* obj:??? " +
		"src:a.c src:a.c:2 src:*.c src:vg_replace_malloc.c")
	anyTemplate = oneOf("a ab ^a$ b$ ^b a*c * ^$ a.c libc /app malloc __interceptor_realloc <unknown abc$x memtrack")
	anyEntry    = rapid.Custom(func(t *rapid.T) string {
		if rapid.IntRange(0, 5).Draw(t, "grammar") == 5 {
			return "leak:" + anyTemplate.Draw(t, "template") + "\n"
		}
		steps := rapid.SliceOfN(anyStep, 1, 4).Filter(func(steps []string) bool {
			return slices.ContainsFunc(steps, func(s string) bool { return s != "..." })
		}).Draw(t, "steps")
		start := oneOf(" ...\n fun:malloc\n match-leak-kinds:possible\n...\n").Draw(t, "start")
		return "{\nname\nMemcheck:Leak\n" + start + strings.Join(steps, "\n") + "\n}\n"
	})
	anyCaller = rapid.Custom(func(t *rapid.T) model.Frame {
		return model.Frame{
			Function: oneOf(" a b ab abc ab<long> operator< b.part.1 __libc_a ab_2_1 main _start").Draw(t, "function"),
			File:     oneOf(" /src/a.c /src/b.h").Draw(t, "file"), Line: rapid.IntRange(1, 2).Draw(t, "line"),
			Module:  oneOf(" /bin/app /usr/lib/libc.so.6").Draw(t, "module"),
			Inlined: rapid.Bool().Draw(t, "inlined"), Unloaded: rapid.Bool().Draw(t, "unloaded"),
		}
	})
)

func TestTheIndexFindsTheEntryThatTryingAllInOrderFinds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set, err := Parse("file", []byte(strings.Join(rapid.SliceOfN(anyEntry, 1, 30).Draw(t, "entries"), "")))
		require.NoError(t, err)
		for i, e := range set.entries {
			e.ref.Name = fmt.Sprint(i)
		}
		for range 20 {
			allocator := hook(oneOf("malloc realloc reallocarray valloc _Znwm").Draw(t, "allocator"))
			frames := append([]model.Frame{allocator}, rapid.SliceOfN(anyCaller, 0, 5).Draw(t, "callers")...)
			kind, first := rapid.SampledFrom(model.Kinds()).Draw(t, "kind"), ""
			candidates := slices.Concat(set.candidates(frames)...)
			for i, e := range slices.Backward(set.entries) {
				if e.rule.matches(kind, &stack{frames: frames}) {
					require.Contains(t, candidates, i)
					first = e.ref.Name
				}
			}
			name, _ := set.Match(kind, frames)
			require.Equal(t, first, name)
		}
	})
}

func TestALeakIsComparedWithFewOfManyEntries(t *testing.T) {
	const entries = 1000
	path := func(n int) (names []string) {
		for bit := range 12 {
			names = append(names, []string{"left", "right"}[n>>bit&1])
		}
		return names
	}
	numbered := func(format string) func(int) string { return func(n int) string { return fmt.Sprintf(format, n) } }
	for name, entry := range map[string]func(n int) string{
		"name":      numbered(entryOf("fun:malloc\nfun:shared\nfun:make_%d_of")),
		"wildcards": numbered(entryOf("...\nfun:sh*\n...\nfun:*ake*_%d_?f")),
		"object":    numbered(entryOf("...\nobj:*/lib%d.so")),
		"source":    numbered(entryOf("...\nsrc:file%d.c")),
		"sanitizer": numbered("leak:^make*_%d_of$\n"),
		"path":      func(n int) string { return entryOf("fun:malloc\nfun:*\nfun:*\nfun:" + strings.Join(path(n), "\nfun:")) },
	} {
		t.Run(name, func(t *testing.T) {
			var file strings.Builder
			for n := range entries {
				file.WriteString(entry(n))
			}
			set := parse(t, file.String())
			for n := range 2 * entries {
				frames := []model.Frame{hook("malloc"), {Function: "shared"}, {
					Function: fmt.Sprintf("make_%d_of", n), Module: fmt.Sprintf("/lib%d.so", n), File: fmt.Sprintf("file%d.c", n),
				}}
				for _, name := range path(n) {
					frames = append(frames, model.Frame{Function: name})
				}
				_, matched := set.Match(model.Definite, frames)
				require.Equal(t, n < entries, matched)
				require.LessOrEqual(t, len(slices.Concat(set.candidates(frames)...)), 1)
				tried := set.index.frames.candidates(viewOf(&frames[2]))
				require.LessOrEqual(t, len(tried.steps)+len(tried.templates), 3)
			}
			assert.Empty(t, set.Unused(nil))
		})
	}
}
