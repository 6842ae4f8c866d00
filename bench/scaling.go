package main

import (
	"fmt"
	"strings"

	"memtrack/internal/base/units"
)

// A series is one kind of work at several sizes.
type series struct {
	name, title string
	sizes       []int
	at          func(size int) (tool, workload)
}

func (s series) String() string { return s.name }

func (b *bench) allSeries() []series {
	own := func(name string, arguments ...any) func(int) (tool, workload) {
		return func(size int) (tool, workload) { return b.exact(), b.programs.own(name, append(arguments, size)...) }
	}
	return []series{
		{"mapping", "GiB of untouched mapping", []int{1000, 10_000}, own("untouched", "mapping")},
		{"buffers", "untouched buffers of 16 MiB", []int{1000, 10_000}, own("untouched", "buffers")},
		{"suppressions", "suppressions, against 3,000 leaks", []int{0, 100, 1000}, b.suppressions},
		{"stacks", "distinct stacks", []int{100_000, 1_000_000}, own("stacks", "free")},
		{"crowd", "processes, all alive at once", []int{100, 1000}, func(size int) (tool, workload) {
			w := b.programs.own("crowd", size)
			w.children = size
			return b.exact(), w
		}},
		{"processes", "processes, one after another", []int{200, 2000}, func(size int) (tool, workload) {
			return b.exact(), processes(size)
		}},
		{"blocks", "live blocks of bigheap", []int{bigheapBlocks / 10, bigheapBlocks}, own("bigheap")},
		{"allocations", "allocations of churn", []int{churnAllocations / 10, churnAllocations},
			func(size int) (tool, workload) { return b.exact(), b.programs.churn(size, 1) }},
	}
}

// suppressions has entries in both grammars. None matches, so each leak must get past all of them.
func (b *bench) suppressions(count int) (tool, workload) {
	const name, leaks = "known.supp", 3000
	entries := []string{
		"{\n entry%[1]d\n Memcheck:Leak\n fun:malloc\n ...\n fun:absent_%[1]d\n}\n",
		"{\n entry%[1]d\n Memcheck:Leak\n ...\n obj:*/libabsent%[1]d.so*\n}\n",
		"leak:absent_%d\n",
	}
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, entries[i%len(entries)], i)
	}
	w := b.programs.own("stacks", "lose", b.programs.size(leaks))
	w.files = map[string]string{name: text.String()}
	return b.memtrack("exact", "--suppressions", name), w
}

// measureScaling prints what exact mode adds to each series. A cost in proportion to the work is the same for each
// unit at both sizes, or falls as the fixed cost is spread.
func (b *bench) measureScaling() error {
	result := table{{"work", "count", "native CPU, ms", "added CPU, ms", "added CPU each, µs", "added memory, MiB"}}
	for _, s := range b.chosenSeries {
		note("scaling of %s", s.name)
		for _, full := range s.sizes {
			size := full / b.shrink
			t, w := s.at(size)
			alone := b.typical(native, w, b.runs).cpu
			added := b.typical(t, w, b.runs).cpu - alone
			each := unseen
			if size > 0 {
				each = significant(added / float64(size) * 1e6)
			}
			result = append(result, []string{
				s.title, grouped(size), cell("%.0f", alone*1e3), cell("%.0f", added*1e3), each,
				mebibytes(b.addedMemory(t, w)),
			})
		}
	}
	b.print("Scaling", result)
	return nil
}

// significant keeps two digits of a small figure.
func significant(value float64) string {
	if value >= 10 {
		return cell("%.0f", value)
	}
	return cell("%#.2g", value)
}

func grouped(count int) string { return units.Count(uint64(count)) }

func (b *bench) addedMemory(t tool, w workload) float64 {
	return b.watchMemory(t, w).memory - b.watchMemory(native, w).memory
}

// measureBlocks prints what exact mode adds to the peak memory of all processes for each live block, with the fixed
// cost and the scan included. It tries several sizes, because a table that is kept by address costs more for a sparse
// heap.
func (b *bench) measureBlocks() error {
	result := table{{"size of a block", "live blocks", "added bytes for each"}}
	for _, heap := range [][2]int{{16, bigheapBlocks}, {48, bigheapBlocks}, {256, 4_000_000}, {1024, 2_000_000}} {
		bytes, blocks := heap[0], b.programs.size(heap[1])
		added := b.addedMemory(b.exact(), b.programs.own("bigheap", blocks, bytes))
		result = append(result, []string{grouped(bytes) + " B", grouped(blocks), cell("%.1f", added/float64(blocks))})
	}
	b.print("Memory for a live block", result)
	return nil
}
