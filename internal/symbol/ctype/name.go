package ctype

import (
	"fmt"
	"strings"
)

// Bound writes the length of an array in its brackets, which are empty for 0.
func Bound(count uint64) string {
	if count == 0 {
		return "[]"
	}
	return fmt.Sprintf("[%d]", count)
}

// CutScope cuts a C++ name at its last "::" outside any brackets. The scope is empty if there is none.
func CutScope(qualified string) (scope, name string) {
	depth := 0
	for i := len(qualified) - 1; i > 0; i-- {
		switch qualified[i] {
		case '>', ')', '}':
			depth++
		case '<', '(', '{':
			depth--
		case ':':
			if depth == 0 && qualified[i-1] == ':' {
				return qualified[:i-1], qualified[i+1:]
			}
		}
	}
	return "", qualified
}

// SplitName cuts a type's name where a declaration would put the variable: "void (*" and ")(int)".
func SplitName(name string) (left, right string) {
	templates := 0
	for i := 0; i < len(name); i++ {
		switch c := name[i]; {
		case c == '<' || c == '{':
			templates++
		case c == '>' || c == '}':
			templates--
		case templates > 0:
		case strings.HasPrefix(name[i:], "(anonymous"):
			i += max(strings.IndexByte(name[i:], ')'), 0)
		case strings.HasPrefix(name[i:], "(*"), strings.HasPrefix(name[i:], "(&"):
		case c == '[' || c == '(' || c == ')':
			return name[:i], name[i:]
		}
	}
	return name, ""
}
