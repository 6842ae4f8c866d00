package ledger

import (
	"cmp"
	"slices"
	"strings"

	"memtrack/internal/ledger/heap"
	"memtrack/internal/ledger/stacks"
	"memtrack/wire"
)

// maxCaseChanges bounds what a program can make the collector keep. Later blocks get no test case.
const maxCaseChanges = 1 << 22

// A caseChange says that a writer's allocations after an ordinal belong to a test case, or to none if the name is
// empty. A writer is one thread on one ring, and so has ordinals of its own.
//
// A case is not part of a site, because each case would then add a site for every stack of the framework's.
type caseChange struct {
	writer int32
	after  uint64
	name   string
	// within, unless it is 0, is a return address that the stack of every allocation in the case has. It is for a
	// framework that does not show when a case ends.
	within uint64
}

// changeCase applies the record that names the case of the ring's next allocations.
func (s *RingSink) changeCase(within uint64, name string) {
	changes := &s.ledger.sites.caseChanges
	switch {
	case len(*changes) >= maxCaseChanges:
		s.writer, s.tag, s.testCase = 0, 0, caseChange{}
		return
	case s.writer == 0 && name == "":
		return
	case s.writer == 0:
		s.writer, s.tag = int32(len(*changes)+1), 0
	}
	name = strings.ToValidUTF8(name[:min(len(name), wire.MaxCaseBytes)], "\uFFFD")
	s.testCase = caseChange{s.writer, s.ordinal, name, within}
	*changes = append(*changes, s.testCase)
}

// caseAt returns the test case in which the ring's thread has a stack now, or "".
func (s *RingSink) caseAt(node stacks.Node) string { return s.testCase.nameAt(s.ledger.stacks, node) }

// nameAt returns the case's name, unless a stack shows that the case has ended.
func (c *caseChange) nameAt(tree *stacks.Tree, node stacks.Node) string {
	if c.within != 0 && !mayPassThrough(tree, node, c.within) {
		return ""
	}
	return c.name
}

// Cases returns a function that gives the test case which allocated one of the process's own blocks, or "". It returns
// nil if the process has run no case. tree must be as recent as the sites.
func (s *Sites) Cases(tree *stacks.Tree) func(heap.Block) string {
	if len(s.caseChanges) == 0 {
		return nil
	}
	byWriter := map[int32][]*caseChange{}
	for i := range s.caseChanges {
		change := &s.caseChanges[i]
		byWriter[change.writer] = append(byWriter[change.writer], change)
	}
	return func(block heap.Block) string {
		changes := byWriter[s.context(block.Site).writer]
		next, _ := slices.BinarySearchFunc(changes, block.Ordinal, func(c *caseChange, ordinal uint64) int {
			return cmp.Compare(c.after, ordinal)
		})
		if next == 0 {
			return ""
		}
		node, _ := s.Stack(block.Site)
		return changes[next-1].nameAt(tree, node)
	}
}

// mayPassThrough reports whether a stack has a return address, or is cut before it could show that.
func mayPassThrough(tree *stacks.Tree, node stacks.Node, pc uint64) bool {
	for {
		frame, outside, isFrame := tree.Caller(node)
		if !isFrame {
			return node == stacks.Cut
		}
		if frame.PC == pc {
			return true
		}
		node = outside
	}
}
