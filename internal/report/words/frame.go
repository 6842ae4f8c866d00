// Package words names frames, commands and chains of pointers for every format, and escapes what is printed.
//
// A name, a path or an argument in a run may hold any bytes. Unless a function says that its result is printable, pass
// the result through [Printable] before it is written.
package words

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	"memtrack/internal/base/funcname"
	"memtrack/internal/model"
)

// UnknownFunction stands for a function that has no name.
const UnknownFunction = "???"

// Place gives a frame's source line, with the file spelt by path, or else its offset in its module.
// It is empty for memtrack's hooks, whose source is of no use to the reader.
func Place(frame model.Frame, path func(string) string) string {
	switch {
	case frame.IsHook():
		return ""
	case frame.HasLine():
		return path(frame.File) + ":" + strconv.Itoa(frame.Line)
	case frame.Module == "":
		return frame.Address.String()
	}
	return filepath.Base(frame.Module) + "+" + frame.Address.String()
}

// Label names a frame briefly: by its function, or else by its offset in its module.
func Label(frame model.Frame) string {
	const maxLength = 80
	if frame.Function == "" {
		return Place(model.Frame{Module: frame.Module, Address: frame.Address}, nil)
	}
	return Shorten(funcname.Brief(frame.Function), maxLength)
}

// OriginName names a site by its frames in one printable line, such as "entry_new (table.c:41)".
func OriginName(frames []model.Frame, space string) string {
	names := make([]string, len(frames))
	for i, frame := range frames {
		names[i] = Label(frame)
		switch {
		case frame.IsHook() || frame.Function == "":
		case frame.HasLine():
			names[i] += " (" + Place(frame, filepath.Base) + ")"
		case strings.Contains(frame.Module, ".so"):
			names[i] += " (" + frame.Library() + ")"
		}
	}
	name := cmp.Or(strings.Join(names, " < "), "no stack")
	if space != "" {
		name += " in pool " + space
	}
	return Printable(name)
}
