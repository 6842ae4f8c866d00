package ledger

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"memtrack/internal/base/span"
)

func TestRetiredWordsAgreeWithASet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words, want := retiredWords{}, span.Set(nil)
		for range 20 {
			start, size := rapid.Uint64Range(0, 4000).Draw(t, "start"), rapid.Uint64Range(1, 3000).Draw(t, "size")
			if rapid.Bool().Draw(t, "adds") {
				words.add(start, size)
				want = want.With(span.Range{Start: (start + 7) &^ 7, End: max((start+size)&^7, (start+7)&^7)})
			} else {
				words.remove(start, size)
				want = want.Without(span.Of(span.Range{Start: start &^ 7, End: (start + size + 7) &^ 7}))
			}
		}
		require.ElementsMatch(t, want, words.set())
	})
}
