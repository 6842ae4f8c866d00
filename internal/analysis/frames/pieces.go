package frames

import (
	"cmp"
	"iter"
	"strings"

	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol"
	"memtrack/internal/symbol/ctype"
	"memtrack/internal/symbol/dwarfinfo"
)

// maxVariable bounds the bytes of one variable that are searched for pointers.
const maxVariable = 1 << 20

// A piece is a variable, or a part of one, in the place that it has at a frame's site.
type piece struct {
	*dwarfinfo.Variable
	home     *dwarfinfo.Home
	instance *dwarfinfo.Instance
	// A piece in a register has a value, and so has a constant. One in memory has an address and a size. register is -1
	// unless the piece is in one.
	register             int
	value, address, size uint64
}

// inLibrary reports whether a piece's function comes from a system header, or its name is reserved for one.
func (p *piece) inLibrary() bool {
	file := p.instance.File
	return strings.HasPrefix(file, "/usr/include/") || strings.Contains(file, "/include/c++/") || isReserved(p.Name)
}

// pieces yields the variables that a frame has at an address of its code.
func (in *Inspector) pieces(f *Frame, site uint64) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		if f.IsHook() {
			return
		}
		body := in.bodyAt(f.Module, site)
		if body == nil || body.Scopes == nil {
			return
		}
		found := variables{f, body, in.siteAt(f.Module, f.Site())}
		for _, v := range body.Scopes.Variables {
			for i := range v.Homes {
				if v.Type == nil || !v.Homes[i].Contains(site-f.Module.Bias) {
					continue
				}
				p := piece{Variable: v, home: &v.Homes[i], instance: &body.Scopes.Instances[v.Instance], register: -1}
				if found.locate(&p) && !yield(p) {
					return
				}
			}
		}
	}
}

// variables finds the places of one frame's variables.
type variables struct {
	frame *Frame
	body  *symbol.Body
	site  *site
}

// locate works out where a piece is, and reports whether it can be there.
func (v variables) locate(p *piece) bool {
	f, base, h := v.frame, v.frame.CFA, p.home
	if h.Base > dwarfinfo.InFrame {
		p.value, p.size = h.Offset, arch.WordSize
		if h.Base == dwarfinfo.InModule {
			p.value += f.Module.Bias
		}
		return true
	}
	if h.Base < dwarfinfo.InFrame {
		// A variable that is in a register on both sides of a call is there throughout, even if the callee is free to
		// change that register: the compiler knows that this callee does not.
		outlastsCall := h.Listed && h.Contains(f.Site()-f.Module.Bias) && h.Contains(f.PC-f.Module.Bias) && !f.isElided()
		if !f.Registers[h.Base].Known && !outlastsCall {
			return false
		}
		base = f.Registers[h.Base].Value
	}
	if h.IsValue {
		p.register, p.value, p.size = int(h.Base), base+h.Offset, arch.WordSize
		return h.Base < dwarfinfo.InFrame && h.Base != arch.SP && p.Type.Size >= arch.WordSize
	}
	p.address, p.size = base+h.Offset, cmp.Or(h.Size, p.Type.Size)
	if h.Base != arch.FP && h.Base != arch.SP && h.Base != dwarfinfo.InFrame {
		return true
	}
	// A location that is not a list does not hold before the prologue or after the epilogue.
	if h.Base == arch.FP && !h.Listed && v.site.row.IsFrameless() || f.isElided() {
		return false
	}
	if h.Base == arch.FP && h.Listed {
		return true
	}
	return p.address >= f.bottom() && (p.address < f.CFA || p.IsParameter) && (h.Listed || !v.isUnset(p))
}

// isUnset reports whether no instruction can have given a variable a value yet. Its memory then holds whatever an
// earlier call left there. Only unoptimised code, which reaches each variable by the frame pointer, shows that.
func (v variables) isUnset(p *piece) bool {
	const maxFromFrame = 2 * arch.WordSize
	f, body, at := v.frame, v.body, v.site
	fp := f.Registers[arch.FP].Value
	if f.CFA-fp > maxFromFrame || p.address >= f.CFA {
		return false
	}
	start := int64(p.address - fp)
	unset, known := at.unset[start]
	if known {
		return unset
	}
	var setters []int
	for i := range body.Steps {
		if s := &body.Steps[i]; s.MaySetLocal && uint64(s.FromFP-start) < p.size {
			setters = append(setters, s.Next...)
		}
	}
	next := func(i int) []int { return body.Steps[i].Next }
	here := body.Holding(f.Site() - f.Module.Bias)
	if len(setters) > 0 && here >= 0 && !f.justRan {
		// The code that catches an exception is not reached from the entry, so nothing is known of it.
		unset = !body.Reach(setters, next)[here] && body.Reach([]int{body.Entry}, next)[here]
	}
	if !f.justRan {
		if at.unset == nil {
			at.unset = map[int64]bool{}
		}
		at.unset[start] = unset
	}
	return unset
}

// words returns the contents of a piece.
func (p *piece) words(memory proc.Reader) []uint64 {
	if p.home.IsValue {
		return []uint64{p.value}
	}
	return proc.Words(memory, p.address, int(min(p.size, maxVariable)/arch.WordSize))
}

// mayPoint reports whether the word at an offset of a piece can hold a pointer. A buffer of characters or a number of
// another size may have the bits of one, left over from earlier.
func (p *piece) mayPoint(offset uint64) bool {
	part := p.Type.At(p.home.Piece + offset)
	if part.Type == nil || part.Type.Kind != ctype.Scalar {
		return !part.Padding
	}
	return part.Size == arch.WordSize && !strings.Contains(part.Type.Name, "double")
}
