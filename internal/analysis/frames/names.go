package frames

import (
	"cmp"
	"slices"
	"strings"

	"memtrack/internal/analysis/place"
	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol/ctype"
)

const (
	// A name is sought in this many frames, and through this many pointers from a variable.
	maxNamingFrames, maxHops = 6, 3
	// maxObject bounds the bytes of one object that are read on the way, and maxObjects how many are.
	maxObject, maxObjects = 4096, 512
)

// A Block is a heap block or a mapping.
type Block struct {
	span.Range
	// Type is that of the whole block according to where it was allocated, or nil.
	Type *ctype.Type
}

// Name spells the word at an address as the source would: "text", "cache[3]" or "playlist->title". block is the one
// that holds the address, or is empty. The thread should be at the store to the word, or in the call that frees the
// block, since a block is named by a variable that points to it. If there is none, the name is that of the block's type
// and the member, as in "playlist::title". It returns "" if the word has no certain name.
func (in *Inspector) Name(stack Stack, address uint64, block Block) string {
	if l, use := in.Word(stack, address); use == Variable || use == SavedRegister {
		// A callee knows its caller's variable by a pointer.
		name := namer{in: in, address: address}.byPointer(stack[:l.Frame])
		switch {
		case strings.Contains(name, "->"), strings.HasPrefix(name, "*") && !l.InLibrary:
			return name
		case l.InLibrary:
			return ""
		}
		return cmp.Or(in.byParameterType(stack[:min(l.Frame+1, len(stack))], address), l.Name)
	}
	if p := place.NewResolver(in.layout, nil).Resolve(place.Query{Address: address}); p.Symbol != "" {
		return nameStatic(&p)
	}
	if name := (namer{in, address, block}).byPointer(stack); name != "" {
		return name
	}
	return nameByType(block, address-block.Start)
}

// byParameterType names a word of the outermost frame's, if a tail call such as one of memset has written it. The
// function that made the call has no variables left, but only one of its parameters may have the type to point there.
func (in *Inspector) byParameterType(whole Stack, address uint64) string {
	stack, _ := callFinder{in}.find(whole)
	at := slices.IndexFunc(stack, func(f Frame) bool { return !f.inLibc() })
	if at < 0 || !stack[at].isElided() {
		return ""
	}
	body, _ := in.stepOf(&stack[at])
	if body == nil || body.Scopes == nil {
		return ""
	}
	var names []string
	holder := &whole[len(whole)-1]
	for p := range in.pieces(holder, holder.Site()) {
		if address-p.address >= p.size {
			continue
		}
		for _, v := range body.Scopes.Variables {
			if v.IsParameter && v.Instance == 0 && ctype.Same(v.Type.Pointee(), p.Type) {
				parameter := pointer{variableNamed(v.Name), v.Type, p.address - p.home.Piece}
				names = append(names, parameter.spell(address, Block{}))
			}
		}
	}
	if len(names) != 1 {
		return ""
	}
	return names[0]
}

func nameStatic(p *place.Place) string {
	name := variableNamed(strings.TrimPrefix(p.Symbol, "(anonymous namespace)::"))
	if p.Type == nil {
		return name.String()
	}
	if p.Count > 0 && !p.Type.IsByte() {
		name = name.index(p.Index)
	}
	name, _ = name.at(p.Type, p.TypeOffset)
	return name.String()
}

// nameByType names a member of a block that no variable points to.
func nameByType(block Block, offset uint64) string {
	t, _, offset := block.Type.Item(offset)
	if t == nil || t.Kind != ctype.Struct || isStandard(t) || strings.HasSuffix(t.Name, "{...}") {
		return ""
	}
	name, word := spelling{}.at(t, offset)
	if word == nil || name.text == "" {
		return ""
	}
	return strings.TrimPrefix(t.Name, "struct ") + "::" + strings.TrimPrefix(name.text, ".")
}

// A pointer is an expression that points to an object of a known type.
type pointer struct {
	name  spelling
	t     *ctype.Type
	value uint64
}

// A namer looks for an expression that leads from a variable to one word of a block.
type namer struct {
	in      *Inspector
	address uint64
	block   Block
}

