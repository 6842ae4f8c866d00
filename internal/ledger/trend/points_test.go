package trend

import (
	"math"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
)

func TestAPointGivesItsLevelsBack(t *testing.T) {
	levels := []Level{{0, 1}, {partSeries - 1, math.MaxUint64}, {partSeries, 128}, {10 * partSeries, 7}}
	for count := range len(levels) + 1 {
		p := newPoint(0, slices.Values(levels[:count]), newPoint(0, slices.Values(levels), point{}))
		assert.Equal(t, levels[:count], slices.AppendSeq([]Level{}, p.levels))
	}
}

func TestSeriesThatStayLevelCostAPointNothingAndGetNoCurve(t *testing.T) {
	const count, growing = 100 * partSeries, 7
	history := NewHistory(1)
	for at := range uint64(MinPoints) {
		history.Add(at, func(yield func(Level) bool) {
			for series := range uint32(count) {
				level := Level{series, 100}
				if series == growing {
					level.Bytes *= at + 1
				}
				yield(level)
			}
		})
	}
	distinct := map[*byte]bool{}
	for _, p := range history.points {
		for _, part := range p.parts {
			distinct[unsafe.StringData(part)] = true
		}
	}
	assert.Len(t, distinct, count/partSeries+MinPoints-1)
	assert.Equal(t, []uint32{growing}, slices.Collect(history.risers))
}
