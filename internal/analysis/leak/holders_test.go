package leak_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/model"
)

func TestEachIndirectBlockGoesToADefiniteOneThatLeadsToIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, _, edges := drawGraph(t)
		groups := groupsByBlock(t, w.process(), leak.Grouping{})
		held := map[*leak.Group]uint64{}
		for block, group := range groups {
			if group.Kind != model.Indirect {
				require.Empty(t, group.Parts)
				continue
			}
			require.Len(t, group.Parts, 1)
			holder := group.Parts[0].Holder
			require.Equal(t, model.Definite, holder.Kind)
			require.True(t, reach(edges, []int{int(holder.Site) - 1}, anyEdge)[block])
			held[holder] += group.Parts[0].Bytes
		}
		for _, group := range groups {
			require.Equal(t, group.IndirectBytes, held[group])
		}
	})
}

func TestASharedBlockGoesToTheHolderThatIsListed(t *testing.T) {
	const shared = 2
	for listed := range shared {
		w := newWorld(3)
		w.words[address(0)], w.words[address(1)] = address(shared), address(shared)
		isListed := func(site uint32) bool { return int(site)-1 == listed }
		suppressOther := func(site uint32, kind model.Kind, _ uint64) string {
			if kind == model.Definite && !isListed(site) {
				return "known"
			}
			return ""
		}
		for _, how := range []leak.Grouping{{Suppression: suppressOther}, {IsOwn: isListed}} {
			groups := groupsByBlock(t, w.process(), how)
			require.Same(t, groups[listed], groups[shared].Parts[0].Holder)
		}
	}
}
