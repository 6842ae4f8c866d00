package words

import (
	"slices"

	"memtrack/internal/model"
)

// maxDistinctions bounds the frames that are added to a site's name to tell it from another.
const maxDistinctions = 2

// SiteNames names the allocation stacks of one table, as in "entry_new (table.c:41)". Stacks that would get the same
// name also get the frames at which they differ. An empty stack gets "".
func SiteNames(wholeStacks [][]model.Frame) []string {
	stacks := make([][]model.Frame, len(wholeStacks))
	chosen, alike := make([][]int, len(stacks)), map[string][]int{}
	for row, stack := range wholeStacks {
		if len(stack) > 0 {
			telling, blamed := tellingFrames(stack)
			key := telling[blamed].LineKey()
			stacks[row], chosen[row] = telling, []int{blamed}
			alike[key] = append(alike[key], row)
		}
	}
	for _, rows := range alike {
		distinguish(stacks, rows, chosen, maxDistinctions)
	}
	names := make([]string, len(stacks))
	for row, depths := range chosen {
		var frames []model.Frame
		slices.Sort(depths)
		for _, depth := range slices.Compact(depths) {
			frames = append(frames, stacks[row][depth])
		}
		if frames != nil {
			names[row] = OriginName(frames, "")
		}
	}
	return names
}

// tellingFrames returns the frames that can tell a stack from another, and the index among them of the frame to blame.
// The allocator, its wrappers and the standard libraries cannot.
func tellingFrames(stack []model.Frame) (telling []model.Frame, blamed int) {
	var blame model.Blame
	inStack := blame.Frame(stack)
	for i := range stack {
		if i == inStack {
			blamed = len(telling)
		}
		if i == inStack || blame.Rank(&stack[i], true) > model.RankWrapper {
			telling = append(telling, stack[i])
		}
	}
	return telling, blamed
}

// distinguish finds the innermost depth at which the stacks of rows differ, and adds it to chosen for each row. It
// repeats that, up to allowed times in all, for the rows that are still alike.
func distinguish(stacks [][]model.Frame, rows []int, chosen [][]int, allowed int) {
	for depth := 0; allowed > 0 && len(rows) > 1; depth++ {
		parts := map[string][]int{}
		for _, row := range rows {
			if depth < len(stacks[row]) {
				key := stacks[row][depth].LineKey()
				parts[key] = append(parts[key], row)
			}
		}
		if len(parts) == 0 {
			return
		}
		if len(parts) == 1 {
			continue
		}
		for _, part := range parts {
			for _, row := range part {
				chosen[row] = append(chosen[row], depth)
			}
			distinguish(stacks, part, chosen, allowed-1)
		}
		return
	}
}
