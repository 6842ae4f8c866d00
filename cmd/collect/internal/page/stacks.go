package page

import (
	"path/filepath"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

// A stackTable collects the stacks of all parts of a page.
type stackTable struct {
	tree    *tree
	options view.Options
	blamer  model.CallBlamer
	// quoted holds the indexes of the frames whose source line the page shows.
	quoted map[int32]bool
	// namesakes has the names of the functions that are told apart by their files. If it is nil, encode finds them.
	namesakes map[string]bool
}

func newStackTable(o view.Options) *stackTable {
	return &stackTable{tree: newTree(), options: o, quoted: make(map[int32]bool)}
}

// show adds a stack that the page shows with the source line of its marked frame.
func (t *stackTable) show(frames []model.Frame, cut bool) *stack {
	culprit := view.MarkedAllocation(&model.Leak{Stack: frames})
	return t.showRows(frames, cut, culprit, view.Rows(frames, cut, t.options.Full))
}

// showRows is show for a stack that is laid out already.
func (t *stackTable) showRows(frames []model.Frame, cut bool, culprit model.Frame, rows []view.Row) *stack {
	s := &stack{Call: t.tree.add(frames, cut), Rows: []stackRow{}}
	s.Culprit = t.tree.Calls[s.Call].Frame
	if len(frames) > 0 {
		s.Culprit = t.tree.frame(culprit)
	}
	t.quoted[s.Culprit] = true
	for _, row := range rows {
		if row.Note == "" {
			s.Rows = append(s.Rows, stackRow{Frame: t.tree.frame(row.Frame)})
		} else {
			s.Rows = append(s.Rows, stackRow{Note: printable(row.Note)})
			s.Folded = s.Folded || row.Folded > 0
		}
	}
	return s
}

// encode must be called last, when every part of the page has added its stacks.
func (t *stackTable) encode() stacks {
	const maxSourceLength = 200
	s := stacks{Functions: []function{}, Frames: []frame{}}
	s.CallFrame, s.CallerDistance = make([]int32, len(t.tree.Calls)), make([]int32, len(t.tree.Calls))
	for i, call := range t.tree.Calls {
		s.CallFrame[i] = call.Frame
		if call.Caller >= 0 {
			s.CallerDistance[i] = int32(i) - call.Caller
		}
	}
	repo := view.FindRepository(t.options.SourceRoot)
	functions := make(map[function]int)
	brief := t.survey()
	for i, f := range t.tree.Frames {
		fn := functionOf(f)
		if t.namesakes[f.Function] && f.HasLine() && !f.IsHook() {
			fn.File = printable(brief(f.File))
		}
		encoded := frame{Function: lists.Intern(functions, &s.Functions, fn), Inlined: f.Inlined}
		if f.Function != "" && f.Address != 0 || f.Line > 0 {
			encoded.Place = printable(words.Place(f, repo.Display))
			if short := printable(words.Place(f, brief)); len(short) < len(encoded.Place) {
				encoded.Brief = short
			}
		}
		if t.quoted[int32(i)] {
			source, stale := repo.SourceLine(f)
			encoded.Source, encoded.Stale = printable(words.Shorten(source, maxSourceLength)), stale
		}
		s.Frames = append(s.Frames, encoded)
	}
	return s
}

// survey finds the functions that share a name, and returns a function that names a source file briefly.
func (t *stackTable) survey() (brief func(file string) string) {
	files, byName := make(fileSet), make(homes)
	for _, f := range t.tree.Frames {
		if f.HasLine() {
			files[filepath.Clean(f.File)] = true
			byName.add(f.Function, filepath.Clean(f.File))
		}
	}
	if t.namesakes == nil {
		t.namesakes = make(map[string]bool)
		for name, files := range byName {
			t.namesakes[name] = len(files) > 1
		}
	}
	names := briefNames(files)
	return func(file string) string { return names[filepath.Clean(file)] }
}

func functionOf(f model.Frame) function {
	if f.Module == remark {
		return function{Name: f.Function, Role: "note"}
	}
	fn := function{Name: printable(words.Label(f)), Role: "library"}
	if full := printable(f.Function); full != fn.Name {
		fn.Full = full
	}
	switch {
	case f.IsHook():
		return function{Name: fn.Name, Role: "allocator"}
	case f.Own:
		fn.Role = "own"
	}
	if f.Module != "" {
		fn.Module = printable(filepath.Base(f.Module))
	}
	return fn
}
