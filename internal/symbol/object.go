package symbol

import (
	"sync"

	"memtrack/internal/model"
	"memtrack/internal/symbol/dwarfinfo"
	"memtrack/internal/symbol/elffile"
)

// An Object is one build of one executable or library. It is safe for concurrent use.
type Object struct {
	resolver   *Resolver
	key        objectKey
	references int

	own       moduleFile
	analysis  analysis
	custodies custodies

	// debugMu is taken before the lock of own. The two are separate so that OwnSymbol never waits for a download.
	debugMu sync.Mutex // Guards the fields below, and the DWARF sections of the module's own file.
	debug   *debugInfo
	frames  map[uint64][]model.Frame
	// variables caches the static variables that have been asked for, sorted by address.
	variables map[elffile.Class][]knownVariable
}

// Retain adds a reference. The caller must already hold one.
func (o *Object) Retain() *Object {
	o.resolver.mu.Lock()
	defer o.resolver.mu.Unlock()
	o.resolver.retainLocked(o)
	return o
}

// Release gives up the reference that [Resolver.Open] returned.
func (o *Object) Release() { o.resolver.release(o).close() }

// close closes the object's files. A closed object still answers, but finds nothing. o may be nil.
func (o *Object) close() {
	if o == nil {
		return
	}
	o.debugMu.Lock()
	defer o.debugMu.Unlock()
	if o.debug != nil {
		o.debug.files.close()
	}
	o.own.close()
	o.debug, o.frames = new(debugInfo), nil
}

// Frames returns the functions at an ELF virtual address, innermost first; all but the last are inlined.
// There is always one frame, if only with a module and an address. For a return address, pass its arch.CallSite.
// The caller may change the slice.
func (o *Object) Frames(address uint64) []model.Frame { return o.AppendFrames(nil, address) }

// AppendFrames appends what [Object.Frames] returns to a stack.
func (o *Object) AppendFrames(stack []model.Frame, address uint64) []model.Frame {
	o.debugMu.Lock()
	defer o.debugMu.Unlock()
	frames := o.frames[address]
	if frames == nil {
		frames = o.describe(address)
		if o.frames == nil {
			o.frames = map[uint64][]model.Frame{}
		}
		o.frames[address] = frames
	}
	return append(stack, frames...)
}

func (o *Object) describe(address uint64) []model.Frame {
	// The DWARF and the symbols are read inside separate guards, so that damage to one does not cost the other.
	debug := o.currentDebugInfo()
	var locations []dwarfinfo.Location
	debug.read(func(data *dwarfinfo.Data) { locations = data.Lookup(address) })
	symbol, ok := debug.symbolAt(elffile.Code, address)
	if !ok {
		symbol, _ = o.own.symbolAt(elffile.Code, address)
	}
	if len(locations) == 0 {
		locations = make([]dwarfinfo.Location, 1)
	}
	frames := make([]model.Frame, len(locations))
	for i, location := range locations {
		frame := model.Frame{
			File: location.File, Line: location.Line, Module: o.key.path, Address: model.Address(address),
			Inlined: i < len(locations)-1,
		}
		if frame.Inlined {
			frame.Function, frame.LinkageName = inlinedNames(location)
		} else {
			frame.Function, frame.LinkageName = outermostNames(location, symbol.Name)
		}
		if frame.LinkageName == frame.Function {
			frame.LinkageName = ""
		}
		frames[i] = frame
	}
	return frames
}

// currentDebugInfo searches for the debug files on first use, and again if one of them has been overwritten. The caller
// holds debugMu.
func (o *Object) currentDebugInfo() *debugInfo {
	own, buildID := o.own.current()
	if o.debug != nil && (o.debug.embedded && own == nil || o.debug.files.overwritten()) {
		o.debug.files.close()
		o.debug = nil
	}
	if o.debug == nil {
		files := locator{config: o.resolver.config, module: o.key.path, splits: map[string]*elffile.File{}}
		o.debug = &debugInfo{files: files}
		elffile.Guard(func() { o.debug.load(own, buildID) })
		if o.debug.dwarf != nil {
			o.debug.dwarf.Reenter = o.reentry(o.debug)
		}
	}
	return o.debug
}

// readDWARF calls a function with the module's DWARF, under the lock and inside a guard, unless there is none.
func (o *Object) readDWARF(read func(*dwarfinfo.Data)) {
	o.debugMu.Lock()
	defer o.debugMu.Unlock()
	o.currentDebugInfo().read(read)
}

// reentry returns the function through which a lazily built type reads more of debug. That function does nothing once
// debug's files have been closed.
func (o *Object) reentry(debug *debugInfo) func(read func()) {
	return func(read func()) {
		o.debugMu.Lock()
		defer o.debugMu.Unlock()
		if o.currentDebugInfo() == debug {
			elffile.Guard(read)
		}
	}
}

// OwnSymbol names the function or variable that holds address, from the module's own symbol tables, or returns "". It
// reads no debug information.
func (o *Object) OwnSymbol(class elffile.Class, address uint64) string {
	symbol, _ := o.own.symbolAt(class, address)
	return displayName(symbol.Name)
}
