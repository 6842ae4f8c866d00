package text

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

// Place renders the answer of `collect whatis`.
func Place(out *bytes.Buffer, place *model.Place, o view.Options) {
	p := newPrinter(out, o)
	field := func(name, text string) {
		if text != "" {
			p.line(span{dim, fmt.Sprintf("  %-10s ", name)}, span{plain, text})
		}
	}
	p.line(span{plain, place.Address.String() + ": "}, span{bold, placeHeadline(place)})
	field("type", placeType(place))
	field("member", placeMember(place))
	field("space", place.Space)
	if place.Module != "" {
		field("module", place.Module)
	} else if place.Ordinal == 0 {
		field("mapping", strings.TrimSpace(place.Permissions+" "+place.Mapping))
	}
	field("note", placeNote(place))
	switch {
	case place.Inherited:
		field("allocated", "before the fork that made this process; its parent has the stack")
	case place.Location == model.HeapMemory && place.Untracked == "":
		field("allocated", "as number "+units.Count(place.Ordinal)+" of its thread, by")
		p.stack(place.Stack, place.StackCut, true)
	case len(place.Stack) > 0 && place.Stack[0].HasLine():
		for _, frame := range place.Stack {
			field("source", words.Place(frame, p.repo.Display)+", in "+words.Label(frame))
		}
	}
}

func placeHeadline(place *model.Place) string {
	thread := "a thread that has ended or is unknown"
	if place.Thread != 0 {
		thread = fmt.Sprintf("thread %d", place.Thread)
	}
	within := func(what string) string { return fmt.Sprintf("offset %d in %s", place.Offset, what) }
	inModule := filepath.Base(place.Module) + "+" + model.Address(place.Offset).String()
	variable := place.Symbol + " (" + units.Plural(place.Size, "byte") + ")"
	if place.Function != "" {
		variable += " of " + place.Function
	}
	switch location := place.Location; {
	case location == model.HeapMemory && place.Untracked != "":
		return "heap, " + string(place.Untracked)
	case location == model.HeapMemory:
		return "heap, " + within("a live block of "+units.Plural(place.Size, "byte"))
	case location == model.FreedMemory:
		return "freed or allocator memory"
	case location == model.StackMemory:
		return "stack of " + thread
	case location == model.TLSMemory && place.Symbol != "":
		return "TLS of " + thread + ", " + within(variable)
	case location == model.TLSMemory:
		return "TLS of " + thread
	case location == model.CodeMemory && place.Symbol != "":
		return "code, " + within(place.Symbol)
	case location == model.StaticMemory && place.Symbol != "":
		return "static data, " + within(variable)
	case location == model.StaticMemory:
		return "static data with no symbol, at " + inModule
	case location == model.CodeMemory && place.Module != "":
		return "code with no symbol, at " + inModule
	case location == model.CodeMemory:
		return "code, " + within(cmp.Or(place.Mapping, "generated code"))
	case location == model.MappedMemory:
		return "mapping, " + within(units.Size(place.Size)+" of "+cmp.Or(place.Mapping, "anonymous memory"))
	}
	return "unknown, as nothing is mapped there"
}

func placeType(place *model.Place) string {
	expectsType := place.Location == model.HeapMemory && place.Untracked == "" ||
		place.Symbol != "" && place.Location != model.CodeMemory
	switch {
	case place.Index != nil:
		return fmt.Sprintf("%s, index %d in an array of %d", place.Type, *place.Index, place.Count)
	case place.Type == "" && expectsType:
		return "unknown"
	}
	return place.Type
}

func placeMember(place *model.Place) string {
	text := place.Member
	switch {
	case place.Padding:
		return strings.TrimSuffix("none, but padding in "+place.Member, " in ")
	case place.Member == "":
		return ""
	case place.Ambiguous:
		text += " (ambiguous: these overlap)"
	case place.MemberType != "":
		text += " (" + place.MemberType + ")"
	}
	if place.MemberOffset > 0 {
		text += ", " + units.Plural(place.MemberOffset, "byte") + " in"
	}
	return text
}

func placeNote(place *model.Place) string {
	switch {
	case place.Untracked == model.NotSampled:
		return "a sampled run knows only some blocks; run with --sample 1 to know them all"
	case place.Untracked == model.NotTracked:
		return "the process has blocks whose allocation memtrack did not see, and this may be in one"
	case place.Untracked == model.UnknownLayout:
		return "whether this is heap memory is unknown, because the allocator's layout is not recognised"
	case place.Location == model.FreedMemory:
		return "no live block holds it: it was freed, never handed out, or lies between blocks"
	}
	return ""
}
