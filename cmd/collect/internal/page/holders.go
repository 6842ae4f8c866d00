package page

import (
	"path/filepath"
	"strings"

	"memtrack/internal/model"
	"memtrack/internal/report"
)

func (b *builder) chain(links []model.Link) *chain {
	if len(links) == 0 {
		return nil
	}
	c := &chain{Title: "Held by"}
	if links[0].Kind == model.CycleLink {
		c.Title = "Held only by"
	}
	for _, step := range b.words.Chain(links) {
		if rest, ok := strings.CutPrefix(step, "-> ... -> "); ok {
			step = "→ … → " + rest
		} else if rest, ok := strings.CutPrefix(step, "-> "); ok {
			step = "→ " + rest
		}
		c.Links = append(c.Links, text(step))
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
		t.add(textCell(report.RootWords(r.Root)), textCell(module), b.sizeCell(r.Bytes).of(whole), b.countCell(r.Blocks), b.sizeCell(r.SharedBytes))
	}
	return block{Note: "What each root alone keeps alive. Bytes that several roots lead to are shared, and shown beside the nearest.", Table: t}
}
