package holders

import (
	"strings"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/analysis/place"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
	"memtrack/internal/symbol/ctype"
)

// A Labeller returns the BlockLink for a site, without a count. All the sites of one source line get the same Frame.
type Labeller func(site uint32) model.Link

func (label Labeller) links(steps []leak.Step) []model.Link {
	links := make([]model.Link, len(steps))
	for i, step := range steps {
		links[i] = label(step.To.Site)
		links[i].Count, links[i].AfterGap, links[i].Disguised = step.Count, step.AfterGap, step.Pointer.Disguised
		// If an interior pointer keeps a block reachable, its offset is of no interest.
		if step.Kind != model.Reachable {
			links[i].Interior = uint64(step.Pointer.Interior)
		}
	}
	return links
}

// LostLinks converts a chain that begins at definite blocks. It returns nil for nil, and reads no types.
func (label Labeller) LostLinks(chain *leak.Chain) []model.Link {
	if chain == nil || len(chain.Steps) < 2 {
		return nil
	}
	links := label.links(chain.Steps)
	links[0].Kind, links[0].InCycle = model.LostLink, chain.Root == leak.CycleRoot
	return links
}

// CycleLinks converts cycles. It returns nil for nil.
func (label Labeller) CycleLinks(cycles *leak.Cycles) []model.Link {
	if cycles == nil {
		return nil
	}
	first := model.Link{Root: model.Root{Kind: model.CycleLink}, Count: cycles.Count}
	return append([]model.Link{first}, label.links(cycles.Lines)...)
}

// Links converts a chain that begins at one of the roots, and names the member that holds each pointer. It returns nil
// for nil.
func (r *Roots) Links(chain *leak.Chain) []model.Link {
	if chain == nil {
		return nil
	}
	links := append([]model.Link{{Root: r.Name(chain.Root)}}, r.label.links(chain.Steps)...)
	// pointee is the type that the previous step's pointer points to, and previous is its target.
	var pointee *ctype.Type
	var previous heap.Block
	for i, step := range chain.Steps {
		var part ctype.Part
		switch holder := &links[i]; {
		case step.AfterGap:
		case i > 0:
			holder.Offset = step.Pointer.At
			part = r.places.BlockType(step.From).At(holder.Offset)
			if part.Type == nil && step.From.Site == previous.Site && step.From.Size == previous.Size {
				part = pointerAt(pointee, step.From.Size, holder.Offset)
			}
		case chain.Root >= 0 && r.starts[chain.Root] != 0:
			holder.Offset = step.Pointer.At - r.starts[chain.Root]
			part = variableType(r.resolve(step.Pointer.At)).At(holder.Offset)
		}
		links[i].Member = memberPath(part)
		pointee, previous = nil, step.To
		if step.Pointer.Interior == 0 && part.Offset == links[i].Offset {
			pointee = part.Type.Pointee()
		}
	}
	return links
}

func variableType(p place.Place) *ctype.Type {
	if p.Type != nil && p.Count > 0 {
		return ctype.ArrayOf(p.Type, p.Count)
	}
	return p.Type
}

// pointerAt returns the pointer member at an offset of a block whose type is known only from a pointer to its start.
// The block begins with pointee. What follows could be more elements or the rest of a derived class, so it is named
// only if pointee is itself a pointer or ends in a flexible array.
func pointerAt(pointee *ctype.Type, size, offset uint64) ctype.Part {
	if pointee == nil || pointee.Size > size {
		return ctype.Part{}
	}
	if pointee.Kind == ctype.Pointer {
		pointee = pointee.Fill(size)
	}
	if part := pointee.At(offset); part.Type != nil && part.Type.Kind == ctype.Pointer && part.Offset == offset {
		return part
	}
	return ctype.Part{}
}

// memberPath returns a path such as ".slots[3]" or "[7].next". It stops at the C++ library's private members, which
// tell a reader nothing.
func memberPath(part ctype.Part) string {
	if part.Type == nil || part.Path == "" {
		return ""
	}
	path := part.Path
	if path[0] != '[' {
		path = "." + path
	}
	for _, private := range []string{"._M_", ".{_M_", ".__", ".{__"} {
		path, _, _ = strings.Cut(path, private)
	}
	return path
}
