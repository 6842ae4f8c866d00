package memcheck

import (
	"fmt"
	"slices"
	"sync"

	"memtrack/internal/ledger"
	"memtrack/internal/model"
	"memtrack/internal/policy"
	"memtrack/internal/report/valgrind"
	"memtrack/wire"
)

// Requests answers the client requests of a run's processes by Valgrind's rules, and keeps what they add to the log. It
// implements [tracee.Client].
type Requests struct {
	// Rules must be set before the first process starts.
	Rules *policy.Policy

	settings *Settings
	mu       sync.Mutex
	// histories and notes are indexed by [model.Process.Image].
	histories map[uint64]*valgrind.History
	notes     map[uint64][]requestNote
}

type requestNote struct {
	text string
	// module has made the request.
	module string
}

func newRequests(s *Settings) *Requests {
	return &Requests{settings: s, histories: map[uint64]*valgrind.History{}, notes: map[uint64][]requestNote{}}
}

func (r *Requests) historyOf(image uint64) *valgrind.History {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.histories[image] == nil {
		r.histories[image] = &valgrind.History{}
	}
	return r.histories[image]
}

// CheckLeaks does not drop what the C library keeps for itself, since Valgrind has that freed only at the exit.
func (r *Requests) CheckLeaks(run *model.Run, arguments [2]uint64, isMuted bool) (counts wire.LeakCounts) {
	const summaryOnly = 1
	r.settings.attribute(run, r.Rules)
	o, delta := r.settings.output, valgrind.Delta(arguments[1])
	o.LeakCheck = valgrind.LeakCheckFull
	if arguments[0] == summaryOnly || isMuted {
		o.LeakCheck = valgrind.LeakCheckSummary
	}
	if delta > valgrind.DeltaNew {
		delta = valgrind.DeltaAny
	}
	history := r.historyOf(run.Root().Image)
	history.CheckLeaks(run, delta, o)
	var found [wire.Counts]model.Amount
	found[wire.CountLost], found[wire.CountPossible], found[wire.CountReachable], found[wire.CountSuppressed] =
		history.Found()
	for i, amount := range found {
		counts.Bytes[i], counts.Blocks[i] = amount.Bytes, amount.Blocks
	}
	return counts
}

// CountErrors counts the bad frees and accesses so far, and the loss records of the requested checks.
func (r *Requests) CountErrors(run *model.Run) int {
	r.settings.attribute(run, r.Rules)
	r.settings.dropUnwantedDefects(run)
	o, process := r.settings.output, run.Root()
	o.Histories, o.DescriptorErrors = map[uint64]*valgrind.History{process.Image: r.historyOf(process.Image)}, false
	return valgrind.CountErrors(run, process.ID, o)
}

// Print keeps a message of the program's.
func (r *Requests) Print(image uint64, text string, stack []model.Frame) {
	r.historyOf(image).Print(text, stack)
}

// NotHonoured notes a request that has only returned its default.
func (r *Requests) NotHonoured(image, code uint64, module string) {
	r.note(image, requestNote{requestName(code) + " is not honoured, and does nothing", module})
}

// NotRedirected notes a module whose code could not be changed.
func (r *Requests) NotRedirected(image uint64, module string) {
	r.note(image, requestNote{"the client requests of " + module + " are not honoured, " +
		"because the process may not make its code writable", module})
}

func (r *Requests) note(image uint64, note requestNote) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.notes[image], note) {
		r.notes[image] = append(r.notes[image], note)
	}
}

// notesOf leaves out the requests of the system's libraries under -q, since the user can do nothing about those.
func (r *Requests) notesOf(processes []*model.Process) (notes []string) {
	for _, process := range processes {
		for _, note := range r.notes[process.Image] {
			if !r.settings.output.Quiet || r.Rules.OwnsModule(note.module) {
				notes = append(notes, note.text)
			}
		}
	}
	return notes
}

// addPoolTotals counts the blocks of a program's own allocators in the HEAP SUMMARY, as far as Valgrind does.
func addPoolTotals(run *model.Run) {
	for i := range run.Processes {
		p := &run.Processes[i]
		for _, space := range p.Spaces {
			if ledger.IsClientSpace(space.Name) {
				p.Allocations, p.AllocatedBytes = p.Allocations+space.Allocations, p.AllocatedBytes+space.AllocatedBytes
				p.ReachableBytes, p.ReachableBlocks = reachableIn(run, p)
			}
			if space.Name == ledger.BlockSpace {
				p.Frees += space.Frees
				p.LiveBytes, p.LiveBlocks = p.LiveBytes+space.LiveBytes, p.LiveBlocks+space.LiveBlocks
			}
		}
	}
}

// reachableIn leaves out the heap blocks that a pool's chunks have replaced, which the process's own figures count.
func reachableIn(run *model.Run, p *model.Process) (bytes, blocks uint64) {
	for i := range run.Leaks {
		if leak := &run.Leaks[i]; leak.Process == p.ID && leak.Kind == model.Reachable {
			bytes, blocks = bytes+leak.Bytes, blocks+leak.Blocks
		}
	}
	return bytes, blocks
}

// requestNames has the macros of valgrind.h and memcheck.h that are not honoured, without their prefix.
var requestNames = map[uint64]string{
	0x1101: "NON_SIMD_CALL0", 0x1102: "NON_SIMD_CALL1", 0x1103: "NON_SIMD_CALL2", 0x1104: "NON_SIMD_CALL3",
	0x1202: "MONITOR_COMMAND", 0x1203: "CLO_CHANGE", 0x1401: "PRINTF", 0x1402: "PRINTF_BACKTRACE",
	0x1601: "LOAD_PDB_DEBUGINFO", 0x1701: "MAP_IP_TO_SRCLOC", 0x1902: "INNER_THREADS",

	0x4d430000: "MAKE_MEM_NOACCESS", 0x4d430001: "MAKE_MEM_UNDEFINED", 0x4d430002: "MAKE_MEM_DEFINED",
	0x4d430003: "DISCARD", 0x4d430004: "CHECK_MEM_IS_ADDRESSABLE", 0x4d430005: "CHECK_MEM_IS_DEFINED",
	0x4d430008: "GET_VBITS", 0x4d430009: "SET_VBITS", 0x4d43000a: "CREATE_BLOCK",
	0x4d43000b: "MAKE_MEM_DEFINED_IF_ADDRESSABLE",
	0x4d43000d: "ENABLE_ADDR_ERROR_REPORTING_IN_RANGE", 0x4d43000e: "DISABLE_ADDR_ERROR_REPORTING_IN_RANGE",
}

// otherTools has the two letters with which the codes of each tool's requests begin.
var otherTools = map[string]string{"CT": "Callgrind", "CG": "Cachegrind", "DH": "DHAT", "DR": "DRD", "HG": "Helgrind"}

func requestName(code uint64) string {
	if name := requestNames[code]; name != "" {
		return "VALGRIND_" + name
	}
	if tool := otherTools[string([]byte{byte(code >> 24), byte(code >> 16)})]; tool != "" {
		return "a client request for " + tool
	}
	return fmt.Sprintf("the client request %#x", code)
}
