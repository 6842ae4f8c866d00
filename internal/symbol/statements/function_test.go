package statements_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"memtrack/internal/symbol/statements"
	"memtrack/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

// read parses a function that starts on the first line. A bar in the text is the end of a line.
func read(t require.TestingT, dir, text string) *statements.Function {
	path := filepath.Join(dir, "source.c")
	require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "|", "\n")), 0o600))
	return new(statements.Files).Function(path, 1, 2)
}

func TestRoutesLeadToTheExitsThatFollowALine(t *testing.T) {
	for text, want := range map[string][]int{
		"f() {|a();|return 1;|}":                                     {3},
		"f() {|if (a)|return 1;|else|b();|}":                         {3, 6},
		"f() {|goto out;|return 1;|out:|return 2;|}":                 {5},
		"f() { for (;;) {|a();|if (b) break;|}|return 1;|}":          {5},
		"f() { do {|continue;|return 1;|} while (a);|return 2;|}":    {5},
		"f() {|switch (a) {|case B::c: return 1;|default: ;}|}":      {3, 5},
		"f() {|EACH(a, b) {|return 1;|}|return 2;|}":                 {3, 5},
		"f() { try {|a();|} catch (...) {|return 1;|}|return 2;|}":   {6},
		"f() {|g([] { return 1; });|return 2;|}":                     {3},
		"f() {|a(\"}\", '}', 1'0, R\"x(\")})x\"); /* } */|return;|}": {3},
		"f() {|a();|#define B \\|return 1; }|return 2;|}":            {5},
		"A::A() : b{1},|c{2} { d();|}":                               {3},
	} {
		var exits []int
		for _, route := range read(t, t.TempDir(), text).Routes(2) {
			exits = append(exits, route[len(route)-1].First)
		}
		slices.Sort(exits)
		assert.Equal(t, want, slices.Compact(exits), text)
	}
}

func TestAReturnGivesAVariableOnlyByItsValue(t *testing.T) {
	for result, want := range map[string]bool{
		"p": true, "(char *)p": true, "ok ? p : 0": true, "std::move(p)": true, "{p, 1}": true,
		"p->next": false, "*p": false, "p != 0": false, "0 == p": false, "f(p)": false, "q->p": false, "p[0]": false,
	} {
		statement := read(t, t.TempDir(), "f() {|return "+result+";|}").On(2)[0]
		assert.Equal(t, want, statement.Gives("p"), result)
	}
}

// The file may have changed since the program was built, and macros can hide any syntax.
func TestAnyTextIsRead(t *testing.T) {
	words := strings.Fields(`{ } ( ) [ ] ; : = - | | a B if else for do while switch case default try catch goto return
		break continue " ' R" # \ /*`)
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		f := read(t, dir, "f() {|"+strings.Join(rapid.SliceOf(rapid.SampledFrom(words)).Draw(t, "body"), " ")+"|}")
		if f == nil {
			return
		}
		for _, route := range f.Routes(2) {
			require.Contains(t, []statements.Kind{statements.Return, statements.End}, route[len(route)-1].Kind)
			for _, s := range route {
				require.False(t, s.ReachesMemory() && s.First == 0)
			}
		}
	})
}

func TestOnlyARegularFileIsRead(t *testing.T) {
	for _, path := range []string{"", t.TempDir(), filepath.Join(t.TempDir(), "missing.c")} {
		assert.Nil(t, new(statements.Files).Function(path, 1, 1))
	}
}