// byPointer names the word by the shortest way to it from the variables of the innermost frame that has one.
func (n namer) byPointer(whole Stack) string {
	if len(whole) == 0 {
		return ""
	}
	stack, hook := callFinder{n.in}.find(whole)
	searched := 0
	for i := 0; i < len(stack) && searched < maxNamingFrames; i++ {
		f, site := stack[i], stack[i].Site()
		body, step := n.in.stepOf(&f)
		if body == nil || body.Scopes == nil || f.inLibc() {
			continue
		}
		if i == 0 && hook != nil && n.block.Start != 0 {
			// The call is one that frees the block, and the variable may be nowhere but in its argument.
			site = f.Module.Bias + body.Steps[step].Address
			f.Registers[arch.FirstArgument] = Register{Value: n.block.Start, Known: true}
		}
		roots := n.pointersOf(&f, site)
		if len(roots) == 0 {
			continue
		}
		searched++
		if name := n.search(roots); name != "" {
			return name
		}
	}
	return ""
}

// pointersOf returns the pointers in a frame's variables, the innermost scope's first, and then those in the static
// variables that its code mentions.
func (n namer) pointersOf(f *Frame, site uint64) (found []pointer) {
	for p := range n.in.pieces(f, site) {
		if !p.inLibrary() && p.Name != "" {
			p.size = min(p.size, maxObject)
			found = append(pointersIn(variableNamed(p.Name), p.Type, p.home.Piece, p.words(n.in.memory)), found...)
		}
	}
	body, _ := n.in.stepOf(f)
	seen := map[uint64]bool{0: true}
	for i := range body.Steps {
		at := body.Steps[i].Static
		if seen[at] {
			continue
		}
		seen[at] = true
		if v, ok := f.Module.Object.Variable(at); ok && v.Type != nil && !isReserved(v.Name) {
			words := proc.Words(n.in.memory, f.Module.Bias+at-v.Offset, int(min(v.Size, maxObject)/arch.WordSize))
			name := variableNamed(strings.TrimPrefix(v.Name, "(anonymous namespace)::"))
			found = append(found, pointersIn(name, v.Type, 0, words)...)
		}
	}
	return found
}

// pointersIn returns the typed pointers among the words that start at an offset of an expression.
func pointersIn(name spelling, t *ctype.Type, offset uint64, words []uint64) (found []pointer) {
	for i, value := range words {
		if value == 0 {
			continue
		}
		member, word := name.at(t, offset+uint64(i)*arch.WordSize)
		if target := word.Pointee(); target != nil && target.Size >= arch.WordSize {
			found = append(found, pointer{member, word, value})
		}
	}
	return found
}

// search follows pointers breadth first, until one leads to the word.
func (n namer) search(level []pointer) string {
	budget := maxObjects
	for range maxHops {
		for _, p := range level {
			if name := p.spell(n.address, n.block); name != "" {
				return name
			}
		}
		var next []pointer
		for _, p := range level[:min(len(level), budget)] {
			budget--
			if name, ok := p.name.target(p.t, 0, false); ok {
				t := p.t.Pointee()
				words := proc.Words(n.in.memory, p.value, int(min(t.Size, maxObject)/arch.WordSize))
				next = append(next, pointersIn(name, t, 0, words)...)
			}
		}
		level = next
	}
	return ""
}

// spell names the word at an address by way of p, or returns "" if it is not a pointer in what p points to.
func (p pointer) spell(address uint64, block Block) string {
	t, offset := p.t.Pointee(), address-p.value
	if address < p.value || block.Start != 0 && !block.Contains(p.value) {
		return ""
	}
	// Only a pointer to the start of a block can be taken for an array, and only if whole elements fill the block.
	whole := t.Fill(span.Len(block.Range))
	if p.value == block.Start && whole != nil && whole != t && isArrayOf(t, block) {
		name, ok := p.name.target(p.t, offset/t.Size, true)
		return spellPointer(name, t, offset%t.Size, ok)
	}
	name, ok := p.name.target(p.t, 0, false)
	return spellPointer(name, t, offset, ok && t.At(offset).Size > 0)
}

// isArrayOf rules out a block that is one larger object, of which t is only the first member or the base class.
func isArrayOf(t *ctype.Type, block Block) bool {
	if block.Type != nil && !block.Type.IsByte() {
		return block.Type.Kind == ctype.Array && block.Type.Element.Size == t.Size
	}
	return t.Kind != ctype.Struct || t.At(0).Path != ctype.VirtualPointer
}

func spellPointer(name spelling, t *ctype.Type, offset uint64, ok bool) string {
	if !ok {
		return ""
	}
	name, word := name.at(t, offset)
	// clang does not describe a class that another module defines, such as std::string.
	part := t.At(offset)
	if word == nil && name.private == "" && !part.Ambiguous && (part.Type == nil || part.Type.Kind != ctype.Opaque) {
		return ""
	}
	return name.String()
}
