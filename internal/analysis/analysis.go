// Package analysis finds out what a report says of one process. Each analysis is a function of a [Snapshot], and has a
// file here that feeds the subpackage with its algorithm.
//
// The work has two phases, so that the process stands still as briefly as possible. [Analyze] reads its memory.
// [Result.Describe] runs once it has been resumed, and reads the symbols.
package analysis

import (
	"errors"
	"fmt"

	"memtrack/internal/analysis/inventory"
	"memtrack/internal/analysis/leak"
	"memtrack/internal/ledger"
	"memtrack/internal/model"
)

// A Request says what to find out about a process.
type Request struct {
	// Scan asks for the leaks, and Reachable for the reachable blocks to be listed too.
	Scan, Reachable bool
	// LostOnly is set if nothing but [Result.LostBytes] is wanted of the scan.
	LostOnly bool
	// Subject is the FUNCTION or ADDRESS of `collect why`, or empty.
	Subject   string
	Inventory bool
	// Address, if set, asks what lies there.
	Address *uint64
	// Handles is set if the user has asked for descriptors, mappings or threads, which a scan finds in any case.
	// OtherDescriptors asks for the open descriptors that are no findings too.
	Handles, OtherDescriptors bool
	// IsCheck is set for a scan after which the program may yet close its descriptors and join its threads. AfterCheck
	// asks for only those two.
	IsCheck, AfterCheck bool
	// Sieve, if set, limits what is found out about the leaks.
	Sieve Sieve
}

// A Sieve spares reading debug information for a report that shows no chains and leaves some leaks out. The C library's
// alone costs several times as much as the rest of a short run.
type Sieve interface {
	// Discards reports whether a reachable leak is sure to be left out. Its stack has only the names in the modules' own
	// symbol tables. If so, it gets no more than those, and no suppression.
	Discards(leak *model.Leak) bool
	// NeedsRoot reports whether what holds a leak may decide whether it is left out.
	NeedsRoot(leak *model.Leak) bool
}

// A Result is what has been read from a process, before any of it has symbols. It must be closed.
type Result struct {
	// Warnings say what limits the result. They are set even if Analyze fails.
	Warnings []string

	process *Process
	symbols *Symbolizer
	request Request
	doubt   string

	// Each of these is nil unless the request asked for it.
	scan      *leak.Result
	growth    []ledger.Growth
	chains    *chains
	inventory *inventory.Result
	place     *placeQuery
	handles   *handles
}

// A Report is a described Result.
type Report struct {
	Process model.Process
	// Run has the process's findings, warnings and accesses, and nothing else.
	Run   model.Run
	Place *model.Place
	// Leaked has the lost blocks of each site, for a profile.
	Leaked map[uint32]model.Amount
}

// Warn adds warnings to the report.
func (r *Report) Warn(warnings ...string) {
	r.Run.Warnings = append(r.Run.Warnings, warnings...)
}

// Analyze answers a request from a snapshot. The result takes over the symbolizer, and is never nil.
func Analyze(s *Snapshot, symbols *Symbolizer, request Request) (r *Result, err error) {
	r = &Result{process: s.Process, symbols: symbols, request: request, doubt: s.Doubt}
	if len(s.Mappings) == 0 {
		return r, errors.New("its memory map cannot be read; keep /proc mounted, or run the collector as root")
	}
	r.handles = newHandles(request, symbols)
	if request.Scan {
		// The chains to growing sites are read during the stop, so those sites must be known now.
		if !request.LostOnly {
			r.growth = findGrowth(s.Process, symbols)
		}
		r.scan, r.Warnings, err = scan(s, symbols, r.handles)
		if err == nil {
			r.chains, err = traceChains(s, symbols, r.scan, request, len(r.growth) > 0)
		}
	}
	if err == nil {
		err = r.handles.find(s)
	}
	if request.Inventory && err == nil {
		r.inventory, err = takeInventory(s)
		// The leaks are known by now, and must not be lost along with the inventory.
		if err != nil && request.Scan {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s has no inventory: %v", s.Process.Name, err))
			err = nil
		}
	}
	if request.Address != nil && err == nil {
		r.place, err = findPlace(s, *request.Address)
	}
	return r, err
}

// FromRecords answers a request about a process whose memory was not read. If the request asks for a scan, the live
// blocks are listed as unfreed. The result takes over the symbolizer.
func FromRecords(p *Process, symbols *Symbolizer, request Request) *Result {
	r := &Result{process: p, symbols: symbols, request: request}
	if request.Scan {
		r.growth = findGrowth(p, symbols)
		r.scan = leak.Unscanned(scanInput(p, p.Ledger.Index()))
	}
	return r
}

// Describe adds the result to a report whose process already has its totals.
func (r *Result) Describe(out *Report) {
	if r.scan != nil {
		listLeaks(r, out)
		out.Process.Undecided = r.scan.Undecided
	} else {
		r.growth = findGrowth(r.process, r.symbols)
	}
	out.Run.Growth = listGrowth(r.growth, r.symbols, r.chains)
	listDefects(r, out)
	if r.inventory != nil {
		out.Process.Inventory = describeInventory(r.inventory, r.symbols)
	}
	if r.place != nil {
		out.Place = r.place.describe(r.symbols)
	}
	r.handles.describe(r.process, r.symbols, out)
	if r.doubt != "" {
		out.Process.Scanned = false
		out.Warn(r.process.Name + " " + r.doubt)
	}
}

// Close releases the files that the result holds open.
func (r *Result) Close() {
	if r.chains != nil && r.chains.addresses != nil {
		r.chains.addresses.Release()
	}
	if r.place != nil {
		r.place.addresses.Release()
	}
	r.symbols.Release()
}
