package words

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"memtrack/internal/base/funcname"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
)

// ChainLine gives a chain as one line, such as "global cache+16 -> table_new (table.c:20) x 90".
func ChainLine(chain []model.Link) string { return strings.Join(ChainSteps(chain), " ") }

// ChainSteps words each link, with the arrow that joins it to the one before.
func ChainSteps(chain []model.Link) []string {
	steps := make([]string, len(chain))
	for i, link := range chain {
		steps[i] = linkWords(link)
		switch {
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
			return units.Count(link.Count) + " cycles of"
		}
		return "a cycle of"
	}
	text := placeWords(link)
	if link.Interior > 0 {
		text = fmt.Sprintf("[interior +%d] %s", link.Interior, text)
	}
	if link.Disguised {
		text = "[tagged or unaligned] " + text
	}
	if link.Count > 1 {
		text += " x " + units.Count(link.Count)
	}
	if link.InCycle {
		text += " in a cycle"
	}
	if link.Symbol == "" && link.Member != "" {
		text += " " + link.Member
	}
	return text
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
		return Root(link.Root) + offset
	case link.Inherited && link.Kind == model.LostLink:
		return "lost inherited block"
	case link.Inherited:
		return "inherited block"
	case link.Address != 0:
		return Root(link.Root) + " at " + link.Address.String()
	}
	return Root(link.Root)
}

// Root names a root, as in "global cache" or "stack of thread 412".
func Root(root model.Root) string {
	thread := "a thread"
	if root.Thread != 0 {
		thread = "thread " + strconv.Itoa(root.Thread)
	}
	if root.Symbol != "" && root.Function != "" {
		root.Symbol += " in " + funcname.Brief(root.Function)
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
	case model.KernelLink:
		return "the kernel"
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
		return UnknownFunction
	}
	if where := Place(*frame, filepath.Base); frame.Function != "" && where != "" {
		return Label(*frame) + " (" + where + ")"
	}
	return Label(*frame)
}
