package report

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"memtrack/internal/model"
)

const (
	// MaxCallers is how many of them can tell origins apart.
	MaxCallers = 4
	// maxForUnnamed is how many more a frame with no name gets.
	maxForUnnamed = 2
)

// An Origin is the sites of a profile whose stacks share the first frame that tells a reader something: past malloc,
// its wrappers and the standard libraries, and in the user's code if any frame is.
type Origin struct {
	// Key is the same for this origin in each later profile of the process.
	Key string
	// Name is one printable line, such as "entry_new (table.c:41)".
	Name            string
	Live, Allocated model.Amount
	// Growth is the bytes per second of the sites that rise steadily.
	Growth uint64
	// Stacks has the distinct stacks, with the most live bytes first.
	Stacks []OriginStack
}

// An OriginStack is one way in which the program comes to an origin.
type OriginStack struct {
	Live, Allocated model.Amount
	Growth          uint64

	profile *model.Profile
	// call is the innermost, and telling the one that the origin is named by.
	call, telling int32
}

// Origins groups a profile's sites, with the most live bytes first. Each is told apart by that many callers too.
func Origins(p *model.Profile, callers int) []Origin {
	type stackKey struct {
		call  int32
		space string
	}
	var origins []Origin
	originAt, stackAt := map[string]int{}, map[stackKey][2]int{}
	ranks := rankFrames(p.Frames)
	for i := range p.Sites {
		site := &p.Sites[i]
		if site.Live.Blocks == 0 && site.Allocated.Blocks == 0 {
			continue
		}
		at, known := stackAt[stackKey{site.Call, site.Space}]
		if !known {
			telling := tellingCall(p, ranks, site.Call)
			frames := namingFrames(p, telling, callers)
			key := originKey(frames, site.Space)
			if at[0], known = originAt[key]; !known {
				at[0], originAt[key] = len(origins), len(origins)
				origins = append(origins, Origin{Key: key, Name: originName(frames, site.Space)})
			}
			stacks := &origins[at[0]].Stacks
			at[1], *stacks = len(*stacks), append(*stacks, OriginStack{profile: p, call: site.Call, telling: telling})
			stackAt[stackKey{site.Call, site.Space}] = at
		}
		origin := &origins[at[0]]
		stack := &origin.Stacks[at[1]]
		origin.Live.Add(site.Live)
		origin.Allocated.Add(site.Allocated)
		stack.Live.Add(site.Live)
		stack.Allocated.Add(site.Allocated)
		origin.Growth, stack.Growth = origin.Growth+site.Growth, stack.Growth+site.Growth
	}
	for i := range origins {
		slices.SortStableFunc(origins[i].Stacks, func(a, b OriginStack) int {
			return cmp.Or(cmp.Compare(b.Live.Bytes, a.Live.Bytes), cmp.Compare(b.Allocated.Bytes, a.Allocated.Bytes))
		})
	}
	slices.SortFunc(origins, func(a, b Origin) int {
		return cmp.Or(cmp.Compare(b.Live.Bytes, a.Live.Bytes), cmp.Compare(b.Allocated.Bytes, a.Allocated.Bytes), cmp.Compare(a.Key, b.Key))
	})
	return origins
}

// OriginDepths returns the function that counts the frames, from a call outward, by which its origin is known.
func OriginDepths(p *model.Profile) func(call int32) int {
	ranks := rankFrames(p.Frames)
	return func(call int32) int {
		telling := tellingCall(p, ranks, call)
		depth := len(namingFrames(p, telling, MaxCallers))
		for ; call != telling; call = p.Calls[call].Caller {
			depth++
		}
		return depth
	}
}

// A frameRank says how much a frame tells about an allocation.
type frameRank uint8

const (
	hookFrame frameRank = iota
	plumbingFrame
	foreignFrame
	ownFrame
)

func rankFrames(frames []model.Frame) []frameRank {
	ranks := make([]frameRank, len(frames))
	for i, frame := range frames {
		switch {
		case isHook(frame):
			ranks[i] = hookFrame
		case isPlumbing(frame):
			ranks[i] = plumbingFrame
		case frame.Own:
			ranks[i] = ownFrame
		default:
			ranks[i] = foreignFrame
		}
	}
	return ranks
}

