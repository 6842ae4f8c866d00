package stacks

// A branchTable is an open-addressed hash table of the nodes that do not come right after their parent.
type branchTable struct {
	// A cell is 0, or a node with a few bits of its hash above it. Those spare most reads of other nodes' frames.
	cells []uint32
	used  int
}

// hash returns the index at which the search for a node begins, and the upper bits of its cell.
func hash(parent Node, pc uint64) (index, check uint32) {
	mixed := (pc + uint64(parent)<<32 + uint64(parent)) * 0x9e3779b97f4a7c15
	mixed = (mixed ^ mixed>>32) * 0x9e3779b97f4a7c15
	return uint32(mixed >> 32), uint32(mixed) &^ (maxNodes - 1)
}

// branch is [Tree.Child] for a node that does not come right after its parent.
func (t *Tree) branch(parent Node, pc uint64) (Node, error) {
	cells := t.branches.cells
	mask := uint32(len(cells) - 1)
	i, check := hash(parent, pc)
	for ; cells[i&mask] != 0; i++ {
		if node := Node(cells[i&mask] ^ check); node < maxNodes {
			if f := t.frame(node); f.pc == pc && f.parent == parent && t.isCurrent(f) {
				return node, nil
			}
		}
	}
	node, err := t.add(parent, pc)
	if err != nil {
		return 0, err
	}
	cells[i&mask] = check | uint32(node)
	t.branches.used++
	if 2*t.branches.used > len(cells) {
		t.growBranches()
	}
	return node, nil
}

// growBranches doubles the table. It goes by the frames and not by the old cells, to read memory in order.
func (t *Tree) growBranches() {
	cells := make([]uint32, 2*len(t.branches.cells))
	mask := uint32(len(cells) - 1)
	for node := firstFrame; int(node) < t.Len(); node++ {
		f := t.frame(node)
		if f.parent+1 == node {
			continue
		}
		i, check := hash(f.parent, f.pc)
		for cells[i&mask] != 0 {
			i++
		}
		cells[i&mask] = check | uint32(node)
	}
	t.branches.cells = cells
}
