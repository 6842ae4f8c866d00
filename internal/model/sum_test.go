package model

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSumSites(t *testing.T) {
	site := func(id string, n uint64) Site {
		return Site{
			Fingerprint: id, Allocated: Amount{n, 2 * n}, Peak: Amount{3 * n, 4 * n}, Live: Amount{5 * n, 6 * n},
			Temporary: Amount{7 * n, 8 * n}, Leaked: Amount{9 * n, 10 * n}, Growth: 11 * n,
		}
	}
	sites := []Site{site("b", 1), site("a", 2), site("", 50), site("b", 3), site("b", 3)}
	sums := SumSites(sites, func(s *Site) (string, bool) { return s.Fingerprint, s.Fingerprint != "" },
		func(a, b *Site) bool { return a.Growth > b.Growth })
	require.Equal(t, []SiteSum[string]{{"b", site("", 7), &sites[3]}, {"a", site("", 2), &sites[1]}}, sums)
	require.Same(t, &sites[3], sums[0].Example)

	sites[2].Space = "pool"
	require.Equal(t, site("", 9), (&Profile{Sites: sites}).HeapTotal())

	huge := Site{Growth: math.MaxUint64 - 1}
	huge.Add(&sites[0])
	require.Equal(t, uint64(math.MaxUint64), huge.Growth)
}
