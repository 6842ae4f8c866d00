package page

import (
	"path/filepath"
	"strings"

	"memtrack/internal/model"
	"memtrack/internal/report/words"
)

func chainOf(links []model.Link) *chain {
	if len(links) == 0 {
		return nil
	}
	c := &chain{Title: "Held by"}
	if links[0].Kind == model.CycleLink {
		c.Title = "Held only by"
	}
	for _, step := range words.ChainSteps(links) {
		if rest, ok := strings.CutPrefix(step, "-> ... -> "); ok {
			step = "→ … → " + rest
		} else if rest, ok := strings.CutPrefix(step, "-> "); ok {
			step = "→ " + rest
		}
		c.Links = append(c.Links, printable(step))
	}
	return c
}

func (b *builder) retainers(p *model.Process) block {
	var whole uint64
	for _, r := range p.Retainers {
		whole += r.Bytes + r.SharedBytes
	}
	t := newTable("Root", "Module", "Keeps alive", "Blocks", "Shared")
	for _, r := range p.Retainers {
		module := ""
		if r.Module != "" {
			module = filepath.Base(r.Module)
		}
		t.add(textCell(words.Root(r.Root)), textCell(module),
			b.sizeCell(r.Bytes).of(whole), b.countCell(r.Blocks), b.sizeCell(r.SharedBytes))
	}
	const note = "What each root alone keeps alive. " +
		"Bytes that several roots lead to are shared, and shown beside the nearest."
	return block{Note: note, Table: t}
}
