package ledger

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/ledger/stacks"
	"memtrack/internal/ledger/trend"
)

func TestLevelsSumEachSeriesAndVisitOnlyTheSitesThatChanged(t *testing.T) {
	table := newSiteTable()
	allocate := func(node stacks.Node, c context, bytes uint64) uint32 {
		number, err := table.number(node, table.tagOf(c))
		require.NoError(t, err)
		table.get(number).allocated.Bytes += bytes
		return number
	}
	levels := func(passes func(context) bool) []trend.Level { return slices.Collect(table.levels(passes)) }
	all := func(context) bool { return true }

	plain, inLoop := allocate(5, context{}, 1), allocate(5, context{loop: 1}, 10)
	otherAccount := allocate(5, context{account: 1}, 100)
	allocate(5, context{account: 1, loop: 1}, 1000)
	assert.Equal(t, []trend.Level{{Series: plain, Bytes: 101}, {Series: inLoop, Bytes: 1010}}, levels(all))

	table.get(otherAccount).freed.Bytes += 50
	table.get(otherAccount).freed.Bytes += 60 // More than it has allocated so far.
	assert.Equal(t, []uint32{otherAccount}, table.changed)
	assert.Equal(t, []trend.Level{{Series: plain, Bytes: 1}}, levels(func(c context) bool { return c.loop == 0 }))
}
