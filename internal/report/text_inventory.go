package report

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/model"
)

// inventoryEntries is the length of an inventory's lists unless --max-entries is given.
const inventoryEntries = 3

const unknownFigure = "unknown"

var useWords = map[model.MemoryUse]string{
	model.HeapUse:      "the allocator's",
	model.UnclaimedUse: "no hook saw it mapped",
	model.ProgramUse:   "its own mmap and sbrk",
	model.FileUse:      "and shared memory",
	model.ModuleUse:    "code, data and the loader's records",
	model.ReservedUse:  "addresses alone",
}

// inventories prints those of the user's processes, or all if none is the user's.
func (t *textReport) inventories() {
	anyOwn := slices.ContainsFunc(t.run.Processes, func(p model.Process) bool { return p.Own && p.Inventory != nil })
	for i := range t.run.Processes {
		if p := &t.run.Processes[i]; p.Inventory != nil && (p.Own || !anyOwn) {
			if t.out.Len() > 0 {
				t.line()
			}
			t.inventory(p)
		}
	}
}

func (t *textReport) inventory(p *model.Process) {
	inventory := p.Inventory
	t.line(span{bold, fmt.Sprintf("Inventory of %s (pid %d)", filepath.Base(p.Exe), p.PID)}, span{dim, ", allocator " + inventory.Allocator})
	t.books(inventory)
	t.line()
	t.addressSpace(inventory)
	t.unclaimed(inventory)
	t.wastefulSites("Most slop:", "of slop on", inventory.SlopSites, inventory.Estimated)
	t.wastefulSites("Pinning the most free memory:", "pinned by", inventory.PinningSites, inventory.Estimated)
	if len(inventory.Notes) > 0 {
		t.line()
	}
	for _, note := range inventory.Notes {
		t.line(span{yellow, "note:"}, span{plain, " " + note})
	}
}

func sizeIfKnown(bytes *uint64) string {
	if bytes == nil {
		return unknownFigure
	}
	return size(*bytes)
}

// inventoryRow prints a name, two figures and a remark.
func (t *textReport) inventoryRow(look style, name, first, second, remark string) {
	figures := fmt.Sprintf("  %-13s %9s %9s", name, first, second)
	if remark == "" {
		t.line(span{look, strings.TrimRight(figures, " ")})
		return
	}
	t.line(span{look, figures}, span{dim, "  " + remark})
}

func (t *textReport) books(inventory *model.Inventory) {
	row := func(look style, name, mark string, bytes *uint64, remark string) {
		figure, share := unknownFigure, ""
		if bytes != nil {
			figure = mark + size(*bytes)
		}
		if bytes != nil && inventory.SystemBytes > 0 {
			share = fmt.Sprintf("%s%.1f%%", mark, 100*float64(*bytes)/float64(inventory.SystemBytes))
		}
		t.inventoryRow(look, name, figure, share, remark)
	}
	mark := about(inventory.Estimated)
	row(plain, "  live", mark, &inventory.LiveBytes, "requested, in "+mark+plural(inventory.LiveBlocks, "block"))
	var slop, free string
	if parts := inventory.Slop; parts != nil {
		slop = partWords([]string{"padding", "headers", "records"}, parts.PaddingBytes, parts.HeaderBytes, parts.RecordBytes)
	}
	if parts := inventory.Free; parts != nil {
		free = partWords([]string{"bins", "top", "fast bins", "thread caches"}, parts.BinBytes, parts.TopBytes, parts.FastBinBytes, parts.ThreadCacheBytes)
	}
	row(plain, "+ slop", mark, inventory.SlopBytes, slop)
	row(plain, "+ free", "", inventory.FreeBytes, free)
	switch unaccounted := inventory.UnaccountedBytes; {
	case unaccounted == nil:
		row(plain, "+ unaccounted", "", nil, "")
	case *unaccounted < 0:
		row(yellow, "+ unaccounted", "-", new(uint64(-*unaccounted)), "counted twice, as a block that was freed unseen is")
	case *unaccounted > 0:
		row(yellow, "+ unaccounted", "", new(uint64(*unaccounted)), "")
	default:
		row(plain, "+ unaccounted", "", new(uint64), "")
	}
	t.inventoryRow(bold, "= system", size(inventory.SystemBytes), "", "what the allocator took")
}

