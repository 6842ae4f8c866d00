package page

import (
	"memtrack/internal/model"
	"memtrack/internal/report/view"
)

// A lostHeap divides the lost blocks of one process's heap by what the policy made of them.
type lostHeap struct {
	suppressed, inBaseline model.Amount
	fails                  bool
}

// lostHeaps is keyed by process id.
func lostHeaps(run *model.Run) map[int]lostHeap {
	heaps := make(map[int]lostHeap)
	for _, leak := range view.Leaks(run, func(l *model.Leak) bool { return l.Kind.IsLost() && l.Space == "" }) {
		heap, amount := heaps[leak.Process], model.Amount{Bytes: leak.Bytes, Blocks: leak.Blocks}
		switch leak.SuppressedBy {
		case "":
			heap.fails = heap.fails || leak.Gating
		case model.InBaseline:
			heap.inBaseline.Add(amount)
		default:
			heap.suppressed.Add(amount)
		}
		heaps[leak.Process] = heap
	}
	return heaps
}

// counted returns what is left of all that was lost, without the leaks that the user has accepted.
func (h lostHeap) counted(all model.Amount) model.Amount {
	accepted := h.suppressed
	accepted.Add(h.inBaseline)
	// The figures of a sampled run are rounded one by one, so the parts may exceed the whole.
	return model.Amount{
		Bytes: all.Bytes - min(all.Bytes, accepted.Bytes), Blocks: all.Blocks - min(all.Blocks, accepted.Blocks),
	}
}

func (b processBuilder) leakedTotal(s source) total {
	if !s.Scanned {
		return total{Name: "Leaked", Value: "unknown", Note: "not scanned"}
	}
	heap := b.lost[s.ID]
	counted := heap.counted(s.heap.Leaked)
	t := total{Name: "Leaked", Value: b.mark.Size(counted.Bytes), Note: b.mark.Plural(counted.Blocks, "block")}
	if counted.Blocks > 0 {
		t.Tone = gatingTone(heap.fails)
	}
	if heap.suppressed.Blocks > 0 {
		t.Note += "\nand " + b.mark.Size(heap.suppressed.Bytes) + " suppressed"
	}
	if heap.inBaseline.Blocks > 0 {
		t.Note += "\nand " + b.mark.Size(heap.inBaseline.Bytes) + " in the baseline"
	}
	return t
}
