package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"memtrack/internal/base/units"
)

// A Kind says how a block that was never freed can still be reached.
type Kind string

// The kinds of leak.
const (
	Definite  Kind = "definite"  // Nothing points to the block.
	Indirect  Kind = "indirect"  // Only lost blocks point to it.
	Possible  Kind = "possible"  // Only pointers into its middle, or tagged or unaligned ones, reach it.
	Reachable Kind = "reachable" // The program could still free it.
	Unfreed   Kind = "unfreed"   // It is still allocated, and no scan has classified it.
)

// Kinds lists every kind, the most serious first.
func Kinds() []Kind { return []Kind{Definite, Indirect, Possible, Reachable, Unfreed} }

// IsLost reports whether the program can no longer reach blocks of this kind.
func (k Kind) IsLost() bool { return k == Definite || k == Indirect }

// Phrase completes "96 B in 3 blocks, ...".
func (k Kind) Phrase() string {
	switch k {
	case Definite:
		return "definitely lost"
	case Indirect:
		return "indirectly lost"
	case Possible:
		return "possibly lost"
	case Reachable:
		return "still reachable"
	}
	return "not freed"
}

// InBaseline is the SuppressedBy of a leak that the baseline knows.
const InBaseline = "baseline"

// KeptByRuntime is the SuppressedBy of the reachable blocks that the C or C++ library keeps for itself, in a run that
// fails on reachable blocks.
const KeptByRuntime = "(kept by the standard library)"

// A Leak is the blocks of one process that share a kind, an allocation stack and a test case. See also [CommonFields].
type Leak struct {
	Process int  `json:"process"`
	PID     int  `json:"pid"`
	Kind    Kind `json:"kind"`
	// Bytes are requested bytes, and never include the blocks held indirectly.
	Bytes  uint64 `json:"bytes"`
	Blocks uint64 `json:"blocks"`
	Gating bool   `json:"gating"`
	Own    bool   `json:"own"`
	// FirstAllocation is the ordinal of the earliest block among its thread's allocations, from 1.
	FirstAllocation uint64 `json:"first_allocation"`
	// FirstThread is the number of that thread, where it is known.
	FirstThread  int    `json:"first_thread,omitempty"`
	Fingerprint  string `json:"fingerprint"`
	SuppressedBy string `json:"suppressed_by,omitempty"`
	// IndirectBytes are the bytes of the indirect leaks that a definite one holds.
	IndirectBytes uint64 `json:"indirect_bytes,omitempty"`
	// HolderID is set on a definite leak that holds indirect ones. It is unique in the process.
	HolderID int `json:"holder_id,omitempty"`
	// LostWith divides an indirect leak among the definite ones that hold it. A block is in at most one portion.
	LostWith []Portion `json:"lost_with,omitempty"`
	// BytesInterval and BlocksInterval are set in a sampled run.
	BytesInterval  *Interval `json:"bytes_interval,omitempty"`
	BlocksInterval *Interval `json:"blocks_interval,omitempty"`
	Space          string    `json:"space,omitempty"`
	HeldBy         []Link    `json:"held_by,omitempty"`
	StackCut       bool      `json:"stack_cut,omitempty"`
	Stack          []Frame   `json:"stack"`
	// NewRoute is set on a leak that fails although the baseline knows the line that allocates it: it is reached or lost
	// in another way.
	NewRoute bool `json:"new_route,omitempty"`
	// Test is the test case that allocated the blocks, where that is known.
	Test string `json:"test,omitempty"`
	// LostAt is set by --explain.
	LostAt   *Loss      `json:"lost_at,omitempty"`
	Injected *Injection `json:"injected,omitempty"`

	// HeldByOwn is set on an indirect leak in a program that is not the user's, if a definite leak with a frame of the
	// user's holds it. The policy turns it into Own.
	HeldByOwn bool `json:"-"`
}

// A Portion is the part of an indirect leak that one definite leak of the same process holds.
type Portion struct {
	HolderID int    `json:"holder_id"`
	Bytes    uint64 `json:"bytes"`
	Blocks   uint64 `json:"blocks"`
}

const acceptLeak = " To accept it for now, add it to the baseline with --write-baseline."

