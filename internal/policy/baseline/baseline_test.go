package baseline

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/model/fingerprint"
)

func version1Text(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/version1.baseline")
	require.NoError(t, err)
	return string(data)
}

// asVersion2 is the text of a file of version 1 once it is written again.
func asVersion2(text string) string {
	return strings.Replace(text, "memtrack-baseline 1", "memtrack-baseline 2", 1)
}

func call(function, file string, line int) model.Frame {
	return model.Frame{Function: function, File: file, Line: line, Module: "/src/app"}
}

func leak(kind model.Kind, blocks uint64, stack ...model.Frame) Leak {
	whose := func(*model.Frame) model.Rank { return model.RankOwn }
	id := fingerprint.OfCalls(fingerprint.Calls(stack, whose))
	return Leak{Leak: &model.Leak{Stack: stack, Kind: kind, Blocks: blocks, Process: 1, Fingerprint: id}, Program: "app", Whose: whose}
}

func TestVersion1IsReadHoweverItWasSaved(t *testing.T) {
	text := version1Text(t)
	_, entries, _ := strings.Cut(text, "memtrack-baseline 1\n")
	for name, saved := range map[string]string{
		"as written":      text,
		"CRLF and a BOM":  "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"trailing blanks": strings.ReplaceAll(text, "\n", " \t\n"),
		"no last newline": strings.TrimSpace(text),
		"tabs":            strings.NewReplacer("  at ", "\tat\t", " | ", "\t|\t", " in ", "\tin\t").Replace(text),
		"merged twice":    text + strings.ReplaceAll(entries, "# The vendor knows about this one.\n", ""),
	} {
		b, err := Parse("f", []byte(saved))
		require.NoError(t, err, name)
		assert.Equal(t, asVersion2(text), string(b.Format()), name)
	}
}

func TestVersion1StillMatches(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"src/list.c":        "void *new_node(void) {\nstruct node *n = malloc(sizeof *n);\nreturn n; }\nvoid push(struct list *list) {\nlist->head = new_node();\n}",
		"tests/list_test.c": "int main(void) { struct list list;\npush(&list);\npush(&list);\npush(&list);\n}",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o644))
	}
	pushed := func(program string, blocks uint64, line int) Leak {
		l := leak(model.Indirect, blocks,
			call("new_node", "/built/elsewhere/src/list.c", 2), call("push", "../src/list.c", 5), call("main", "./tests/list_test.c", line))
		l.Program = program
		return l
	}
	loaded := func(kind model.Kind, line int) Leak {
		return leak(kind, 1, call("load", "/gone/load.c", line), call("main", "/gone/main.c", 30))
	}
	doubtful := pushed("list_test", 9, 3)
	doubtful.BlocksInterval = &model.Interval{Low: 3, High: 20}
	b, err := Parse("f", []byte(version1Text(t)))
	require.NoError(t, err)
	for name, tc := range map[string]struct {
		leaks []Leak
		known []bool
		unmet int
	}{
		"the recorded copy":         {[]Leak{pushed("list_test", 3, 3)}, []bool{true}, 3},
		"another copy":              {[]Leak{pushed("list_test", 3, 4)}, []bool{false}, 4},
		"more than this program's":  {[]Leak{pushed("list_test", 4, 3)}, []bool{false}, 3},
		"more, within the doubt":    {[]Leak{doubtful}, []bool{true}, 3},
		"as many as any program's":  {[]Leak{pushed("new_test", 40, 3)}, []bool{true}, 3},
		"more than any program's":   {[]Leak{pushed("new_test", 41, 3)}, []bool{false}, 3},
		"moved, with no source":     {[]Leak{loaded(model.Possible, 15)}, []bool{true}, 3},
		"a new line beside the old": {[]Leak{loaded(model.Possible, 12), loaded(model.Possible, 13)}, []bool{true, false}, 3},
		"two moved lines for one":   {[]Leak{loaded(model.Possible, 15), loaded(model.Possible, 16)}, []bool{false, false}, 3},
		"milder":                    {[]Leak{loaded(model.Reachable, 12)}, []bool{true}, 3},
		"worse":                     {[]Leak{loaded(model.Definite, 12)}, []bool{false}, 4},
	} {
		result := b.Compare(tc.leaks, true, root)
		assert.Equal(t, tc.known, result.Known, name)
		assert.Len(t, result.Unmet, tc.unmet, name)
	}
	assert.Equal(t, model.BaselineRef{Fingerprint: "d0a97f8c54425ef2", Functions: []string{"load", "main"}}, b.Compare(nil, false, "").Unmet[1])
}

