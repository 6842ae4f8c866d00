package holders

import (
	"memtrack/internal/analysis/leak"
	"memtrack/internal/analysis/place"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
	"memtrack/internal/symbol/ctype"
)

// A Labeller returns the BlockLink for a site, with no count. The sites of one line share its Frame.
type Labeller func(site uint32) model.Link

func (label Labeller) links(steps []leak.Step) []model.Link {
	links := make([]model.Link, len(steps))
	for i, step := range steps {
		links[i] = label(step.To.Site)
		links[i].Count, links[i].AfterGap = step.Count, step.AfterGap
		// A pointer that keeps a block reachable is as good as one to its start.
		if step.Kind != model.Reachable {
			links[i].Interior = uint64(step.Pointer.Interior)
		}
	}
	return links
}

// LostLinks words a chain from definite blocks, which may be nil. It reads no types.
func (label Labeller) LostLinks(chain *leak.Chain) []model.Link {
	if chain == nil || len(chain.Steps) < 2 {
		return nil
	}
	links := label.links(chain.Steps)
	links[0].Kind, links[0].InCycle = model.LostLink, chain.Root == leak.CycleRoot
	return links
}

// CycleLinks words cycles, which may be nil.
func (label Labeller) CycleLinks(cycles *leak.Cycles) []model.Link {
	if cycles == nil {
		return nil
	}
	return append([]model.Link{{Root: model.Root{Kind: model.CycleLink}, Count: cycles.Count}}, label.links(cycles.Lines)...)
}

// Links words a chain from one of the roots, which may be nil.
func (r *Roots) Links(chain *leak.Chain) []model.Link {
	if chain == nil {
		return nil
	}
	links := append([]model.Link{{Root: r.name(chain.Root)}}, r.label.links(chain.Steps)...)
	var pointee *ctype.Type
	var previous heap.Block
	for i, step := range chain.Steps {
		var part ctype.Part
		switch holder := &links[i]; {
		case step.AfterGap:
		case i > 0:
			holder.Offset = step.Pointer.At
			if part = r.places.BlockType(step.From).At(holder.Offset); part.Type == nil && step.From.Site == previous.Site && step.From.Size == previous.Size {
				part = pointerAt(pointee, step.From.Size, holder.Offset)
			}
		case chain.Root >= 0 && r.starts[chain.Root] != 0:
			holder.Offset = step.Pointer.At - r.starts[chain.Root]
			part = variableType(r.places.Resolve(place.Query{Address: step.Pointer.At})).At(holder.Offset)
		}
		links[i].Member, pointee, previous = memberWords(part), nil, step.To
		if step.Pointer.Interior == 0 && part.Offset == links[i].Offset {
			pointee = part.Type.Pointee()
		}
	}
	return links
}
