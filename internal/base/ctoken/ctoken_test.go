package ctoken

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAllKeepsLiteralsWhole(t *testing.T) {
	for source, want := range map[string][]string{
		`p->n = 1'000; // p = 0;`:          {"p", "->", "n", "=", "1'000", ";"},
		`f("a\"; {", '}') /* ; */`:         {"f", "(", `"a\"; {"`, ",", "'}'", ")"},
		"s = u8R\"x(\" )\" {\n)x\"; R + L": {"s", "=", "u8R\"x(\" )\" {\n)x\"", ";", "R", "+", "L"},
		"it's\nfine":                       {"it", "'s", "fine"},
		`R"(never closed`:                  {`R"(`, "never", "closed"},
	} {
		var got []string
		for token := range All([]byte(source)) {
			got = append(got, token.Text)
		}
		assert.Equal(t, want, got, source)
	}
}

func TestAllKnowsLinesAndConditions(t *testing.T) {
	source := "\ufeffa\r\n#if X && \\\r\n  Y\r\nR\"(\n)\"b\n#endif\nc"
	assert.Equal(t, []Token{
		{Text: "a", Line: 1},
		{Text: "R\"(\n)\"", Line: 4, Conditions: 1, Spaced: true},
		{Text: "b", Line: 5, Conditions: 1},
		{Text: "c", Line: 7, Spaced: true},
	}, slices.Collect(All([]byte(source))))
}
