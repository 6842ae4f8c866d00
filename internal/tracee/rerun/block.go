package rerun

import (
	"cmp"
	"iter"
	"slices"

	"memtrack/internal/ledger"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/ledger/stacks"
	"memtrack/wire"
)

// A Stack names an allocation stack in a way that does not depend on where its modules are loaded.
type Stack struct {
	// Signature is what the library can compute cheaply; see MT_SIGNATURE_FACTOR. Two stacks may share one.
	Signature uint64
	// Offsets is a hash of each frame's whole offset in its module, which tells such stacks apart.
	Offsets uint64
}

// StackOf returns the stack of a site.
func StackOf(records *ledger.Ledger, site uint32) (stack Stack) {
	tree := records.Stacks()
	node, _ := records.Sites().Stack(site)
	frames, _ := tree.Stack(node)
	for _, frame := range slices.Backward(frames) {
		stack.Signature = (stack.Signature + frame.PC%wire.Page) * wire.SignatureFactor
		if frame.Module != stacks.NoModule {
			stack.Offsets = (stack.Offsets + frame.PC - tree.Modules[frame.Module].Bias) * wire.SignatureFactor
		}
	}
	return stack
}

// A LostBlock is a definitely lost block, as another run can know it.
type LostBlock struct {
	Stack Stack
	// Thread is 0 where it is not known.
	Thread        int
	Ordinal, Size uint64
	// Typical is set if every block of the stack was definitely lost, so that any of them will do.
	Typical bool

	address uint64
}

// earliestLost returns the block with the lowest ordinal of each site.
func earliestLost(records *ledger.Ledger, definite iter.Seq[heap.Block]) (lost []LostBlock) {
	sites := records.Sites()
	earliest := map[uint32]heap.Block{}
	// unlost counts, for each stack, the blocks that were allocated and not lost.
	unlost := map[stacks.Node]int64{}
	for block := range definite {
		if before, known := earliest[block.Site]; !known || block.Ordinal < before.Ordinal {
			earliest[block.Site] = block
		}
		node, _ := sites.Stack(block.Site)
		unlost[node]--
	}
	if len(earliest) == 0 {
		return nil
	}
	for i, counts := range records.Counters().Sites() {
		node, _ := sites.Stack(sites.At(i))
		unlost[node] += int64(counts.Allocated.Blocks)
	}
	for site, block := range earliest {
		node, _ := sites.Stack(site)
		lost = append(lost, LostBlock{
			Stack: StackOf(records, site), Thread: sites.Thread(site), Ordinal: block.Ordinal, Size: block.Size,
			Typical: unlost[node] == 0, address: block.Address,
		})
	}
	slices.SortFunc(lost, compareBlocks)
	return lost
}

func compareBlocks(a, b LostBlock) int {
	return cmp.Or(cmp.Compare(a.Thread, b.Thread), cmp.Compare(a.Ordinal, b.Ordinal))
}
