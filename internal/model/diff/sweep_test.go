package diff

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"memtrack/internal/model"
	"memtrack/internal/testenv/sample"
)

func TestTwoSweepsDifferInTheirFindingsAlone(t *testing.T) {
	before := sample.CleanSweep()
	before.Defects = []model.Defect{}
	c := Compare(before, sample.Sweep())
	assert.Equal(t, Change{Old: 2048, New: 2048}, c.Totals.Peak)
	assert.Len(t, c.Findings, 3)
	assert.Len(t, c.Sites, 2, "a leak from each of two tests, and not what a test abandoned")
	assert.Empty(t, c.Warnings)
}

func TestASweepAndAPlainRunAreComparedWithoutErrorPaths(t *testing.T) {
	before := sample.CleanSweep()
	before.Sweep, before.Defects = nil, []model.Defect{}
	c := Compare(before, sample.Sweep())
	assert.Equal(t, -1, c.Totals.Leading())
	assert.Empty(t, c.Findings)
	assert.Equal(t, []string{"only one run is a sweep, so what it found on error paths is not compared"}, c.Warnings)
}
