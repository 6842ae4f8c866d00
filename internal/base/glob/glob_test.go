package glob

import (
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"
)

func TestMatch(t *testing.T) {
	for _, tc := range []struct {
		pattern, text string
		shell, plain  bool
	}{
		{"*", "", true, true},
		{"/a/*.so", "/a/b/c.so", true, true},
		{"*.so", "c.so.1", false, false},
		{"?", "é", true, true},
		{"[a-c]x", "bx", true, false},
		{"[!a-c]x", "bx", false, false},
		{"[]-]", "-", true, false},
		{"a[]", "a[]", true, true},
		{`\*`, "*", true, false},
		{strings.Repeat("*a", 100) + "b", strings.Repeat("a", 1000), false, false},
	} {
		assert.Equal(t, tc.shell, Match(tc.pattern, tc.text), "%q", tc.pattern)
		assert.Equal(t, tc.plain, MatchPlain(tc.pattern, tc.text), "%q", tc.pattern)
	}
}

func TestMatchAgreesWithTheStandardLibraryWithinOneName(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`([ab*?]|\[\^?a-b\]|\\\*){0,6}`).Draw(t, "pattern")
		text := rapid.StringMatching(`[abc*]{0,6}`).Draw(t, "text")
		want, err := path.Match(pattern, text)
		assert.NoError(t, err)
		assert.Equal(t, want, Match(pattern, text))
		assert.Equal(t, pattern == text, Match(Quote(pattern), text))
		assert.True(t, Match(Quote(pattern), pattern))
	})
}
