package view

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/model/fingerprint"
)

// mistakes decides which leaks are one mistake. Two are if their last pointers went in the same place: see
// [mistakes.origin] for when they must also come from the same line. Where that place is not known, they must have the
// same line marked in their allocation stacks, and the same route.
//
// A route is the marked function and its nearest callers, as many as a fingerprint has, with every recursion taken out.
type mistakes struct {
	repo *Repository
	// whole has, for each marked line, the routes of the stacks that are not cut.
	whole map[string][]string
	// placed has, for a key by route, the key of the largest such leak whose place of loss is known.
	placed map[string]string
}

func newMistakes(leaks []*model.Leak) *mistakes {
	// This ignores --source-root, so that the number of leaks does not depend on how their paths are shown.
	m := &mistakes{repo: FindRepository(""), whole: map[string][]string{}, placed: map[string]string{}}
	if slices.ContainsFunc(leaks, func(leak *model.Leak) bool { return leak.StackCut }) {
		for _, leak := range leaks {
			if line, route := m.routeOf(leak); !leak.StackCut {
				m.whole[line] = append(m.whole[line], route)
			}
		}
	}
	for line, routes := range m.whole {
		m.whole[line] = lists.Distinct(routes)
	}
	for _, leak := range slices.Backward(leaks) {
		if leak.LostAt.IsPlaced() {
			m.placed[m.keyByRoute(leak)] = m.key(leak)
		}
	}
	return m
}

func (m *mistakes) key(leak *model.Leak) string {
	if loss := leak.LostAt; loss.IsPlaced() {
		return strings.Join([]string{m.origin(leak), string(loss.How), holderKey(loss), m.lineKey(Marked(leak))}, "\x00")
	}
	// Explaining only some of an entry's leaks must not divide it.
	key := m.keyByRoute(leak)
	return cmp.Or(m.placed[key], key)
}

// origin is the part of a placed leak's key that comes from its allocation. The blocks of one holder need one fix
// wherever they were allocated, unless the holder may only have been the last to see blocks that others should free.
func (m *mistakes) origin(leak *model.Leak) string {
	if isBystander(leak) {
		return m.heldKey(leak)
	}
	return leak.Space
}

func (m *mistakes) keyByRoute(leak *model.Leak) string {
	line, route := m.routeOf(leak)
	if leak.StackCut {
		// The deepest levels of a recursion have lost the callers that the shallow ones show.
		continues := func(whole string) bool { return strings.HasPrefix(whole, route) }
		if at := slices.IndexFunc(m.whole[line], continues); at >= 0 {
			route = m.whole[line][at]
		}
	}
	return leak.Space + "\x00" + line + route
}

// routeOf returns the keys of a leak's marked line and of its route.
func (m *mistakes) routeOf(leak *model.Leak) (line, route string) {
	if len(leak.Stack) == 0 {
		return "", ""
	}
	stack := leak.Stack[model.Blame{}.Frame(leak.Stack):]
	var key strings.Builder
	for _, frame := range withoutRecursion(stack, leak.StackCut, fingerprint.Depth) {
		if frame.Function == "" {
			key.WriteString(FrameKey(*frame))
		}
		key.WriteString(frame.Function + "\x00")
	}
	return m.lineKey(stack[0]), key.String()
}

// heldKey is the key of the indirect leaks under one entry, which need only say what the blocks are.
func (m *mistakes) heldKey(leak *model.Leak) string {
	return leak.Space + "\x00" + m.lineKey(MarkedAllocation(leak))
}

// lineKey tells apart two files of one name in the repository, but not one file in two checkouts.
func (m *mistakes) lineKey(frame model.Frame) string {
	if !frame.HasLine() {
		return FrameKey(frame)
	}
	return FrameKey(frame) + m.repo.Relative(frame.File) + "\x00"
}

// withoutRecursion returns up to limit of the user's frames, or of any if they have none. It goes outward, and jumps
// from each function to its outermost call, which takes out mutual recursion too. In a cut stack, it ends with the
// first function of a recursion that runs into the cut.
func withoutRecursion(stack []model.Frame, cut bool, limit int) (kept []*model.Frame) {
	hasOwn := countForeign(stack) < len(stack)
	frames := make([]*model.Frame, 0, len(stack))
	for i := range stack {
		if stack[i].Own || !hasOwn {
			frames = append(frames, &stack[i])
		}
	}
	for at := 0; at < len(frames) && len(kept) < limit; {
		kept = append(kept, frames[at])
		outermost := len(frames) - 1
		for !sameFunction(frames[outermost], frames[at]) {
			outermost--
		}
		isLast := func(f *model.Frame) bool { return sameFunction(f, frames[len(frames)-1]) }
		if cut && slices.ContainsFunc(frames[at:outermost], isLast) {
			break
		}
		at = outermost + 1
	}
	return kept
}

func sameFunction(a, b *model.Frame) bool {
	return a.Function == b.Function && a.File == b.File && a.Module == b.Module &&
		(a.Function != "" || a.Address == b.Address)
}

// HistoryKey is equal for leaks whose blocks most likely went the same way: those of one test, whose stacks differ only
// in the depth of a recursion. An entry may have several histories, each with its own place of loss.
func HistoryKey(leak *model.Leak) string { return leak.Test + "\x00" + callsKey(leak) }

// callsKey is equal for stacks that differ only in the depth of a recursion.
func callsKey(leak *model.Leak) string {
	var key strings.Builder
	for _, frame := range withoutRecursion(leak.Stack, leak.StackCut, len(leak.Stack)) {
		key.WriteString(FrameKey(*frame))
	}
	return key.String()
}

// StackKey is equal for leaks that have the same fingerprint and space, and stacks that read the same.
func StackKey(leak *model.Leak) string {
	var key strings.Builder
	key.WriteString(leak.Fingerprint + "\x00" + leak.Space + "\x00")
	for _, frame := range leak.Stack {
		key.WriteString(FrameKey(frame))
	}
	return key.String()
}

// FrameKey is equal for frames that read the same, even in two executables or two checkouts.
func FrameKey(frame model.Frame) string {
	if frame.HasLine() {
		return frame.Function + "\x00" + filepath.Base(frame.File) + "\x00" + strconv.Itoa(frame.Line) + "\x00"
	}
	return frame.Function + "\x00" + filepath.Base(frame.Module) + "\x00" + frame.Address.String() + "\x00"
}
