package view

import (
	"fmt"
	"strconv"

	"memtrack/internal/base/units"
	"memtrack/internal/model/diff"
)

// OfSweeps says what the sites are in a comparison of two sweeps.
const OfSweeps = "of the leaks on error paths, summed over their stacks; the other totals are the plain runs'"

// ComparisonVerdict returns a word such as FAIL, and the headline that follows it. peak says how the peak changed.
func ComparisonVerdict(c *diff.Comparison, peak string) (word, headline string) {
	if c.MaxGrowth == nil {
		return "DIFF", peak
	}
	switch c.Verdict {
	case diff.Grown:
		return "FAIL", peak + ", over " + GrowthLimit(c)
	case diff.Within:
		return "PASS", peak + ", within " + GrowthLimit(c)
	}
	return "ERROR", "the growth could not be judged"
}

// GrowthLimit gives "--max-growth 10%". The comparison must have been judged.
func GrowthLimit(c *diff.Comparison) string {
	return "--max-growth " + strconv.FormatFloat(*c.MaxGrowth, 'f', -1, 64) + "%"
}

// PercentChange gives " (+48.0%)", or nothing if the figure has not changed.
func PercentChange(c *diff.Change) string {
	if c.Change == 0 {
		return ""
	} else if c.Old == 0 {
		return " (from nothing)"
	}
	percent := 100 * float64(c.Change) / float64(c.Old)
	if max(percent, -percent) < 0.05 {
		return " (under 0.1%)"
	}
	return fmt.Sprintf(" (%+.1f%%)", percent)
}

// FindingChange gives "double frees, 0 -> 2".
func FindingChange(f diff.Finding) string {
	return fmt.Sprintf("%s, %s -> %s", units.Many(f.Kind.Noun()), units.Count(f.Count.Old), units.Count(f.Count.New))
}
