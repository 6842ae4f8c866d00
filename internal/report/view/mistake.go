package view

import (
	"cmp"
	"iter"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"memtrack/internal/model"
	"memtrack/internal/model/fingerprint"
)

// mistakes decides which leaks are one mistake. Two are if their last pointers went in the same place: see
// [mistakes.origin] for when they must also come from the same line. Where that place is not known, they must have the
// same line marked in their allocation stacks, and the same route. In a sweep the line is enough, since many tests
// reach one error path; see also [mistakes.joinAlternatives].
//
// A route is the marked function and its nearest callers, as many as a fingerprint has, with every recursion taken out.
type mistakes struct {
	repo *Repository
	// whole has, for each start of a route, the first route that starts so and whose stack is not cut.
	whole map[routeStart]string
	// placed has, for a key by route, the key of the largest such leak whose place of loss is known.
	placed map[string]string
	// joined leads from the key of a line in a sweep to that of another line of the same mistake.
	joined map[string]string
}

type routeStart struct{ line, start string }

func newMistakes(leaks []*model.Leak) *mistakes {
	// This ignores --source-root, so that the number of leaks does not depend on how their paths are shown.
	m := &mistakes{
		repo: FindRepository(""), whole: map[routeStart]string{}, placed: map[string]string{}, joined: map[string]string{},
	}
	if slices.ContainsFunc(leaks, func(leak *model.Leak) bool { return leak.StackCut }) {
		for _, leak := range leaks {
			if line, route := m.routeOf(leak); !leak.StackCut {
				m.addWhole(line, route)
			}
		}
	}
	m.joinAlternatives(leaks)
	for _, leak := range slices.Backward(leaks) {
		if leak.LostAt.IsPlaced() {
			m.placed[m.keyByRoute(leak)] = m.key(leak)
		}
	}
	return m
}

// joinAlternatives joins the lines of a sweep whose blocks take each other's place, as do a parser's values of each
// type, or the lines that resize one buffer. Each is all that some run has lost after a failure on one line.
func (m *mistakes) joinAlternatives(leaks []*model.Leak) {
	type meetingInRun struct {
		line    string
		process int
	}
	var order []meetingInRun
	lost := map[meetingInRun][]*model.Leak{}
	for _, leak := range leaks {
		if !leak.Injected.InSweep() || leak.Kind != model.Definite {
			continue
		}
		if at := leak.Injected.Meeting(leak.Stack); at >= 0 {
			meeting := meetingInRun{m.lineKey(leak.Injected.Stack[at]), leak.Process}
			order, lost[meeting] = append(order, meeting), append(lost[meeting], leak)
		}
	}
	first := map[string]*model.Leak{}
	for _, meeting := range order {
		if len(lost[meeting]) > 1 {
			continue
		}
		leak := lost[meeting][0]
		first[meeting.line] = cmp.Or(first[meeting.line], leak)
		if from, to := m.joinedKey(leak), m.joinedKey(first[meeting.line]); from != to {
			m.joined[from] = to
		}
	}
}

func (m *mistakes) joinedKey(leak *model.Leak) string {
	key := m.heldKey(leak)
	for m.joined[key] != "" {
		key = m.joined[key]
	}
	return key
}

// addWhole notes the route of a stack that is not cut. Each part of a route ends in a NUL.
func (m *mistakes) addWhole(line, route string) {
	for end := range len(route) + 1 {
		if end > 0 && route[end-1] != 0 {
			continue
		}
		if start := (routeStart{line, route[:end]}); m.whole[start] == "" {
			m.whole[start] = route
		}
	}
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
	if leak.Injected.InSweep() {
		return m.joinedKey(leak)
	}
	line, route := m.routeOf(leak)
	if leak.StackCut {
		// The deepest levels of a recursion have lost the callers that the shallow ones show.
		route = cmp.Or(m.whole[routeStart{line, route}], route)
	}
	return leak.Space + "\x00" + line + route
}

// routeOf returns the keys of a leak's marked line and of its route.
func (m *mistakes) routeOf(leak *model.Leak) (line, route string) {
	if len(leak.Stack) == 0 {
		return "", ""
	}
	stack := leak.Stack[model.Blame{}.Frame(leak.Stack):]
	key := make([]byte, 0, usualKey)
	for frame := range withoutRecursion(stack, leak.StackCut, fingerprint.Depth) {
		if frame.Function == "" {
			key = appendFrameKey(key, frame)
		}
		key = append(append(key, frame.Function...), 0)
	}
	return m.lineKey(stack[0]), string(key)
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

// withoutRecursion yields up to limit of the user's frames, or of any if they have none. It goes outward, and jumps
// from each function to its outermost call, which takes out mutual recursion too. In a cut stack, it ends with the
// first function of a recursion that runs into the cut.
func withoutRecursion(stack []model.Frame, cut bool, limit int) iter.Seq[*model.Frame] {
	return func(yield func(*model.Frame) bool) {
		const usualDepth = 64
		hasOwn := countForeign(stack) < len(stack)
		frames := make([]*model.Frame, 0, usualDepth)
		for i := range stack {
			if stack[i].Own || !hasOwn {
				frames = append(frames, &stack[i])
			}
		}
		for at, kept := 0, 0; at < len(frames) && kept < limit && yield(frames[at]); kept++ {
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
	}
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
	key := make([]byte, 0, usualKey)
	for frame := range withoutRecursion(leak.Stack, leak.StackCut, len(leak.Stack)) {
		key = appendFrameKey(key, frame)
	}
	return string(key)
}

// usualKey is the room in which most keys are built without an allocation.
const usualKey = 256

// StackKey is equal for leaks that have the same fingerprint and space, and stacks that read the same.
func StackKey(leak *model.Leak) string { return string(appendStackKey(nil, leak)) }

func appendStackKey(key []byte, leak *model.Leak) []byte {
	key = append(append(append(append(key, leak.Fingerprint...), 0), leak.Space...), 0)
	for i := range leak.Stack {
		key = appendFrameKey(key, &leak.Stack[i])
	}
	return key
}

// FrameKey is equal for frames that read the same, even in two executables or two checkouts.
func FrameKey(frame model.Frame) string {
	return string(appendFrameKey(make([]byte, 0, usualKey), &frame))
}

func appendFrameKey(key []byte, frame *model.Frame) []byte {
	key = append(append(key, frame.Function...), 0)
	if frame.HasLine() {
		key = strconv.AppendInt(append(append(key, filepath.Base(frame.File)...), 0), int64(frame.Line), 10)
	} else {
		key = append(append(append(key, filepath.Base(frame.Module)...), 0), "0x"...)
		key = strconv.AppendUint(key, uint64(frame.Address), 16)
	}
	return append(key, 0)
}
