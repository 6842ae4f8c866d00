// Package frames describes a thread that a debugger has stopped: its calls, their variables, the names that the source
// has for a word of memory, and the way in which a call returns.
//
// Its addresses are those of the process. Where the code or its debug information leaves doubt, it gives no answer.
package frames

import (
	"memtrack/internal/analysis/place"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol"
	"memtrack/internal/symbol/cfi"
	"memtrack/internal/symbol/flow"
	"memtrack/internal/symbol/statements"
)

// An Inspector looks at the threads of one process. It remembers all that it reads of the modules, since it is asked
// about the same few functions at many stops. It is not safe for concurrent use.
type Inspector struct {
	layout *place.Map
	memory proc.Reader

	sites   map[siteKey]*site
	bodies  symbol.Bodies
	exits   map[exitsKey]*exits
	sources statements.Files
}

// New returns an inspector. The caller keeps the map up to date, and adds the threads whose TLS is to be named.
func New(layout *place.Map, memory proc.Reader) *Inspector {
	return &Inspector{
		layout: layout, memory: memory,
		sites: map[siteKey]*site{}, exits: map[exitsKey]*exits{},
	}
}

// A siteKey includes the module, because another one may later be loaded at the same address.
type siteKey struct {
	module  *place.Module
	address uint64
}

// A site is what is known of one address of code.
type site struct {
	row    cfi.Row
	hasRow bool
	// body is read on first use, since unwinding needs no debug information.
	body     *symbol.Body
	bodyRead bool
	// unset caches [variables.isUnset], by the variable's distance from the frame pointer.
	unset map[int64]bool
}

// siteAt describes an address in a module, which may be nil.
func (in *Inspector) siteAt(module *place.Module, address uint64) *site {
	key := siteKey{module, address}
	s := in.sites[key]
	if s == nil {
		s = new(site)
		if module != nil {
			s.row, s.hasRow = module.Object.FrameRow(address - module.Bias)
		}
		in.sites[key] = s
	}
	return s
}

// bodyAt returns the function that holds an address in a module, or nil.
func (in *Inspector) bodyAt(module *place.Module, address uint64) *symbol.Body {
	s := in.siteAt(module, address)
	if !s.bodyRead && module != nil {
		s.body, s.bodyRead = in.bodies.At(module.Object, address-module.Bias), true
	}
	return s.body
}

// stepOf returns a frame's function, and the index of the instruction that it is running, or nil.
func (in *Inspector) stepOf(f *Frame) (*symbol.Body, int) {
	body := in.bodyAt(f.Module, f.Site())
	if body == nil {
		return nil, 0
	}
	return body, body.Holding(f.Site() - f.Module.Bias)
}

// IsLive reports whether the value that a register has in a frame may still be used. It goes by the machine code, and
// so also knows of values that no variable holds. It reports true if it cannot tell.
func (in *Inspector) IsLive(f *Frame, register int) bool {
	body, i := in.stepOf(f)
	if body != nil && !f.IsInterrupted {
		i = body.Holding(f.PC - f.Module.Bias)
	}
	return body == nil || i < 0 || body.MayRead(i, register)
}

// Writers returns the addresses of the instructions of a frame's function that may change a register. Calls are among
// them if a callee need not preserve the register.
func (in *Inspector) Writers(f *Frame, register int) (addresses []uint64) {
	body, _ := in.stepOf(f)
	if body == nil {
		return nil
	}
	for i := range body.Steps {
		s := &body.Steps[i]
		if s.Writes.Has(register) || s.Kind == flow.Call && !arch.PreservedRegisters.Has(register) {
			addresses = append(addresses, s.Address+f.Module.Bias)
		}
	}
	return addresses
}