func TestMalformedFiles(t *testing.T) {
	for _, tc := range []struct{ old, replacement, want string }{
		{"memtrack-baseline 1", "memtrack-baseline 3", "f:2: this baseline has version 3, and this memtrack reads up to version 2; upgrade"},
		{"memtrack-baseline 1", "memtrack-baseline one", `f:2: "one" is no version`},
		{"memtrack-baseline 1", "{", "f:2: this is not a baseline"},
		{" possible", " definitely", "f:9: expected leak, a fingerprint"},
		{"  at main main.c line=30\n", "", "f:9: the fingerprint is not that of the functions"},
		{"  blocks 2 in app\n", "", "f:9: this entry has no blocks line"},
		{"blocks 2 in", "blocks two in", "f:12: expected blocks"},
		{"line=12", "line=0", "f:10: expected at"},
		{"copy=2/3", "copy=4/3", "f:17: expected at"},
		{`"my\x20src/cart.cc"`, `"my`, "f:22: expected at"},
		{"# The vendor", "<<<<<<< HEAD", "f:8: this is a merge conflict"},
		{"# The vendor", "\x1b[2JThe vendor", `f:8: "\x1b[2JThe vendor knows about this one." is no part`},
	} {
		_, err := Parse("f", []byte(strings.Replace(version1Text(t), tc.old, tc.replacement, 1)))
		assert.ErrorContains(t, err, tc.want)
	}
}

func TestUpdatesInParallelLoseNothing(t *testing.T) {
	const writers = 24
	dir := t.TempDir()
	path := filepath.Join(dir, "leaks.baseline")
	var all []Leak
	var group sync.WaitGroup
	for i := range writers {
		own := leak(model.Definite, 1, call(fmt.Sprintf("test_%02d", i), "/gone/a.c", 3))
		shared := leak(model.Definite, uint64(i), call("shared", "/gone/b.c", 3))
		all = append(all, own, shared)
		// Each opens the file for itself, and so contends for the lock as another process would.
		group.Go(func() { assert.NoError(t, Update(path, []Leak{own, shared}, "")) })
	}
	group.Wait()

	want := Baseline{preamble: []string{defaultPreamble}}
	for _, one := range all {
		want.Add([]Leak{one}, "")
	}
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, string(want.Format()), string(text))
	assert.Equal(t, writers+1, strings.Count(string(text), "\nleak "))
	assert.Contains(t, string(text), "blocks 23 in app")
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, files, 1)
}

func TestUpdateKeepsWhatTheUserWrote(t *testing.T) {
	path := filepath.Join(t.TempDir(), "leaks.baseline")
	saved := strings.ReplaceAll(version1Text(t)+"# The end.\n", "\n", "\r\n")
	require.NoError(t, os.WriteFile(path, []byte(saved), 0o644))
	update := func(leaks ...Leak) string {
		require.NoError(t, Update(path, leaks, ""))
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(text)
	}
	assert.Equal(t, saved, update())
	added := update(leak(model.Definite, 1, call("zero", "/gone/z.c", 1)))
	assert.Equal(t, asVersion2(version1Text(t))+"\nleak 6dd966311935e1cb definite TAG\n  TAG at zero z.c line=1\n  TAG blocks 1 in app\n\n# The end.\n",
		withoutTags(added))
	assert.Equal(t, added, update(leak(model.Definite, 1, call("zero", "/gone/z.c", 99))))
}

func withoutTags(text string) string {
	return regexp.MustCompile(`\b[0-9a-f]{6}\b`).ReplaceAllString(text, "TAG")
}

func TestAnUpdateReplacesTheEntriesOfVersion1ThatItMeetsInFull(t *testing.T) {
	from := func(blocks uint64, line int) []Leak {
		return []Leak{leak(model.Possible, blocks, call("load", "/gone/load.c", line), call("main", "/gone/main.c", 30))}
	}
	const old, comment = "leak d0a97f8c54425ef2 possible\n", "# The vendor knows about this one.\n"
	b, err := Parse("f", []byte(version1Text(t)))
	require.NoError(t, err)
	b.Add(from(1, 12), "")
	assert.Contains(t, string(b.Format()), comment+old, "another test may lose the second block")
	b.Add(from(2, 12), "")
	text := string(b.Format())
	assert.NotContains(t, text, old)
	assert.Contains(t, withoutTags(text), comment+"leak d0a97f8c54425ef2 possible TAG\n")
	assert.Equal(t, 4, strings.Count(text, "\nleak "))
	assert.Contains(t, text, "leak c561646344392a47 lost\n")
	b, err = Parse("f", []byte(text))
	require.NoError(t, err)
	assert.Equal(t, []bool{true}, b.Compare(from(2, 15), true, "").Known)
}

func TestACleanRunWritesAnEmptyBaseline(t *testing.T) {
	path := filepath.Join(t.TempDir(), "leaks.baseline")
	require.NoError(t, CheckUpdate(path))
	assert.NoFileExists(t, path)
	require.NoError(t, Update(path, nil, ""))
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, defaultPreamble+"\nmemtrack-baseline 2\n", string(text))
}

func FuzzParse(f *testing.F) {
	f.Add(version1Text(f), "operator|", "a b.c")
	f.Add(version2Text(f), "main", "main.c")
	f.Add("", "-", "\"\n")
	f.Fuzz(func(t *testing.T, text, function, file string) {
		b, err := Parse("f", []byte(text))
		if err != nil {
			assert.NotContains(t, err.Error(), "\n")
			return
		}
		leaks := []Leak{leak(model.Definite, 1, call(function, "/gone/"+filepath.Base(file), 1))}
		leaks[0].Program = file
		b.Add(leaks, "")
		again, err := Parse("f", b.Format())
		require.NoError(t, err)
		assert.Equal(t, string(b.Format()), string(again.Format()))
		assert.Equal(t, []bool{true}, again.Compare(leaks, false, "").Known)
	})
}
