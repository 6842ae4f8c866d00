package symbol

import (
	"slices"
	"strings"

	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/libc"
	"memtrack/internal/symbol/ctype"
	"memtrack/internal/symbol/dwarfinfo"
	"memtrack/internal/symbol/flow"
)

const (
	everyArgument = ^uint8(0)
	// inRegisters is the size of the largest struct that is passed in registers.
	inRegisters = 2 * arch.WordSize
)

// contractOf says how a function could hand a block to its caller.
func contractOf(frame *model.Frame, p dwarfinfo.Prototype) flow.Contract {
	c := flow.Contract{Typed: p.Typed, Outs: everyArgument, AnyMember: isStandardCode(frame)}
	if !p.Typed {
		// The name of a C++ function has its parameters.
		_, parameters, isMangled := strings.Cut(frame.Function, "(")
		if isMangled && !strings.Contains(parameters, "**") && !strings.Contains(parameters, "*&") {
			c.Outs = 0
		}
		return c
	}
	if t := p.Result; t != nil {
		c.ReturnsObject = t.Kind != ctype.Pointer && t.Kind != ctype.Scalar
		c.ResultWords = int(t.Size / arch.WordSize)
		if t.Kind == ctype.Opaque { // A class that is only declared.
			c.ResultWords = 2
		}
	}
	c.Outs = argumentsThat(p, isOutParameter)
	c.OutsAfterResult = argumentsFrom(1, p, isOutParameter)
	return c
}

// isStandardCode is [model.Frame.IsRuntime] for a frame that the policy has not marked. A source file outside the
// standard library shows that a namespace such as core is the user's.
func isStandardCode(frame *model.Frame) bool {
	if frame.File == "" {
		return frame.IsRuntime()
	}
	return (&model.Frame{Module: frame.Module, File: frame.File}).IsRuntime()
}

func isOutParameter(t *ctype.Type) bool {
	return t.Pointee() != nil && t.Pointee().Kind == ctype.Pointer
}

func isVoidPointer(t *ctype.Type) bool {
	return t != nil && t.Kind == ctype.Pointer && strings.HasPrefix(strings.TrimPrefix(t.Name, "const "), "void *")
}

// argumentsThat returns a bit for each register that passes a parameter of an accepted type. It follows the calling
// convention as far as a type's layout shows it.
func argumentsThat(p dwarfinfo.Prototype, accept func(*ctype.Type) bool) uint8 {
	if p.Result != nil && p.Result.Size > inRegisters {
		return argumentsFrom(1, p, accept)
	}
	return argumentsFrom(0, p, accept)
}

// argumentsFrom is [argumentsThat] for parameters that start in a given register.
func argumentsFrom(register uint64, p dwarfinfo.Prototype, accept func(*ctype.Type) bool) (bits uint8) {
	for _, t := range p.Parameters {
		switch {
		case t == nil, t.Kind == ctype.Pointer, t.Kind == ctype.Opaque:
			if accept(t) {
				bits |= 1 << register
			}
			register++
		case t.Size <= inRegisters && !slices.Contains([]string{"float", "double", "long double"}, t.Name):
			register += (t.Size + arch.WordSize - 1) / arch.WordSize
		}
	}
	return bits
}

// libraryHandover says how a function of the C library hands over what it allocates. Its own code is not read, since
// it gets there by way of streams and tables of functions.
func libraryHandover(name string) flow.Handover {
	switch strings.TrimSuffix(strings.TrimSuffix(libc.PublicName(name), "_chk"), "64") {
	case "strdup", "strndup", "wcsdup", "realpath", "canonicalize_file_name", "getcwd", "get_current_dir_name",
		"tempnam", "backtrace_symbols", "fopen", "fdopen", "fmemopen", "popen", "tmpfile", "opendir", "fdopendir":
		return flow.AsResult()
	case "asprintf", "vasprintf", "getline", "getdelim", "getifaddrs":
		return flow.ThroughArgument(1)
	case "scandir":
		return flow.ThroughArgument(2)
	case "getaddrinfo":
		return flow.ThroughArgument(4)
	}
	return flow.Handover{}
}

// handedType returns the type that a function hands blocks over as, or nil if that is void or in doubt.
func handedType(p dwarfinfo.Prototype) *ctype.Type {
	outs := slices.DeleteFunc(slices.Clone(p.Parameters), func(t *ctype.Type) bool { return !isOutParameter(t) })
	if len(outs) == 1 && !canCarry(p.Result, outs[0].Pointee().Pointee()) {
		return outs[0].Pointee().Pointee()
	}
	return p.Result.Pointee()
}

// canCarry reports whether a value of type t may have a pointer to a block in it. t is nil for void, and block if its
// type is not known.
func canCarry(t, block *ctype.Type) bool {
	if t == nil || t.Kind != ctype.Opaque && t.Size < arch.WordSize {
		return false
	}
	if t.Kind != ctype.Struct || t.Partial {
		return true
	}
	return slices.ContainsFunc(t.Members, func(m ctype.Member) bool {
		if m.Type.Kind == ctype.Pointer {
			return block == nil || block.IsByte() || !areUnrelated(block, m.Type.Pointee())
		}
		return canCarry(m.Type, block)
	})
}

// areUnrelated reports whether a pointer to one type cannot stand for a pointer to the other. Either may be nil.
func areUnrelated(a, b *ctype.Type) bool {
	return a != nil && b != nil && !a.Holds(b, 0) && !b.Holds(a, 0) && (!a.IsByte() || !b.IsByte())
}

// inlinedHandsOn reports whether an inlined function gives the block to its caller. It has no return instruction, so
// the evidence is its prototype, and which of the instructions that deal with the block are inside it. got is the
// type that it got the block as, or nil.
func inlinedHandsOn(
	frame *model.Frame, p dwarfinfo.Prototype, got *ctype.Type, fate *flow.Fate, isInside func(uint64) bool,
) bool {
	isOutside := func(address uint64) bool { return !isInside(address) }
	allInside := func(addresses []uint64) bool { return !slices.ContainsFunc(addresses, isOutside) }
	fitsOut := func(t *ctype.Type) bool { return isOutParameter(t) && !areUnrelated(got, t.Pointee().Pointee()) }
	c := contractOf(frame, p)
	if c.ReturnsObject && !canCarry(p.Result, got) && allInside(fate.Uses) { // The result is a status.
		c.ReturnsObject, c.ResultWords = false, 0
	}
	switch {
	case c.AnyMember:
		return true
	case len(fate.Frees) > 0 && allInside(fate.Frees) && allInside(fate.Uses):
		return false
	case !p.Typed:
		return frame.HasWrapperName() || !allInside(fate.Uses) && !slices.ContainsFunc(fate.Stores, isInside)
	case areUnrelated(got, p.Result.Pointee()) && allInside(fate.Uses):
		return false
	case c.ReturnsObject, slices.ContainsFunc(p.Parameters, fitsOut) && (c.ResultWords == 0 || len(fate.Stores) == 0):
		return true
	case c.ResultWords == 0:
		return false
	}
	// A constructor returns its object, but keeps the blocks that it puts in the members.
	isKept := len(fate.Stores) > 0 && allInside(fate.Stores) && fate.Outcomes&(flow.Stored|flow.Given) != 0
	return !isKept || frame.HasWrapperName()
}
