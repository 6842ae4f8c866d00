package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"memtrack/internal/model"
)

// ChainLine words a chain as one line, such as "global cache+16 -> table_new (table.c:20) -> entry_new (table.c:41) x 90".
// Names are left as they are, for the caller to escape.
func ChainLine(chain []model.Link) string { return strings.Join(chainSteps(chain), " ") }

// chainSteps words each link, with what joins it to the one before.
func chainSteps(chain []model.Link) []string {
	steps := make([]string, len(chain))
	for i, link := range chain {
		switch steps[i] = linkWords(link); {
		case i == 0:
		case chain[0].Kind == model.CycleLink:
			if i+1 < len(chain) {
				steps[i] += ","
			}
		case link.AfterGap:
			steps[i] = "-> ... -> " + steps[i]
		default:
			steps[i] = "-> " + steps[i]
		}
	}
	return steps
}

func linkWords(link model.Link) string {
	if link.Kind == model.CycleLink {
		if link.Count > 1 {
			return commas(link.Count) + " cycles of"
		}
		return "a cycle of"
	}
	words := placeWords(link)
	if link.Interior > 0 {
		words = fmt.Sprintf("[interior +%d] %s", link.Interior, words)
	}
	if link.Count > 1 {
		words += " x " + commas(link.Count)
	}
	if link.InCycle {
		words += " in a cycle"
	}
	if link.Symbol == "" && link.Member != "" {
		words += " " + link.Member
	}
	return words
}

// placeWords names a link's blocks, or the place in its root where the pointer is.
func placeWords(link model.Link) string {
	offset := ""
	if link.Offset > 0 {
		offset = "+" + strconv.FormatUint(link.Offset, 10)
	}
	switch {
	case link.Symbol != "":
		link.Symbol += cmp.Or(link.Member, offset)
	case link.Kind == model.GlobalLink:
		link.Address += model.Address(link.Offset)
	case link.Kind == model.MappingLink, link.Kind == model.RegisteredLink:
		return RootWords(link.Root) + offset
	case link.Inherited && link.Kind == model.LostLink:
		return "lost inherited block"
	case link.Inherited:
		return "inherited block"
	case link.Address != 0:
		return RootWords(link.Root) + " at " + link.Address.String()
	}
	return RootWords(link.Root)
}

// RootWords names a root, as in "global cache" or "stack of thread 412". Names are left for the caller to escape.
func RootWords(root model.Root) string {
	thread := "a thread"
	if root.Thread != 0 {
		thread = "thread " + strconv.Itoa(root.Thread)
	}
	if root.Symbol != "" && root.Function != "" {
		root.Symbol += " in " + briefName(root.Function)
	}
	switch root.Kind {
	case model.GlobalLink:
		return "global " + cmp.Or(root.Symbol, filepath.Base(root.Module)+"+"+root.Address.String())
	case model.TLSLink:
		if root.Symbol != "" {
			return "thread-local " + root.Symbol + " of " + thread
		}
		return "TLS of " + thread
	case model.StackLink:
		return "stack of " + thread
	case model.RegisterLink:
		return "registers of " + thread
	case model.MappingLink:
		if root.Module != "" {
			return "mapping of " + filepath.Base(root.Module) + " at " + root.Address.String()
		}
		return "mapping at " + root.Address.String()
	case model.RegisteredLink:
		return "registered region at " + root.Address.String()
	case model.UntrackedLink:
		return "untracked heap memory"
	case model.PoolLink:
		return "pool from " + callWords(root.Frame)
	case model.RuntimeLink:
		return "the loader or the allocator"
	case model.OthersLink:
		return "other roots"
	case model.IgnoredLink:
		return "ignored by the program"
	case model.LostLink:
		return "lost " + callWords(root.Frame)
	}
	return callWords(root.Frame)
}

func callWords(frame *model.Frame) string {
	if frame == nil {
		return unknownFunction
	}
	if where := place(*frame, filepath.Base); frame.Function != "" && where != "" {
		return label(*frame) + " (" + where + ")"
	}
	return label(*frame)
}

// heldBy prints a chain under a stack, and breaks it between steps if it is long.
func (t *textReport) heldBy(chain []model.Link) {
	const width = 120
	if len(chain) == 0 {
		return
	}
	text := "    held by"
	if chain[0].Kind == model.CycleLink {
		text = "    held only by"
	}
	for i, step := range chainSteps(chain) {
		if i > 0 && utf8.RuneCountInString(text+step) >= width {
			t.line(span{plain, text})
			text = "     "
		}
		text += " " + step
	}
	t.line(span{plain, text})
}

// retainers ranks the roots of each of the user's processes.
func (t *textReport) retainers() {
	for _, p := range t.run.Processes {
		if p.Own && len(p.Retainers) > 0 {
			t.retainersOf(p)
		}
	}
}

func (t *textReport) retainersOf(p model.Process) {
	whose := ""
	if len(t.run.Processes) > 1 {
		whose = fmt.Sprintf(", in %s (pid %d)", filepath.Base(p.Exe), p.PID)
	}
	name := func(root model.Root) string {
		if root.Symbol != "" && root.Module != "" && root.Module != p.Exe {
			return RootWords(root) + " (" + libraryName(root.Module) + ")"
		}
		return RootWords(root)
	}
	list := func(title string, rows []string) {
		if len(rows) > 0 {
			t.line()
			t.line(span{bold, title + whose + ":"})
			t.capped(rows, func(row string) { t.line(span{plain, row}) })
		}
	}
	var alone, shared []string
	for _, r := range p.Retainers {
		if r.Blocks > 0 {
			alone = append(alone, fmt.Sprintf("  %9s  %18s  %s", size(r.Bytes), plural(r.Blocks, "block"), name(r.Root)))
		}
	}
	list("Roots, by the bytes that they alone keep alive", alone)

	// In an interpreter many roots lead to the one large structure, which the first list then lacks.
	var total uint64
	for _, r := range slices.SortedStableFunc(slices.Values(p.Retainers), func(a, b model.Retainer) int { return cmp.Compare(b.SharedBytes, a.SharedBytes) }) {
		if total += r.SharedBytes; r.SharedBytes > 0 {
			shared = append(shared, fmt.Sprintf("  %9s  %s", size(r.SharedBytes), name(r.Root)))
		}
	}
	list(size(total)+" shared between roots, by the nearest", shared)
}
