package ledger

import (
	"slices"

	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
)

// MaxDefects is how many distinct defects a process may have listed.
const MaxDefects = 1000

// maxMismatches is higher, since the analysis may find that most are no mistake.
const maxMismatches = 1 << 16

// A Defect is a [model.Defect] without symbols.
type Defect struct {
	// Details has no stacks, and nothing that follows from Block. The log sets its count, thread and test.
	Details model.Defect
	// Call is the bad call or access. Its stack is stacks.Whole if it has none.
	Call Call
	// Function, if set, names the function that was called, where that is not a releaser.
	Function string
	// Registers are those of a faulting instruction, or nil.
	Registers *arch.Registers
	// Block is the one that the defect concerns.
	Block BlockStory
}

// A defectKey tells a log's entries apart.
type defectKey struct {
	kind model.DefectKind
	call Call
	// site is 0 unless the call alone does not say what the mistake is.
	site uint32
}

// Defects lists a process's defects in the order in which they first occurred. Each has the details of that time.
type Defects struct {
	List []Defect
	// Dropped counts the occurrences for which the list had no room.
	Dropped uint64
	// Looks show where the threads of a stuck process are.
	Looks []Look
}

type defectLog struct {
	Defects
	indexes map[defectKey]int
	// mismatches counts the entries of that kind.
	mismatches int
}

// countAgain counts one more occurrence of an entry, and reports whether the log has that entry.
func (log *defectLog) countAgain(key defectKey) bool {
	index, isListed := log.indexes[key]
	if isListed {
		log.List[index].Details.Count++
	}
	return isListed
}

func (log *defectLog) hasRoom(kind model.DefectKind) bool {
	if kind == model.MismatchedFree {
		return log.mismatches < maxMismatches
	}
	return len(log.List)-log.mismatches < MaxDefects
}

// frozen leaves out the crashes that were taken back.
func (log *defectLog) frozen() Defects {
	list := slices.DeleteFunc(slices.Clone(log.List), func(d Defect) bool { return d.Details.Count == 0 })
	return Defects{list, log.Dropped, slices.Clip(log.Looks)}
}

// noteDefect counts a defect of the ring's thread. Those with the same kind and call are one entry. Mismatches, and
// defects without a stack, must also have the same site.
func (s *RingSink) noteDefect(d Defect) {
	if s.ledger.client.IsMuted(s.currentThread().number) {
		return
	}
	log, key := &s.ledger.defects, defectKey{kind: d.Details.Kind, call: d.Call}
	if d.Details.Noticed != "" {
		key.call = Call{} // The call that noticed some damage says nothing of its cause.
	}
	if key.kind == model.MismatchedFree || key.call.Stack == stacks.Whole {
		key.site = d.Block.Site
	}
	if log.countAgain(key) {
		return
	}
	if !log.hasRoom(key.kind) {
		log.Dropped++
		return
	}
	if key.kind == model.MismatchedFree {
		log.mismatches++
	}
	if log.indexes == nil {
		log.indexes = map[defectKey]int{}
	}
	d.Details.Count, d.Details.Thread, d.Details.Test = 1, int(s.currentThread().number), s.caseAt(d.Call.Stack)
	log.indexes[key], log.List = len(log.List), append(log.List, d)
}