// leakClasses is in the order of [Kinds].
var leakClasses = []*Class{{
	FailOn: string(Definite), ValgrindKind: "Leak_DefinitelyLost",
	Rule: Rule{"leak-definite", "Memory leak",
		"When the program ended, nothing pointed to a block that was allocated here.",
		"Free the block before the last pointer to it goes away." + acceptLeak},
}, {
	FailOn: string(Indirect), ValgrindKind: "Leak_IndirectlyLost",
	Rule: Rule{"leak-indirect", "Memory held only by leaked memory",
		"When the program ended, only lost blocks pointed to a block that was allocated here.",
		"Fix the definite leak that holds this block, and free the block with it." + acceptLeak},
}, {
	FailOn: string(Possible), ValgrindKind: "Leak_PossiblyLost",
	Rule: Rule{"leak-possible", "Possible memory leak",
		"When the program ended, only pointers into its middle reached a block that was allocated here.",
		"Free the block, or keep a pointer to its start." + acceptLeak},
}, {
	FailOn: string(Reachable), ValgrindKind: "Leak_StillReachable",
	Rule: Rule{"leak-reachable", "Memory still in use at exit",
		"When the program ended, it could still have freed a block that was allocated here.",
		"Free the block before the program ends." + acceptLeak},
}, {
	FailOn: string(Unfreed), ValgrindKind: "Leak_PossiblyLost", // Valgrind has no kind for a block that it did not judge.
	Rule: Rule{"leak-unfreed", "Memory not freed",
		"A block that was allocated here was not freed, and was not judged: the process was killed or the run was sampled.",
		"Let the process exit by itself, in an exact run, to learn whether the block is lost."},
}}

// Class returns the class of the leaks of this kind. An unknown kind counts as Unfreed.
func (k Kind) Class() *Class {
	if at := slices.Index(Kinds(), k); at >= 0 {
		return leakClasses[at]
	}
	return Unfreed.Class()
}

// Class implements [Finding].
func (l *Leak) Class() *Class { return l.Kind.Class() }

// Common implements [Finding].
func (l *Leak) Common() CommonFields {
	return CommonFields{
		l.Process, l.PID, l.Gating, l.Own, l.Fingerprint, l.SuppressedBy, l.Space, l.HeldBy, l.Injected,
		l.StackCut, l.Stack,
	}
}

// SetCommon implements [Finding].
func (l *Leak) SetCommon(c CommonFields) {
	l.Process, l.PID = c.Process, c.PID
	l.Gating, l.Own, l.Fingerprint, l.SuppressedBy = c.Gating, c.Own, c.Fingerprint, c.SuppressedBy
	l.Space, l.HeldBy, l.Injected = c.Space, c.HeldBy, c.Injected
	l.Stack, l.StackCut = c.Stack, c.StackCut
}

// Describe implements [Finding].
func (l *Leak) Describe(w Wording) Description {
	amount, intervals := w.Mark.Blocks(l.Bytes, l.Blocks), l.intervals()
	d := Description{Title: amount + ", " + l.Kind.Phrase()}
	if w.Medium == InCI {
		d = Description{Title: "Leak", Message: amount + " " + l.Kind.Phrase()}
		if len(l.Stack) > 0 {
			d.Title += " in " + w.Function
			d.Message += ", allocated in " + w.Function
		}
		if w.Mark != "" {
			d.Message += " (" + strings.TrimSuffix("estimated; "+intervals, "; ") + ")"
		}
		d.Message += "."
	} else if intervals != "" {
		d.Details = append(d.Details, intervals)
	}
	if l.Space != "" {
		d.Details = append(d.Details, fmt.Sprintf("objects of the space %q", l.Space))
	}
	if l.IndirectBytes > 0 {
		d.Details = append(d.Details, "holds "+w.Mark.Size(l.IndirectBytes)+" more, which is lost with it")
	}
	return d
}

// intervals gives "95% interval: 1.0 MiB to 2.1 MiB, 10 to 21 blocks", or "" if the figures are exact.
func (l *Leak) intervals() string {
	var parts []string
	if l.BytesInterval != nil {
		parts = append(parts, l.BytesInterval.Format(units.Size))
	}
	if l.BlocksInterval != nil {
		parts = append(parts, l.BlocksInterval.Format(units.Count)+" blocks")
	}
	if parts == nil {
		return ""
	}
	return "95% interval: " + strings.Join(parts, ", ")
}

// compareLeaks puts the largest first. It breaks every tie, so that the order in which leaks were found cannot show.
func compareLeaks(a, b *Leak) int {
	if order := cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Blocks, a.Blocks)); order != 0 {
		return order
	}
	if a.Kind != b.Kind {
		return cmp.Compare(slices.Index(Kinds(), a.Kind), slices.Index(Kinds(), b.Kind))
	}
	return cmp.Or(
		compareStacks(a.Stack, b.Stack),
		cmp.Compare(a.Process, b.Process),
		cmp.Compare(a.FirstAllocation, b.FirstAllocation),
		strings.Compare(a.Test, b.Test),
	)
}

func compareStacks(a, b []Frame) int {
	for i := range min(len(a), len(b)) {
		if x, y := &a[i], &b[i]; x.Address != y.Address || x.Module != y.Module {
			return cmp.Or(strings.Compare(x.Module, y.Module), cmp.Compare(x.Address, y.Address))
		}
	}
	return cmp.Compare(len(a), len(b))
}
