package report

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"memtrack/internal/model"
)

const unknownFunction = "???"

func hasLine(frame model.Frame) bool { return frame.File != "" && frame.Line > 0 }

func isOwn(frame model.Frame) bool { return frame.Own }

// culprit returns the index of the frame to point the user at: their innermost that has a line, else their
// innermost, else the allocation function's caller. It is -1 for an empty stack.
func culprit(stack []model.Frame) int {
	if at := slices.IndexFunc(stack, func(f model.Frame) bool { return f.Own && hasLine(f) }); at >= 0 {
		return at
	}
	if at := slices.IndexFunc(stack, isOwn); at >= 0 {
		return at
	}
	return min(1, len(stack)-1)
}

// isHook reports whether frame is an allocation function of ours, whose file and line are of no use to anyone.
func isHook(frame model.Frame) bool {
	return strings.HasPrefix(filepath.Base(frame.Module), "libmemtrack")
}

// place says where frame is: its source line, or failing that its offset in its module.
func place(frame model.Frame, path func(string) string) string {
	switch {
	case isHook(frame):
		return ""
	case hasLine(frame):
		return path(frame.File) + ":" + strconv.Itoa(frame.Line)
	case frame.Module == "":
		return frame.Address.String()
	}
	return filepath.Base(frame.Module) + "+" + frame.Address.String()
}

// label names frame in a few words: by its function, or failing that by its offset in its module.
func label(frame model.Frame) string {
	const longest = 80
	if frame.Function == "" {
		return place(model.Frame{Module: frame.Module, Address: frame.Address}, nil)
	}
	return shorten(briefName(frame.Function), longest)
}

// libraryName gives "libc" for /usr/lib/libc.so.6.
func libraryName(module string) string {
	name, _, _ := strings.Cut(filepath.Base(module), ".so")
	return name
}

// briefName drops a demangled name's template arguments, parameters and return type:
// "void std::vector<int>::grow<int&>(int&) const" becomes "std::vector::grow".
func briefName(function string) string {
	const anonymous, operator = "(anonymous namespace)::", "operator"
	var name []byte
	depth := 0
	for rest := strings.ReplaceAll(function, anonymous, ""); rest != ""; rest = rest[1:] {
		startsWord := len(name) == 0 || name[len(name)-1] == ':' || name[len(name)-1] == ' '
		if after, ok := strings.CutPrefix(rest, operator); ok && depth == 0 && startsWord && after != "" && !isWordByte(after[0]) {
			// An operator's own brackets do not nest. Its name runs up to its parameters.
			end := strings.IndexByte(after[1:], '(') + 1
			if end == 0 {
				end = len(after)
			}
			return lastWord(string(name)) + operator + after[:end]
		}
		switch c := rest[0]; {
		case c == '<' || c == '(' || c == '[':
			depth++
		case c == '>' || c == ')' || c == ']':
			depth--
			if depth == 0 && c == ')' {
				rest = rest[:1] + trimQualifiers(rest[1:])
			}
		case depth == 0:
			name = append(name, c)
		}
	}
	if brief := lastWord(strings.TrimSpace(string(name))); depth == 0 && brief != "" && strings.ContainsAny(function, "(<") {
		return brief
	}
	return function
}

func trimQualifiers(s string) string {
	for _, qualifier := range []string{" const", " volatile", " &&", " &"} {
		s = strings.TrimPrefix(s, qualifier)
	}
	return s
}

func lastWord(s string) string { return s[strings.LastIndexByte(s, ' ')+1:] }

func isWordByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
