package report

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"memtrack/internal/base/safefile"
	"memtrack/internal/model"
)

// CheckPlaceTargets is [CheckAll] for the answer of `collect whatis`.
func CheckPlaceTargets(targets []Target) error {
	for _, target := range targets {
		if target.Format != Text && target.Format != JSON {
			return fmt.Errorf("whatis has no %s report; ask for text or json", target.Format)
		}
	}
	return CheckAll(targets)
}

// WritePlace writes the answer of `collect whatis` to each target. One with no path is stdout, and so is none at all.
func WritePlace(targets []Target, p *model.Place, o Options) error {
	if len(targets) == 0 {
		targets = []Target{{Format: Text}}
	}
	var failures []error
	for _, target := range targets {
		failures = append(failures, target.blame(target.writePlace(p, o)))
	}
	return errors.Join(failures...)
}

func (t Target) writePlace(p *model.Place, o Options) error {
	w := orFile(o.Stdout, os.Stdout)
	if t.Path != "" && t.stream() == toStderr {
		w = orFile(o.Stderr, os.Stderr)
	}
	o.colour = t.stream() != toFile && wantsColour(w)
	var out bytes.Buffer
	if t.Format == Text {
		(&textReport{out: &out, options: o, repo: findRepository(o)}).place(p)
	} else if err := encodeJSON(&out, struct {
		Version int `json:"version"`
		*model.Place
	}{model.Version, p}); err != nil {
		return err
	}
	if t.stream() != toFile {
		_, err := w.Write(out.Bytes())
		return err
	}
	path, err := t.file(p.PID)
	if err != nil {
		return err
	}
	return safefile.Write(path, out.Bytes())
}

func (t *textReport) place(p *model.Place) {
	field := func(name, text string) {
		if text != "" {
			t.line(span{dim, fmt.Sprintf("  %-10s ", name)}, span{plain, text})
		}
	}
	t.line(span{plain, p.Address.String() + ": "}, span{bold, placeHeadline(p)})
	field("type", placeType(p))
	field("member", placeMember(p))
	field("space", p.Space)
	if p.Module != "" {
		field("module", p.Module)
	} else if p.Ordinal == 0 {
		field("mapping", strings.TrimSpace(p.Permissions+" "+p.Mapping))
	}
	field("note", placeNote(p))
	switch {
	case p.Inherited:
		field("allocated", "before the fork that made this process; its parent has the stack")
	case p.Location == model.HeapMemory && p.Untracked == "":
		field("allocated", "as number "+commas(p.Ordinal)+" of its thread, by")
		for _, line := range stackLines(stackRows(&model.Leak{Stack: p.Stack, StackCut: p.StackCut}, t.options.Full), t.repo, t.options.Full, true) {
			t.line(line)
		}
	case len(p.Stack) > 0 && hasLine(p.Stack[0]):
		for _, frame := range p.Stack {
			field("source", place(frame, t.repo.display)+", in "+label(frame))
		}
	}
}

func placeHeadline(p *model.Place) string {
	thread := "a thread that has ended or is unknown"
	if p.Thread != 0 {
		thread = fmt.Sprintf("thread %d", p.Thread)
	}
	within := func(what string) string { return fmt.Sprintf("offset %d in %s", p.Offset, what) }
	inModule := filepath.Base(p.Module) + "+" + model.Address(p.Offset).String()
	variable := p.Symbol + " (" + plural(p.Size, "byte") + ")"
	if p.Function != "" {
		variable += " of " + p.Function
	}
	switch location := p.Location; {
	case location == model.HeapMemory && p.Untracked != "":
		return "heap, " + string(p.Untracked)
	case location == model.HeapMemory:
		return "heap, " + within("a live block of "+plural(p.Size, "byte"))
	case location == model.FreedMemory:
		return "freed or allocator memory"
	case location == model.StackMemory:
		return "stack of " + thread
	case location == model.TLSMemory && p.Symbol != "":
		return "TLS of " + thread + ", " + within(variable)
	case location == model.TLSMemory:
		return "TLS of " + thread
	case location == model.CodeMemory && p.Symbol != "":
		return "code, " + within(p.Symbol)
	case location == model.StaticMemory && p.Symbol != "":
		return "static data, " + within(variable)
	case location == model.StaticMemory:
		return "static data with no symbol, at " + inModule
	case location == model.CodeMemory && p.Module != "":
		return "code with no symbol, at " + inModule
	case location == model.CodeMemory:
		return "code, " + within(cmp.Or(p.Mapping, "generated code"))
	case location == model.MappedMemory:
		return "mapping, " + within(size(p.Size)+" of "+cmp.Or(p.Mapping, "anonymous memory"))
	}
	return "unknown, as nothing is mapped there"
}

func placeType(p *model.Place) string {
	hasOne := p.Location == model.HeapMemory && p.Untracked == "" || p.Symbol != "" && p.Location != model.CodeMemory
	switch {
	case p.Index != nil:
		return fmt.Sprintf("%s, index %d in an array of %d", p.Type, *p.Index, p.Count)
	case p.Type == "" && hasOne:
		return "unknown"
	}
	return p.Type
}

func placeMember(p *model.Place) string {
	text := p.Member
	switch {
	case p.Padding:
		return strings.TrimSuffix("none, but padding in "+p.Member, " in ")
	case p.Member == "":
		return ""
	case p.Ambiguous:
		text += " (ambiguous: these overlap)"
	case p.MemberType != "":
		text += " (" + p.MemberType + ")"
	}
	if p.MemberOffset > 0 {
		text += ", " + plural(p.MemberOffset, "byte") + " in"
	}
	return text
}

func placeNote(p *model.Place) string {
	switch {
	case p.Untracked == model.NotSampled:
		return "a sampled run knows only some blocks; run with --sample 1 to know them all"
	case p.Untracked == model.NotTracked:
		return "the process has blocks whose allocation memtrack did not see, and this may be in one"
	case p.Location == model.FreedMemory:
		return "no live block holds it: it was freed, never handed out, or lies between blocks"
	}
	return ""
}
