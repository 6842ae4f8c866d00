package proc

import (
	"strconv"
	"strings"
	"sync"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
)

// minCounted is the size of a range from which it pays to read smaps, which walks all the process's page tables.
const minCounted = 1 << 30

// vacancies serve the kernels that lack PAGEMAP_SCAN. smaps says how many pages each mapping has, and once they have
// all been found, the rest of the mapping needs no search.
type vacancies struct {
	once sync.Once
	set  span.Set
}

// vacantAround returns memory in which the process has written no page. It spends time on that only for a large range.
func (m *Memory) vacantAround(r span.Range) span.Set {
	if span.Len(r) < minCounted || m.TID <= 0 {
		return nil
	}
	m.vacancies.once.Do(func() { m.vacancies.set = m.findVacancies() })
	return m.vacancies.set
}

func (m *Memory) findVacancies() span.Set {
	smaps := path(Listed(m.TID), "smaps")
	before, vacant := parseUsage(string(readFile(smaps))), map[span.Range]span.Range{}
	for mapping, use := range before {
		if !use.isElsewhere {
			vacant[mapping] = m.beyondPages(mapping, use.resident/arch.PageSize)
		}
	}
	if len(vacant) == 0 {
		return nil
	}
	// The kernel swaps pages, and fills them out to huge ones, even while the process stands still.
	after := parseUsage(string(readFile(smaps)))
	var ranges []span.Range
	for mapping, r := range vacant {
		if use, found := after[mapping]; found && use == before[mapping] {
			ranges = append(ranges, r)
		}
	}
	return span.Of(ranges...)
}

// beyondPages searches a mapping from both ends, since stacks fill from the top and arenas from the bottom. It returns
// what is left between the two searches when they have found that many pages. It counts only pages that smaps surely
// counts too, which leaves out the kernel's zero page, and with it any page that is shared with a fork.
func (m *Memory) beyondPages(rest span.Range, count uint64) span.Range {
	space := make([]uint64, entriesPerRead)
	for found, fromTop := uint64(0), true; found < count && rest.Start < rest.End; fromTop = !fromTop {
		step := min(span.Len(rest), entriesPerRead*arch.PageSize)
		searched := span.Range{Start: rest.Start, End: rest.Start + step}
		if fromTop {
			searched = span.Range{Start: rest.End - step, End: rest.End}
			rest.End -= step
		} else {
			rest.Start += step
		}
		for _, entry := range m.entries(space, searched) {
			if entry&pagePresent != 0 && entry&pageExclusive != 0 {
				found++
			}
		}
	}
	return rest
}

// A usage is what smaps says of a mapping's pages.
type usage struct {
	resident uint64
	// isElsewhere is set if the mapping has pages that resident leaves out.
	isElsewhere bool
}

// parseUsage returns the usage of the large mappings.
func parseUsage(smaps string) map[span.Range]usage {
	large := map[span.Range]usage{}
	var current span.Range
	var use usage
	for line := range strings.Lines(smaps) {
		name, value, _ := strings.Cut(line, " ")
		if !strings.HasSuffix(name, ":") {
			mapping, _ := parseMapping(strings.TrimSuffix(line, "\n"))
			current, use = mapping.Range, usage{}
			continue
		}
		kibibytes, err := strconv.ParseUint(strings.TrimSuffix(strings.TrimSpace(value), " kB"), 10, 64)
		switch name {
		case "Rss:":
			use.resident, use.isElsewhere = kibibytes<<10, use.isElsewhere || err != nil
		case "Swap:", "Shared_Hugetlb:", "Private_Hugetlb:":
			use.isElsewhere = use.isElsewhere || kibibytes != 0 || err != nil
		case "VmFlags:": // It is the last line of a mapping.
			if span.Len(current) >= minCounted {
				large[current] = use
			}
		}
	}
	return large
}
