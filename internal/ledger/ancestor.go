package ledger

import (
	"slices"

	"memtrack/internal/ledger/stacks"
)

// maxAncestors keeps a long chain of forks from holding on to the stacks of all its processes.
const maxAncestors = 8

// An Ancestor says where some of the blocks that a fork has inherited were allocated. It never changes.
type Ancestor struct {
	Sites  *Sites
	Stacks *stacks.Tree
}

// Ancestors are those of a fork, from its parent back.
type Ancestors []Ancestor

// Owning returns the ancestor that has an inherited site, or nil if that is too far back.
func (list Ancestors) Owning(site uint32) *Ancestor {
	for i := range list {
		if list[i].Sites.Contains(site) {
			return &list[i]
		}
	}
	return nil
}

func (l *Ledger) ancestorsOfChild() Ancestors {
	return slices.Concat(Ancestors{{l.Sites(), l.Stacks()}}, l.ancestors[:min(len(l.ancestors), maxAncestors-1)])
}
