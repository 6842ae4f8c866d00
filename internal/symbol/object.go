package symbol

import (
	"slices"
	"sync"

	"memtrack/internal/model"
	"memtrack/internal/symbol/dwarfinfo"
	"memtrack/internal/symbol/elffile"
)

// An Object is one build of one executable or library. It is safe for concurrent use.
type Object struct {
	resolver   *Resolver
	key        objectKey
	handle     *elffile.Handle // Nil if no candidate could be opened.
	references int

	analysis analysis

	// debugMu is taken before tablesMu. They are two so that FunctionName never waits for a download.
	debugMu sync.Mutex // Guards debug, frames and variables, and the DWARF sections of file.
	debug   *debugInfo
	frames  map[uint64][]model.Frame
	// variables has those that have been asked for, in the order of their addresses.
	variables map[elffile.Class][]knownVariable

	tablesMu sync.Mutex // Guards the fields below.
	mapped   bool
	file     *elffile.File
	tables   *tables
	buildID  string
	// lost is set once the file is closed, or has been overwritten in place.
	lost bool
}

// Retain returns another reference, for the holder of one to give away.
func (o *Object) Retain() *Object {
	o.resolver.mu.Lock()
	defer o.resolver.mu.Unlock()
	o.resolver.retainLocked(o)
	return o
}

// Release gives up the reference that [Resolver.Open] returned.
func (o *Object) Release() { o.resolver.release(o).close() }

// close accepts nil. A closed object still answers, with no names.
func (o *Object) close() {
	if o == nil {
		return
	}
	o.debugMu.Lock()
	defer o.debugMu.Unlock()
	o.tablesMu.Lock()
	defer o.tablesMu.Unlock()
	if o.debug != nil {
		o.debug.files.close()
	}
	if o.file != nil {
		o.file.Close()
	}
	if o.handle != nil {
		o.handle.Close()
	}
	o.debug, o.frames, o.file, o.tables, o.lost = new(debugInfo), nil, nil, nil, true
}

// Frames returns the functions at an ELF virtual address, innermost first; all but the last are inlined.
// There is always one frame, if only with a module and an address. For a return address, pass one less.
// The slice is the caller's.
func (o *Object) Frames(address uint64) []model.Frame {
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
	return slices.Clone(frames)
}

func (o *Object) describe(address uint64) []model.Frame {
	locations, symbol := o.currentDebugInfo().lookup(address)
	if symbol == "" {
		own, _ := o.find(elffile.Code, address)
		symbol = own.Name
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
			frame.Function, frame.LinkageName = outermostNames(location, symbol)
		}
		if frame.LinkageName == frame.Function {
			frame.LinkageName = ""
		}
		frames[i] = frame
	}
	return frames
}

// currentDebugInfo searches on first use, and again if a file that was found has been overwritten.
func (o *Object) currentDebugInfo() *debugInfo {
	o.tablesMu.Lock()
	own, buildID := o.fileLocked(), o.buildID
	o.tablesMu.Unlock()
	if o.debug != nil && (o.debug.embedded && own == nil || o.debug.files.overwritten()) {
		o.debug.files.close()
		o.debug = nil
	}
	if o.debug == nil {
		o.debug = &debugInfo{files: locator{config: o.resolver.config, module: o.key.path, splits: map[string]*elffile.File{}}}
		elffile.Guard(func() { o.debug.load(own, buildID) })
		if o.debug.dwarf != nil {
			o.debug.dwarf.Reenter = o.reentry(o.debug)
		}
	}
	return o.debug
}

// reentry returns the way back into debug for a type that was made from it, which leads nowhere once its files are closed.
func (o *Object) reentry(debug *debugInfo) func(read func()) {
	return func(read func()) {
		o.debugMu.Lock()
		defer o.debugMu.Unlock()
		if o.currentDebugInfo() == debug {
			elffile.Guard(read)
		}
	}
}

// FunctionName names the function at address from the module's own symbol tables, or returns "".
// It reads no DWARF and no separate debug file.
func (o *Object) FunctionName(address uint64) string {
	symbol, _ := o.find(elffile.Code, address)
	return displayName(symbol.Name)
}

// DataSymbol names the variable that holds address, from the module's own symbol tables.
func (o *Object) DataSymbol(address uint64) (name string, offset uint64, ok bool) {
	symbol, ok := o.find(elffile.Data, address)
	if !ok {
		return "", 0, false
	}
	return displayName(symbol.Name), address - symbol.Address, true
}

// FunctionAddress finds a function by its linkage name in the module's own symbol tables.
func (o *Object) FunctionAddress(name string) (address uint64, ok bool) {
	o.tablesMu.Lock()
	defer o.tablesMu.Unlock()
	if o.fileLocked() != nil && o.tables != nil {
		elffile.Guard(func() {
			if address, ok = o.tables.dynamic.Function(name); !ok {
				address, ok = o.tables.full.Function(name)
			}
		})
	}
	return address, ok
}

func (o *Object) find(class elffile.Class, address uint64) (symbol elffile.Symbol, ok bool) {
	o.tablesMu.Lock()
	defer o.tablesMu.Unlock()
	if o.fileLocked() != nil && o.tables != nil {
		elffile.Guard(func() { symbol, ok = o.tables.find(class, address) })
	}
	return symbol, ok
}

// fileLocked returns the module's own file, or nil if it is missing or no longer holds this build.
func (o *Object) fileLocked() *elffile.File {
	if !o.mapped && !o.lost {
		o.mapped, o.buildID = true, o.key.buildID
		if o.lost = o.handle == nil || !o.handle.Intact(o.buildID); !o.lost {
			o.mapLocked()
		}
	}
	if o.lost = o.lost || !o.handle.Intact(o.buildID); o.lost {
		return nil
	}
	return o.file
}

func (o *Object) mapLocked() {
	if o.buildID == "" {
		o.buildID = o.handle.BuildID()
	}
	if file, err := o.handle.Map(); err == nil {
		o.file = file
		elffile.Guard(func() { o.tables = newTables(file) })
	}
}
