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
func StackOf(records *ledger.Ledger, site uint32) Stack {
	node, _ := records.Sites().Stack(site)
	return StackAt(records.Stacks(), node)
}

// StackAt returns the stack that ends in a node.
func StackAt(tree *stacks.Tree, node stacks.Node) (stack Stack) {
	frames, _ := tree.Stack(node)
	for _, frame := range slices.Backward(frames) {
		stack.Signature = (stack.Signature + frame.PC%wire.Page) * wire.SignatureFactor
		if frame.Module != stacks.NoModule {
			stack.Offsets = (stack.Offsets + frame.PC - tree.Modules[frame.Module].Bias) * wire.SignatureFactor
		}
	}
	return stack
}

// An Origin is what the blocks of one leak have in common from run to run. A fixture allocates from the same stack in
// each test case, and each case may lose its block in another place.
type Origin struct {
	Stack Stack
	Test  string
}

// testsOf returns a function that names the test case of a block, or returns "".
func testsOf(records *ledger.Ledger) func(heap.Block) string {
	if testOf := records.Sites().Cases(records.Stacks()); testOf != nil {
		return testOf
	}
	return func(heap.Block) string { return "" }
}

// Has reports whether a live block has this origin.
func (o Origin) Has(records *ledger.Ledger, block heap.Block) bool {
	return records.Sites().Contains(block.Site) && StackOf(records, block.Site) == o.Stack &&
		testsOf(records)(block) == o.Test
}

// A LostBlock is a definitely lost block, as another run can know it.
type LostBlock struct {
	Origin Origin
	// Thread is 0 where it is not known.
	Thread        int
	Ordinal, Size uint64
	// Typical is set if every block of the stack was definitely lost in this test case, so that any of them will do.
	Typical bool

	address uint64
}

// earliestLost returns the block with the lowest ordinal of each site in each test case.
func earliestLost(records *ledger.Ledger, definite iter.Seq[heap.Block]) (lost []LostBlock) {
	type siteInTest struct {
		site uint32
		test string
	}
	type stackInTest struct {
		node stacks.Node
		test string
	}
	sites, testOf := records.Sites(), testsOf(records)
	earliest, lostCounts := map[siteInTest]heap.Block{}, map[stackInTest]uint64{}
	for block := range definite {
		key := siteInTest{block.Site, testOf(block)}
		if before, known := earliest[key]; !known || block.Ordinal < before.Ordinal {
			earliest[key] = block
		}
		node, _ := sites.Stack(block.Site)
		lostCounts[stackInTest{node, key.test}]++
	}
	if len(earliest) == 0 {
		return nil
	}
	allocated := map[stacks.Node]uint64{}
	for i, counts := range records.Counters().Sites() {
		node, _ := sites.Stack(sites.At(i))
		allocated[node] += counts.Allocated.Blocks
	}
	for key, block := range earliest {
		node, _ := sites.Stack(key.site)
		lost = append(lost, LostBlock{
			Origin: Origin{StackOf(records, key.site), key.test},
			Thread: sites.Thread(key.site), Ordinal: block.Ordinal, Size: block.Size,
			Typical: lostCounts[stackInTest{node, key.test}] == allocated[node], address: block.Address,
		})
	}
	slices.SortFunc(lost, compareBlocks)
	return lost
}

func compareBlocks(a, b LostBlock) int {
	return cmp.Or(cmp.Compare(a.Thread, b.Thread), cmp.Compare(a.Ordinal, b.Ordinal))
}
