package text

import (
	"bytes"
	"fmt"
	"slices"

	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
)

// Snapshot renders the answer of `collect snapshot`: the report of the run, and then the largest live sites.
func Snapshot(out *bytes.Buffer, run *model.Run, o view.Options) error {
	// The unfreed blocks of a running process are simply its live ones, which the sites cover.
	if o.Show == nil {
		o.Show = []model.Kind{model.Definite, model.Indirect}
	}
	if err := Run(out, run, o); err != nil {
		return err
	}
	if process := run.Root(); process.Profile != nil {
		printLargestSites(newPrinter(out, o), process, run.Mark())
	}
	return nil
}

// printLargestSites lists where the heap is, lost or not. It also lists smaller sites that grow steadily.
func printLargestSites(p *printer, process *model.Process, mark units.Mark) {
	const byDefault = 5
	origins := slices.DeleteFunc(process.Profile.Origins(0), func(o model.Origin) bool { return o.Live.Blocks == 0 })
	if len(origins) == 0 {
		return
	}
	count := p.options.LimitOr(len(origins), byDefault)
	p.paragraph(span{bold, "Largest live sites, leaked or not:"})
	var rest model.Amount
	unlisted, growing := 0, 0
	for i, origin := range origins {
		if i >= count && origin.Growth > 0 {
			growing++
		}
		if i < count || origin.Growth > 0 && growing <= count {
			printOrigin(p, origin, process.LiveBytes, mark)
		} else {
			rest.Add(origin.Live)
			unlisted++
		}
	}
	if unlisted > 0 {
		total := mark.Blocks(rest.Bytes, rest.Blocks)
		p.paragraph(span{plain, "... " + units.Plural(unlisted, "more site") + ", " + total + listsAll})
	}
}

func printOrigin(p *printer, origin model.Origin, heapBytes uint64, mark units.Mark) {
	share := fmt.Sprintf(", %.0f%% of the heap", min(100, 100*float64(origin.Live.Bytes)/float64(max(1, heapBytes))))
	spans := []span{{bold, mark.Blocks(origin.Live.Bytes, origin.Live.Blocks)}, {plain, share}}
	if origin.Growth > 0 {
		spans = append(spans, span{plain, ", "}, span{yellow, "growing steadily by " + units.Size(origin.Growth) + "/s"})
	}
	p.paragraph(spans...)
	largest := origin.Stacks[0]
	if largest.Live != origin.Live {
		p.linef(dim, "    of its stacks, this one has the most: %s", mark.Blocks(largest.Live.Bytes, largest.Live.Blocks))
	}
	p.rows(view.OriginRows(largest, p.options.Full), true)
}

// OriginLines returns a site's stack as a snapshot shows it, printable and without colour or source.
func OriginLines(s model.OriginStack, o view.Options) []string {
	return view.Lines(view.OriginRows(s, o.Full), view.FindRepository(o.SourceRoot), o.Full)
}
