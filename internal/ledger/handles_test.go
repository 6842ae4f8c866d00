package ledger

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"memtrack/internal/base/span"
)

func TestPiecesAgreeWithAnOwnerForEachAddress(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var l Ledger
		var wanted, got [40]*Mapping
		for step := range rapid.IntRange(1, 20).Draw(t, "steps") {
			start := rapid.Uint64Range(0, 30).Draw(t, "start")
			r := span.Range{Start: start, End: start + rapid.Uint64Range(0, 10).Draw(t, "length")}
			mapping := rapid.SampledFrom([]*Mapping{nil, {Start: uint64(step)}}).Draw(t, "mapping")
			l.handles.cover(r, mapping)
			for address := r.Start; address < r.End; address++ {
				wanted[address] = mapping
			}
		}
		for _, piece := range (&View{ledger: &l}).Pieces() {
			for address := piece.Start; address < piece.End; address++ {
				require.Nil(t, got[address])
				got[address] = piece.Mapping
			}
		}
		require.Equal(t, wanted, got)
	})
}
