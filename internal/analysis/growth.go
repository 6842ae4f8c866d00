package analysis

import (
	"math"

	"memtrack/internal/ledger"
	"memtrack/internal/model"
)

// findGrowth returns the sites that keep growing in the loops that the program has marked.
func findGrowth(p *Process, symbols *Symbolizer) []ledger.Growth {
	lines := newSiteLines(symbols)
	return p.Ledger.GrowthInLoops(func(site uint32) int32 { return lines.call(site).Line })
}

// listGrowth describes growing sites. holders is nil if the process was not scanned.
func listGrowth(sites []ledger.Growth, symbols *Symbolizer, holders *chains) (list []model.Growth) {
	for _, site := range sites {
		growth := model.Growth{
			Loop: site.Loop, Iterations: site.Iterations, BytesPerIteration: math.Round(site.Rate*100) / 100,
			LiveBytes: site.LiveBytes, Space: symbols.Sites.Space(site.Site),
		}
		if holders != nil {
			growth.HeldBy = holders.toSite(site.Site)
		}
		growth.Stack, growth.StackCut = symbols.Stack(site.Site)
		growth.SuppressedBy = symbols.Rules.Suppression(model.Reachable, growth.Stack)
		list = append(list, growth)
	}
	return list
}
