package funcname

import "strings"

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