// isPlumbing reports whether a frame allocates only on behalf of its callers, as zmalloc and std::vector do.
func isPlumbing(frame model.Frame) bool {
	library := libraryName(frame.Module)
	if slices.Contains([]string{"libc", "libstdc++", "libc++", "libc++abi", "libgcc_s"}, library) || strings.HasPrefix(library, "ld-linux") {
		return true
	}
	name := strings.ToLower(briefName(frame.Function))
	for _, prefix := range []string{"std::", "__gnu_cxx::", "alloc::", "core::", "__rust_", "__rdl_"} {
		if strings.HasPrefix(strings.TrimPrefix(name, "<"), prefix) {
			return true
		}
	}
	// An inlined template has no scope in its name, but lies in the library's header.
	if strings.Contains(frame.File, "/include/c++/") || strings.HasPrefix(frame.File, "/rustc/") {
		return true
	}
	name, _, _ = strings.Cut(name[strings.LastIndexByte(name, ':')+1:], ".")
	for _, part := range []string{"malloc", "calloc", "realloc", "memalign", "strdup", "strndup", "memdup", "operator new"} {
		if strings.Contains(name, part) {
			return true
		}
	}
	return name == "_start" || name == "allocate" || strings.HasSuffix(name, "alloc")
}

// tellingCall returns the innermost call of the highest rank. It is negative for an empty stack.
func tellingCall(p *model.Profile, ranks []frameRank, call int32) int32 {
	best := call
	for ; call >= 0 && ranks[p.Calls[best].Frame] != ownFrame; call = p.Calls[call].Caller {
		if ranks[p.Calls[call].Frame] > ranks[p.Calls[best].Frame] {
			best = call
		}
	}
	return best
}

// namingFrames returns a call's frame and its callers'. One with no name may be a wrapper, so it gets more of them.
func namingFrames(p *model.Profile, call int32, callers int) (frames []model.Frame) {
	for extra := 0; call >= 0 && len(frames) <= callers+extra; call = p.Calls[call].Caller {
		frame := p.Frames[p.Calls[call].Frame]
		if frame.Function == "" && extra == len(frames) && extra < maxForUnnamed {
			extra++
		}
		frames = append(frames, frame)
	}
	return frames
}

// originKey joins what originName would not tell apart, such as the copies of an inlined line.
func originKey(frames []model.Frame, space string) string {
	parts := []string{space}
	for _, frame := range frames {
		parts = append(parts, frame.Module, frame.Function, frame.File, strconv.Itoa(frame.Line))
		if frame.Function == "" {
			parts = append(parts, frame.Address.String())
		}
	}
	return strings.Join(parts, "\x00")
}

func originName(frames []model.Frame, space string) string {
	names := make([]string, len(frames))
	for i, frame := range frames {
		switch names[i] = label(frame); {
		case isHook(frame) || frame.Function == "":
		case hasLine(frame):
			names[i] += " (" + place(frame, filepath.Base) + ")"
		case strings.Contains(frame.Module, ".so"):
			names[i] += " (" + libraryName(frame.Module) + ")"
		}
	}
	name := cmp.Or(strings.Join(names, " < "), "no stack")
	if space != "" {
		name += " in pool " + space
	}
	return printable(name)
}

// rows lays the stack out with the telling frame marked, and unless full is set folds the frames inside it.
func (s OriginStack) rows(full bool) []row {
	stack, cut := s.profile.Stack(s.call)
	outer, _ := s.profile.Stack(s.telling)
	inner := stack[:len(stack)-len(outer)]
	var rows []row
	if len(inner) > 2 && !full {
		note := "... " + plural(len(inner), "frame") + " (" + label(inner[0]) + " ... " + label(inner[len(inner)-1]) + ")"
		rows, inner = append(rows, row{note: note}), nil
	}
	for i, frame := range slices.Concat(inner, outer) {
		if rest := len(inner) + len(outer) - i; !full && i > len(inner)+maxRows && rest > 1 {
			return append(rows, row{note: "... " + plural(rest, "more frame")})
		}
		rows = append(rows, row{frame: frame, marked: i == len(inner)})
	}
	if cut {
		rows = append(rows, row{note: "... outer frames were not recorded"})
	}
	return rows
}

// Lines returns the stack as the text report has it, printable and with no colour.
func (s OriginStack) Lines(o Options) (lines []string) {
	for _, line := range stackLines(s.rows(o.Full), findRepository(o), o.Full, false) {
		lines = append(lines, line.render(false))
	}
	return lines
}
