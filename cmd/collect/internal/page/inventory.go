package page

import (
	"memtrack/internal/base/units"
	"memtrack/internal/model"
)

func (b processBuilder) inventory(inv *model.Inventory) []block {
	if inv == nil {
		return nil
	}
	blocks := []block{balance(inv), addressSpace(inv), unclaimed(inv),
		b.wasteful("Sites with the most slop", "Slop", inv.SlopSites),
		b.wasteful("Sites that pin the most free memory", "Pinned", inv.PinningSites)}
	for _, note := range inv.Notes {
		blocks = append(blocks, block{Note: printable(note), Findings: []finding{}})
	}
	return blocks
}

// knownSizeCell is for a figure that may not be known.
func knownSizeCell(bytes *uint64) cell {
	if bytes == nil {
		return numberCell("unknown", -1)
	}
	return exactSizeCell(*bytes)
}

// balance accounts for what the allocator took from the system.
func balance(inv *model.Inventory) block {
	t := newTable("Use", "Made of", "Size")
	row := func(name, parts string, size cell, estimated bool) {
		if estimated && inv.Estimated && size.Text != "unknown" {
			size.Text = "~" + size.Text
		}
		t.add(textCell(name), textCell(parts), size.of(inv.SystemBytes))
	}
	size := units.Size
	var slop, free string
	if p := inv.Slop; p != nil {
		slop = size(p.PaddingBytes) + " of padding, " + size(p.HeaderBytes) + " of headers, " +
			size(p.RecordBytes) + " of records"
	}
	if p := inv.Free; p != nil {
		free = size(p.TopBytes) + " at the top, " + size(p.BinBytes) + " in bins, " +
			size(p.FastBinBytes) + " in fast bins, " + size(p.ThreadCacheBytes) + " in thread caches"
	}
	unaccounted := knownSizeCell(nil)
	if n := inv.UnaccountedBytes; n != nil && *n < 0 {
		unaccounted = numberCell("−"+size(uint64(-*n)), *n)
	} else if n != nil {
		unaccounted = exactSizeCell(uint64(*n))
	}
	row("live", units.Plural(inv.LiveBlocks, "block")+", as requested", exactSizeCell(inv.LiveBytes), true)
	row("slop", slop, knownSizeCell(inv.SlopBytes), true)
	row("free", free, knownSizeCell(inv.FreeBytes), false)
	row("unaccounted", "", unaccounted, true)
	title := "The " + size(inv.SystemBytes) + " that " + inv.Allocator + " took from the system"
	return block{Title: printable(title), Table: t}
}

func addressSpace(inv *model.Inventory) block {
	var mapped, resident uint64
	for _, row := range inv.Mappings {
		mapped += row.MappedBytes
		if row.ResidentBytes != nil {
			resident += *row.ResidentBytes
		}
	}
	t := newTable("Use", "Mapped", "Resident")
	for _, row := range inv.Mappings {
		t.add(textCell(string(row.Use)),
			exactSizeCell(row.MappedBytes).of(mapped), knownSizeCell(row.ResidentBytes).of(resident))
	}
	note := "By the kernel's own count: " + knownSizeCell(inv.VMSizeBytes).Text + " mapped, " +
		knownSizeCell(inv.VMRSSBytes).Text + " resident."
	return block{Title: "Address space", Note: note, Table: t}
}

func unclaimed(inv *model.Inventory) block {
	t := newTable("Start", "Lies in", "Size", "Resident")
	for _, region := range inv.Unclaimed {
		t.add(textCell(region.Start.String()), textCell(string(region.Use)),
			exactSizeCell(region.Bytes), knownSizeCell(region.ResidentBytes))
	}
	list := block{Title: "Regions that nothing claims", Table: t}
	if inv.UnclaimedRegions > uint64(len(inv.Unclaimed)) {
		list.Note = "The largest of " + units.Count(inv.UnclaimedRegions) + "."
	}
	return list
}

func (b processBuilder) wasteful(title, waste string, sites []model.WastefulSite) block {
	t := newTable("Site", waste, "Requested", "Blocks")
	for _, s := range sites {
		var stack *stack
		name := textCell("(allocated before the fork)")
		if !s.Inherited {
			name, stack = siteCell(s.Stack), b.stacks.show(s.Stack, s.StackCut)
		}
		t.addWithStack(stack, name, b.sizeCell(s.WastedBytes).of(sites[0].WastedBytes),
			b.sizeCell(s.Bytes), b.countCell(s.Blocks))
	}
	return block{Title: title, Table: t}
}
