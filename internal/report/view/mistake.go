package view

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/model/fingerprint"
)

// mistakes decides which leaks are one mistake. Two are if the same line is marked in their allocation stacks, and
// either their last pointers went in the same place, or, where that is not known, they have the same route.
//
// A route is the innermost few of the user's functions, as in a fingerprint, but with every recursion taken out.
type mistakes struct {
	repo *Repository
	// whole has, for each marked line, the routes of the stacks that are not cut.
	whole map[string][]string
}

func newMistakes(leaks []*model.Leak) *mistakes {
	// This ignores --source-root, so that the number of leaks does not depend on how their paths are shown.
	m := &mistakes{repo: FindRepository(""), whole: map[string][]string{}}
	if !slices.ContainsFunc(leaks, func(leak *model.Leak) bool { return leak.StackCut }) {
		return m
	}
	for _, leak := range leaks {
		if !leak.StackCut {
			line := m.lineKey(MarkedAllocation(leak))
			m.whole[line] = append(m.whole[line], routeOf(leak))
		}
	}
	for line, routes := range m.whole {
		m.whole[line] = lists.Distinct(routes)
	}
	return m
}

func (m *mistakes) key(leak *model.Leak) string {
	line := m.lineKey(MarkedAllocation(leak))
	if loss := leak.LostAt; loss.IsPlaced() {
		return strings.Join([]string{leak.Space, line, string(loss.How), loss.Holder, m.lineKey(Marked(leak))}, "\x00")
	}
	route := routeOf(leak)
	if leak.StackCut {
		// The deepest levels of a recursion have lost the callers that the shallow ones show.
		if at := slices.IndexFunc(m.whole[line], func(whole string) bool { return strings.HasPrefix(whole, route) }); at >= 0 {
			route = m.whole[line][at]
		}
	}
	return leak.Space + "\x00" + line + route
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

// A function is what two frames of one recursion have in common.
type function struct {
	name, file string
	// address is set only if there is no name.
	address model.Address
}

func functionsOf(stack []model.Frame) []function {
	hasOwn := countForeign(stack) < len(stack)
	functions := make([]function, 0, len(stack))
	for i := range stack {
		switch frame := &stack[i]; {
		case hasOwn && !frame.Own, !hasOwn && frame.IsHook():
		case frame.Function == "":
			functions = append(functions, function{file: frame.Module, address: frame.Address})
		default:
			functions = append(functions, function{name: frame.Function, file: frame.File})
		}
	}
	return functions
}

// routeOf goes outward from the allocation, and jumps from each function to its outermost call. That takes out mutual
// recursion too. The route of a cut stack ends with the first function of a recursion that runs into the cut.
func routeOf(leak *model.Leak) string {
	functions := functionsOf(leak.Stack)
	var route strings.Builder
	for at, count := 0, 0; at < len(functions) && count < fingerprint.Depth; count++ {
		f := functions[at]
		route.WriteString(f.name + "\x00")
		if f.name == "" {
			route.WriteString(filepath.Base(f.file) + f.address.String() + "\x00")
		}
		outermost := len(functions) - 1
		for functions[outermost] != f {
			outermost--
		}
		if leak.StackCut && slices.Contains(functions[at:outermost], functions[len(functions)-1]) {
			break
		}
		at = outermost + 1
	}
	return route.String()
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
