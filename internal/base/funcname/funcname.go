// Package funcname shortens demangled function names. Fingerprints are made of the names that Stable returns, so its
// result for a given name must never change.
package funcname

import (
	"slices"
	"strconv"
	"strings"
)

// StaticInitializer stands for the functions that compilers make to construct globals.
const StaticInitializer = "static-initializer"

// Stable returns the part of a name that every compiler, at every optimisation level, agrees on. It drops the return
// type, template arguments, parameters, ABI tags and clone suffixes. It keeps namespaces and classes only for a
// function with external linkage: debug information has no mangled name for the others, so an inlined copy may be known
// by its last word alone.
func Stable(function, linkageName string) string {
	for _, prefix := range []string{"_GLOBAL__sub_I_", "_GLOBAL__I_", "global constructors keyed to ",
		"__static_initialization_and_destruction_", "__cxx_global_var_init"} {
		if strings.HasPrefix(function, prefix) {
			return StaticInitializer
		}
	}
	parts := components(function)
	if last := parts[len(parts)-1]; !isExternal(function, linkageName, last) {
		return last
	}
	return strings.Join(parts, "::")
}

// Plain returns the function's name without any scope, as its definition spells it.
func Plain(function string) string {
	parts := components(function)
	return parts[len(parts)-1]
}

// WithoutClone drops the suffixes that mark a compiler's copy of a function, as in parse.constprop.0. It matches the
// known suffixes and not just any dot, because a dot is also part of every Go function's name.
func WithoutClone(symbol string) string {
	words := strings.Split(symbol, ".")
	for i, word := range words[1:] {
		switch strings.TrimRight(word, "*") {
		case "constprop", "isra", "part", "cold", "clone", "lto_priv", "localalias", "llvm", "__uniq", "__part",
			"specialized", "argprom", "_omp_fn", "omp_outlined":
			return strings.Join(words[:i+1], ".")
		}
		if word != "" && strings.Trim(word, "0123456789") == "" {
			return strings.Join(words[:i+1], ".")
		}
	}
	return symbol
}

func isExternal(function, linkageName, last string) bool {
	static := "L" + strconv.Itoa(len(last)) + last
	mangled := strings.HasPrefix(linkageName, "_Z") || strings.HasPrefix(linkageName, "_R")
	if !mangled || strings.HasPrefix(linkageName, "_ZZ") || strings.Contains(linkageName, static) {
		return false
	}
	localMarks := []string{"(anonymous namespace)", "{lambda", "{unnamed type", "$_"}
	return !slices.ContainsFunc(localMarks, func(mark string) bool { return strings.Contains(function, mark) })
}

// components splits a demangled name at each ::, and drops everything in brackets. It returns at least one.
func components(function string) []string {
	function, _, _ = strings.Cut(function, " [clone ")
	var parts []string
	var word []byte
	for rest := function; rest != ""; {
		if name, ok := operatorName(rest); ok && len(word) == 0 {
			return append(parts, name)
		}
		switch c := rest[0]; {
		case strings.IndexByte("(<[{", c) >= 0:
			rest = afterGroup(rest)
			if c == '(' {
				rest = afterQualifiers(rest)
			}
		case strings.HasPrefix(rest, "::"):
			parts, word, rest = appendWord(parts, word), nil, rest[2:]
		case c == ' ': // What came before was the return type.
			parts, word, rest = nil, nil, rest[1:]
		default:
			word, rest = append(word, c), rest[1:]
		}
	}
	parts = appendWord(parts, word)
	if len(parts) == 0 {
		return []string{function}
	}
	return parts
}

func appendWord(parts []string, word []byte) []string {
	name := WithoutClone(string(word))
	isRustHash := len(parts) > 0 && len(name) == 17 && name[0] == 'h' &&
		strings.Trim(name[1:], "0123456789abcdef") == ""
	if name == "" || isRustHash {
		return parts
	}
	return append(parts, name)
}

// operatorName reads an operator's name, whose brackets do not nest, and which is always the last component.
func operatorName(text string) (string, bool) {
	const keyword = "operator"
	rest, ok := strings.CutPrefix(text, keyword)
	if !ok {
		return "", false
	}
	for _, name := range []string{"()", "[]", " new[]", " new", " delete[]", " delete", "<=>", "<<=", "<<", "<=", "<"} {
		if strings.HasPrefix(rest, name) {
			return keyword + name, true
		}
	}
	symbol := rest[:len(rest)-len(strings.TrimLeft(rest, `+-*/%^&|~!=>,"`))]
	// Compilers spell a conversion's type in different ways, so it is left out.
	return keyword + symbol, symbol != "" || strings.HasPrefix(rest, " ")
}

// afterGroup skips the bracketed group that text starts with.
func afterGroup(text string) string {
	const openers, closers = "(<[{", ")>]}"
	var open []byte
	for i := range len(text) {
		c := text[i]
		// Between parentheses, < and > may be comparisons or part of an arrow.
		kind := strings.IndexByte(openers, c)
		if kind >= 0 && (c != '<' || len(open) == 0 || open[len(open)-1] == '>') {
			open = append(open, closers[kind])
		} else if c == open[len(open)-1] {
			open = open[:len(open)-1]
			if len(open) == 0 {
				return text[i+1:]
			}
		}
	}
	return ""
}

func afterQualifiers(text string) string {
	for _, qualifier := range []string{" const", " volatile", " restrict", " &&", " &"} {
		if rest, ok := strings.CutPrefix(text, qualifier); ok && (rest == "" || rest[0] == ' ' || rest[0] == ':') {
			text = rest
		}
	}
	return text
}

// Brief shortens a name for display. It drops the template arguments, parameters and return type, so that "void
// std::vector<int>::grow<int&>(int&) const" becomes "std::vector::grow". Unlike [Stable], it keeps what tells two
// functions apart for a reader, such as "{lambda#1}" and the type of a conversion operator, and it returns a name that
// it cannot parse unchanged.
func Brief(function string) string {
	const anonymous, operator = "(anonymous namespace)::", "operator"
	var name []byte
	depth := 0
	for rest := strings.ReplaceAll(function, anonymous, ""); rest != ""; rest = rest[1:] {
		startsWord := len(name) == 0 || name[len(name)-1] == ':' || name[len(name)-1] == ' '
		after, ok := strings.CutPrefix(rest, operator)
		if ok && depth == 0 && startsWord && after != "" && !isWordByte(after[0]) {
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
				rest = rest[:1] + afterQualifiers(rest[1:])
			}
		case depth == 0:
			name = append(name, c)
		}
	}
	brief := lastWord(strings.TrimSpace(string(name)))
	if depth == 0 && brief != "" && strings.ContainsAny(function, "(<") {
		return brief
	}
	return function
}

func lastWord(s string) string { return s[strings.LastIndexByte(s, ' ')+1:] }

func isWordByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
