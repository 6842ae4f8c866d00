package text

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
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

// Inventory renders the answer of `collect inventory`, which has no verdict and no leaks.
func Inventory(out *bytes.Buffer, run *model.Run, o view.Options) error {
	p := newPrinter(out, o)
	p.problems(yellow, "warning", run.Warnings)
	printInventories(p, run)
	return nil
}

func hasOwnInventory(run *model.Run) bool {
	return slices.ContainsFunc(run.Processes, func(p model.Process) bool { return p.Own && p.Inventory != nil })
}

// printInventories prints those of the user's processes, or all of them if none is the user's.
func printInventories(p *printer, run *model.Run) {
	anyOwn := hasOwnInventory(run)
	for i := range run.Processes {
		if process := &run.Processes[i]; process.Inventory != nil && (process.Own || !anyOwn) {
			if p.out.Len() > 0 {
				p.line()
			}
			printInventory(p, process)
		}
	}
}

func printInventory(p *printer, process *model.Process) {
	inventory := process.Inventory
	title := fmt.Sprintf("Inventory of %s (pid %d)", filepath.Base(process.Exe), process.PID)
	p.line(span{bold, title}, span{dim, ", allocator " + inventory.Allocator})
	printBalance(p, inventory)
	p.line()
	printAddressSpace(p, inventory)
	printUnclaimed(p, inventory)
	printWastefulSites(p, "Most slop:", "of slop on", inventory.SlopSites, inventory.Estimated)
	printWastefulSites(p, "Pinning the most free memory:", "pinned by", inventory.PinningSites, inventory.Estimated)
	if len(inventory.Notes) > 0 {
		p.line()
	}
	for _, note := range inventory.Notes {
		p.line(span{yellow, "note:"}, span{plain, " " + note})
	}
}

func sizeIfKnown(bytes *uint64) string {
	if bytes == nil {
		return unknownFigure
	}
	return units.Size(*bytes)
}

// printRow prints a name, two figures and a remark.
func printRow(p *printer, look style, name, first, second, remark string) {
	figures := fmt.Sprintf("  %-13s %9s %9s", name, first, second)
	if remark == "" {
		p.line(span{look, strings.TrimRight(figures, " ")})
		return
	}
	p.line(span{look, figures}, span{dim, "  " + remark})
}

// printBalance prints the sum that accounts for what the allocator took from the system.
func printBalance(p *printer, inventory *model.Inventory) {
	row := func(look style, name string, mark units.Mark, bytes *uint64, remark string) {
		figure, share := unknownFigure, ""
		if bytes != nil {
			figure = mark.Size(*bytes)
		}
		if bytes != nil && inventory.SystemBytes > 0 {
			share = fmt.Sprintf("%s%.1f%%", mark, 100*float64(*bytes)/float64(inventory.SystemBytes))
		}
		printRow(p, look, name, figure, share, remark)
	}
	mark := units.MarkIf(inventory.Estimated)
	row(plain, "  live", mark, &inventory.LiveBytes, "requested, in "+mark.Plural(inventory.LiveBlocks, "block"))
	var slop, free string
	if parts := inventory.Slop; parts != nil {
		slop = partWords([]string{"padding", "headers", "records"},
			parts.PaddingBytes, parts.HeaderBytes, parts.RecordBytes)
	}
	if parts := inventory.Free; parts != nil {
		free = partWords([]string{"bins", "top", "fast bins", "thread caches"},
			parts.BinBytes, parts.TopBytes, parts.FastBinBytes, parts.ThreadCacheBytes)
	}
	row(plain, "+ slop", mark, inventory.SlopBytes, slop)
	row(plain, "+ free", "", inventory.FreeBytes, free)
	switch unaccounted := inventory.UnaccountedBytes; {
	case unaccounted == nil:
		row(plain, "+ unaccounted", "", nil, "")
	case *unaccounted < 0:
		const remark = "counted twice, as a block that was freed unseen is"
		row(yellow, "+ unaccounted", "-", new(uint64(-*unaccounted)), remark)
	case *unaccounted > 0:
		row(yellow, "+ unaccounted", "", new(uint64(*unaccounted)), "")
	default:
		row(plain, "+ unaccounted", "", new(uint64), "")
	}
	printRow(p, bold, "= system", units.Size(inventory.SystemBytes), "", "what the allocator took")
}

// partWords names the parts of a sum that are not zero.
func partWords(names []string, parts ...uint64) string {
	var named []string
	for i, part := range parts {
		if part > 0 {
			named = append(named, names[i]+" "+units.Size(part))
		}
	}
	return strings.Join(named, ", ")
}

func printAddressSpace(p *printer, inventory *model.Inventory) {
	printRow(p, dim, "", "mapped", "resident", "")
	mapped, resident := uint64(0), new(uint64)
	for _, row := range inventory.Mappings {
		if row.MappedBytes == 0 {
			continue
		}
		printRow(p, plain, string(row.Use), units.Size(row.MappedBytes), sizeIfKnown(row.ResidentBytes), useWords[row.Use])
		mapped += row.MappedBytes
		if row.ResidentBytes == nil {
			resident = nil
		} else if resident != nil {
			*resident += *row.ResidentBytes
		}
	}
	printRow(p, bold, "total", units.Size(mapped), sizeIfKnown(resident), "")
	printRow(p, plain, "kernel", sizeIfKnown(inventory.VMSizeBytes), sizeIfKnown(inventory.VMRSSBytes), "VmSize and VmRSS")
}

func printUnclaimed(p *printer, inventory *model.Inventory) {
	if len(inventory.Unclaimed) == 0 {
		return
	}
	p.paragraph(span{bold, "Regions that nothing claims:"})
	shown := inventory.Unclaimed[:p.options.LimitOr(len(inventory.Unclaimed), inventoryEntries)]
	for _, region := range shown {
		where := "outside the heap"
		if region.Use == model.HeapUse {
			where = "inside the heap"
		}
		p.line(span{plain, fmt.Sprintf("  %-14s %9s", region.Start, units.Size(region.Bytes))},
			span{dim, fmt.Sprintf("  %s, %s resident", where, sizeIfKnown(region.ResidentBytes))})
	}
	if count := uint64(len(shown)); count < inventory.UnclaimedRegions {
		p.line(span{dim, "  ... " + units.Plural(inventory.UnclaimedRegions-count, "smaller region")})
	}
}

func printWastefulSites(p *printer, title, relation string, sites []model.WastefulSite, estimated bool) {
	if len(sites) == 0 {
		return
	}
	p.paragraph(span{bold, title})
	mark := units.MarkIf(estimated)
	for _, site := range sites[:p.options.LimitOr(len(sites), inventoryEntries)] {
		p.line(span{bold, "  " + mark.Size(site.WastedBytes)},
			span{plain, " " + relation + " " + mark.Blocks(site.Bytes, site.Blocks)})
		if site.Inherited {
			p.line(span{dim, "    ... allocated before the fork"})
			continue
		}
		p.stack(site.Stack, site.StackCut, false)
	}
}