// partWords names the parts of a sum that are not zero.
func partWords(names []string, parts ...uint64) string {
	var words []string
	for i, part := range parts {
		if part > 0 {
			words = append(words, names[i]+" "+size(part))
		}
	}
	return strings.Join(words, ", ")
}

func (t *textReport) addressSpace(inventory *model.Inventory) {
	t.inventoryRow(dim, "", "mapped", "resident", "")
	mapped, resident := uint64(0), new(uint64)
	for _, row := range inventory.Mappings {
		if row.MappedBytes == 0 {
			continue
		}
		t.inventoryRow(plain, string(row.Use), size(row.MappedBytes), sizeIfKnown(row.ResidentBytes), useWords[row.Use])
		if mapped += row.MappedBytes; row.ResidentBytes == nil {
			resident = nil
		} else if resident != nil {
			*resident += *row.ResidentBytes
		}
	}
	t.inventoryRow(bold, "total", size(mapped), sizeIfKnown(resident), "")
	t.inventoryRow(plain, "kernel", sizeIfKnown(inventory.VMSizeBytes), sizeIfKnown(inventory.VMRSSBytes), "VmSize and VmRSS")
}

func (t *textReport) inventoryLimit(count int) int {
	if t.options.MaxEntries == 0 {
		return min(count, inventoryEntries)
	}
	return t.options.limit(count)
}

func (t *textReport) unclaimed(inventory *model.Inventory) {
	if len(inventory.Unclaimed) == 0 {
		return
	}
	t.line()
	t.line(span{bold, "Regions that nothing claims:"})
	shown := inventory.Unclaimed[:t.inventoryLimit(len(inventory.Unclaimed))]
	for _, region := range shown {
		where := "outside the heap"
		if region.Use == model.HeapUse {
			where = "inside the heap"
		}
		t.line(span{plain, fmt.Sprintf("  %-14s %9s", region.Start, size(region.Bytes))},
			span{dim, fmt.Sprintf("  %s, %s resident", where, sizeIfKnown(region.ResidentBytes))})
	}
	if count := uint64(len(shown)); count < inventory.UnclaimedRegions {
		t.line(span{dim, "  ... " + plural(inventory.UnclaimedRegions-count, "smaller region")})
	}
}

func (t *textReport) wastefulSites(title, relation string, sites []model.WastefulSite, estimated bool) {
	if len(sites) == 0 {
		return
	}
	t.line()
	t.line(span{bold, title})
	mark := about(estimated)
	for _, site := range sites[:t.inventoryLimit(len(sites))] {
		t.line(span{bold, "  " + mark + size(site.WastedBytes)},
			span{plain, fmt.Sprintf(" %s %s%s in %s%s", relation, mark, size(site.Bytes), mark, plural(site.Blocks, "block"))})
		if site.Inherited {
			t.line(span{dim, "    ... allocated before the fork"})
			continue
		}
		rows := stackRows(&model.Leak{Stack: site.Stack, StackCut: site.StackCut}, t.options.Full)
		for _, line := range stackLines(rows, t.repo, t.options.Full, false) {
			t.line(line)
		}
	}
}

// WriteInventory writes the answer of `collect inventory`, whose text has no verdict and no leaks.
func WriteInventory(targets []Target, run *model.Run, o Options) error {
	return writeAnswer(targets, run, o, func(run *model.Run, o Options) []byte {
		t := &textReport{summary: summarise(run), out: new(bytes.Buffer), options: o, repo: findRepository(o)}
		t.problems(yellow, "warning", run.Warnings)
		t.inventories()
		return t.out.Bytes()
	})
}
