package report

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"memtrack/internal/model"
)

// shows reports whether leak's kind is to be listed. Unless the user chose the kinds, what fails the run is.
func (o Options) shows(leak *model.Leak, defaults ...model.Kind) bool {
	if o.Show != nil {
		return slices.Contains(o.Show, leak.Kind)
	}
	return leak.Gating || slices.Contains(defaults, leak.Kind)
}

// isOpen reports whether leak is the user's to fix: their own, and neither suppressed nor in the baseline.
func isOpen(leak *model.Leak) bool {
	return leak.Gating || leak.Own && leak.SuppressedBy == ""
}

// An entry is the leaks that a reader sees as one, such as the same leak in each process of a test suite.
type entry struct {
	tally
	// first is the largest of the leaks, and lends the entry its kind and stack.
	first *model.Leak
	// processes holds distinct ids, first's at the front.
	processes []int
}

// group joins the leaks that have the same kind, standing and key. Gating entries come first, then the largest.
func group(leaks []*model.Leak, key func(*model.Leak) string) []*entry {
	type identity struct {
		kind              model.Kind
		gating            bool
		suppressedBy, key string
	}
	var entries []*entry
	index := make(map[identity]*entry)
	for _, leak := range leaks {
		id := identity{leak.Kind, leak.Gating, leak.SuppressedBy, key(leak)}
		e := index[id]
		if e == nil {
			e = &entry{first: leak}
			index[id] = e
			entries = append(entries, e)
		}
		e.add(leak)
		e.processes = append(e.processes, leak.Process)
	}
	for _, e := range entries {
		e.processes = distinct(e.processes)
	}
	slices.SortStableFunc(entries, func(a, b *entry) int {
		if a.first.Gating == b.first.Gating {
			return cmp.Compare(b.bytes.value, a.bytes.value)
		}
		if a.first.Gating {
			return -1
		}
		return 1
	})
	return entries
}

// byStack is equal for stacks that read the same, even in two executables or two checkouts.
func byStack(leak *model.Leak) string {
	var key strings.Builder
	for _, frame := range leak.Stack {
		key.WriteString(frameKey(frame))
	}
	return key.String()
}

func frameKey(frame model.Frame) string {
	if hasLine(frame) {
		return frame.Function + "\x00" + filepath.Base(frame.File) + "\x00" + strconv.Itoa(frame.Line) + "\x00"
	}
	return frame.Function + "\x00" + filepath.Base(frame.Module) + "\x00" + frame.Address.String() + "\x00"
}

// byLeak tells leaks apart by stack, and by the fingerprint that the baseline knows them by.
func byLeak(leak *model.Leak) string {
	return leak.Fingerprint + "\x00" + leak.Space + "\x00" + byStack(leak)
}

func selectLeaks(run *model.Run, keep func(*model.Leak) bool) []*model.Leak {
	var kept []*model.Leak
	for i := range run.Leaks {
		if keep(&run.Leaks[i]) {
			kept = append(kept, &run.Leaks[i])
		}
	}
	return kept
}

func sum(leaks []*model.Leak) tally {
	var total tally
	for _, leak := range leaks {
		total.add(leak)
	}
	return total
}

// kindWords completes "96 B in 3 blocks, ...".
func kindWords(kind model.Kind) string {
	switch kind {
	case model.Definite:
		return "definitely lost"
	case model.Indirect:
		return "indirectly lost"
	case model.Possible:
		return "possibly lost"
	case model.Reachable:
		return "still reachable"
	}
	return "not freed"
}
