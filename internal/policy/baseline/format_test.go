package baseline

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
)

func version2Text(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/version2.baseline")
	require.NoError(t, err)
	return string(data)
}

func TestVersion2IsReadHoweverItWasSaved(t *testing.T) {
	text := version2Text(t)
	_, entries, _ := strings.Cut(text, "memtrack-baseline 2\n")
	headings := regexp.MustCompile(`(?m)^leak \w+ (definite .*\n)`)
	for name, saved := range map[string]string{
		"as written":             text,
		"CRLF and a BOM":         "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"trailing blanks":        strings.ReplaceAll(text, "\n", " \t\n"),
		"no indent or last line": strings.TrimSpace(strings.ReplaceAll(text, "\n  ", "\n")),
		"tabs":                   strings.NewReplacer(" at ", "\tat\t", " | ", "\t|\t", " in ", "\tin\t", " < ", "\t<\t").Replace(text),
		"merged twice":           text + entries,
		"two headings":           headings.ReplaceAllString(text, "leak ffffffffffffffff $1$0"),
	} {
		b, err := Parse("f", []byte(saved))
		require.NoError(t, err, name)
		assert.Equal(t, text, string(b.Format()), name)
	}
}

func TestFilesOfBothVersionsCanBeJoined(t *testing.T) {
	b, err := Parse("f", []byte(version1Text(t)+version2Text(t)))
	require.NoError(t, err)
	assert.Equal(t, 7, strings.Count(string(b.Format()), "\nleak "))
}

func TestMalformedFilesOfVersion2(t *testing.T) {
	for _, tc := range []struct{ old, replacement, want string }{
		{" definite ", " lost ", "f:10: expected leak, a fingerprint"},
		{"d0a97f8c54425ef2", "d0a97", "f:10: expected leak, a fingerprint"},
		{"dropped in load", "dropped in main", "f:12: expected dropped in"},
		{"exits=1", "exits=-1", "f:12: expected dropped in"},
		{"test_load < main", "test_load main", "f:14: expected from"},
		{"out-of-scope", "unknown", "f:15: expected lost"},
		{"blocks 2 in", "block 2 in", "f:16: expected at lines"},
		{"from main", "at main - line=1", "f:13: expected at lines"},
		{"leak c561646344392a47 indirect ", "#", "f:19: this line belongs to the entry"},
	} {
		_, err := Parse("f", []byte(strings.Replace(version2Text(t), tc.old, tc.replacement, 1)))
		assert.ErrorContains(t, err, tc.want)
	}
	for line, want := range map[string]string{
		"blocks 2 in": "f:10: this entry has no blocks line", "dropped in": "f:10: this entry has from lines and no dropped",
		"at load": "f:11: expected dropped in", "at app": "f:4: this entry has no at line",
	} {
		_, err := Parse("f", regexp.MustCompile(`.* `+line+`.*\n`).ReplaceAll([]byte(version2Text(t)), nil))
		assert.ErrorContains(t, err, want)
	}
}

// The two entries go to the same spot, and differ only in the middle of their routes.
func TestGitKeepsTheEntriesOfTwoBranchesWhole(t *testing.T) {
	through := func(function string) Leak {
		var stack []model.Frame
		for _, name := range []string{"a", "b", "c", "d", "e", function, "v", "w", "x", "y", "main"} {
			stack = append(stack, call(name, "/gone/a.c", 1))
		}
		return leak(model.Definite, 1, stack...)
	}
	dir := t.TempDir()
	for name, leaks := range map[string][]Leak{
		"base": nil, "ours": {through("left")}, "theirs": {through("right")}, "both": {through("left"), through("right")},
	} {
		require.NoError(t, Update(filepath.Join(dir, name), leaks, ""))
	}
	merge := exec.Command(testenv.Program(t, "git"), "merge-file", "--union", "ours", "base", "theirs")
	merge.Dir = dir
	require.NoError(t, merge.Run())
	merged, err := Load(filepath.Join(dir, "ours"))
	require.NoError(t, err)
	both, err := os.ReadFile(filepath.Join(dir, "both"))
	require.NoError(t, err)
	assert.Equal(t, string(both), string(merged.Format()))
}
