package csource

import (
	"slices"
	"strings"

	"memtrack/internal/base/ctoken"
	"memtrack/internal/base/lazy"
	"memtrack/internal/base/lists"
)

const (
	// scalars are the types that cannot hold a pointer.
	scalars wordList = " void bool _Bool char short int unsigned signed float double size_t ssize_t off_t " +
		"gboolean gint guint gsize int8_t int16_t int32_t uint8_t uint16_t uint32_t "
	// keywords can come before a name without declaring a local. A static local counts as a global: it outlives the call.
	keywords wordList = " return else do goto case throw delete new static extern typedef using co_return sizeof "
	// constants are words that look like names but are not variables.
	constants wordList = " nullptr true false const struct long stdin stdout stderr " +
		"if else while for do return new delete sizeof "
)

// A variable is a parameter or a local whose contents the caller cannot see.
type variable struct {
	isArray bool
	// isFresh is set if the function assigns it a block that the function allocated itself.
	isFresh bool
	// borrowed is set if the variable may point into memory that a parameter or a global leads to. It is the route of a
	// block that is stored there.
	borrowed Route
}

// privateNames returns the variables through which nothing can reach the caller, unless they are returned.
func (fn function) privateNames() map[string]*variable {
	private := make(map[string]*variable)
	for _, parameter := range fn.parameters() {
		if isReadOnly(parameter) {
			private[parameter[declaredName(parameter)]] = &variable{}
		}
	}
	for _, c := range fn.body {
		tokens := c.tokens
		if tokens[0] == "for" && len(tokens) > 2 {
			tokens = tokens[2:]
		}
		for i, declarator := range splitList(tokens) {
			if i > 0 {
				declarator = append([]string{"int"}, declarator...)
			}
			name := declaredName(declarator)
			if name < 0 {
				break
			}
			if !slices.Contains(declarator[:name], "&") { // A reference may stand for anything.
				private[declarator[name]] = &variable{isArray: at(declarator, name+1) == "["}
			}
		}
	}
	for _, c := range fn.body {
		for i, token := range c.tokens {
			v := private[token]
			if v != nil && at(c.tokens, i+1) == "=" && slices.ContainsFunc(c.tokens[i+2:], Allocates) {
				v.isFresh = true
			}
		}
	}
	return private
}

// noteBorrowed sets borrowed in the private variables of the tracker's function.
func (t *tracker) noteBorrowed() {
	for changed := true; changed; {
		changed = false
		for _, c := range t.function.body {
			for i, token := range c.tokens {
				v := t.private[token]
				isMacroOutput := v != nil && c.end() == "{" && isCall(c.tokens, 0) && !constants.has(c.tokens[0])
				if v == nil || v.isFresh || at(c.tokens, i+1) != "=" && !isMacroOutput || at(c.tokens, i-1) == "->" {
					continue
				}
				before := v.borrowed
				if isMacroOutput { // A loop such as list_for_each(item, list) assigns to its arguments.
					v.borrowed |= t.borrowedBy(c.tokens)
				} else {
					v.borrowed |= t.borrowedBy(c.tokens[i+2:])
				}
				changed = changed || v.borrowed != before
			}
		}
	}
}

// borrowedBy returns the route of a block that is stored through the value of an expression. A global counts only
// outside a call, since most that are arguments are constants.
func (t *tracker) borrowedBy(tokens []string) (route Route) {
	for i, name := range tokens {
		switch {
		case !ctoken.IsName(name) || isCall(tokens, i) || wordList(" . -> ").has(at(tokens, i-1)):
		case t.private[name] != nil:
			route |= t.private[name].borrowed
		case t.function.typeOf(name) != "":
			route |= ByStore
		case t.file.hasGlobal(name) && depthAt(tokens, i) == 0:
			route |= Anywhere
		}
	}
	return route
}

// isReadOnly reports whether a function cannot store anything for its caller through a parameter.
func isReadOnly(parameter []string) bool {
	pointers := countOf(parameter, "*") + countOf(parameter, "&") + countOf(parameter, "[")
	name := declaredName(parameter)
	return name >= 0 && (pointers == 1 && parameter[0] == "const" || pointers == 0 && isScalar(parameter[:name]))
}

// declaredType returns the tokens before the name of a parameter or a local, or nil if the function declares no such
// name. A static local does not count: it is a global that only this function can name.
func (fn function) declaredType(name string) []string { return fn.types[name] }

// readTypes returns the declared type of each parameter and local. Of several with one name, it takes the first.
func (fn function) readTypes() map[string][]string {
	types, declarations := make(map[string][]string), fn.parameters()
	for _, c := range fn.body {
		declarations = append(declarations, c.tokens)
	}
	for _, tokens := range slices.Backward(declarations) {
		if i := declaredName(tokens); i >= 0 {
			types[tokens[i]] = tokens[:i]
		}
	}
	return types
}

// typeOf returns the last word of a variable's declared type, or "".
func (fn function) typeOf(name string) string {
	for _, token := range slices.Backward(fn.declaredType(name)) {
		if ctoken.IsName(token) && token != "const" {
			return token
		}
	}
	return ""
}

func (fn function) isNumber(name string) bool { return isScalar(fn.declaredType(name)) }

func (fn function) parameters() [][]string { return splitList(fn.header[fn.name+2:]) }

var word = lazy.Regexp(`\p{Lu}+\p{Ll}*|\p{Ll}+`)

// Words returns the words of a name in snake case or camel case, in lower case.
func Words(name string) []string { return lists.Map(word().FindAllString(name, -1), strings.ToLower) }

// isMacro goes by the custom of writing a macro's name in capitals.
func isMacro(name string) bool { return ctoken.IsName(name) && name == strings.ToUpper(name) }

// Allocates reports whether a name is that of a function which returns a new block and stores it nowhere else.
func Allocates(name string) bool {
	return name == "new" || strings.HasSuffix(name, "alloc") || strings.HasSuffix(name, "dup") ||
		wordList(" reallocarray memalign g_new g_new0 g_malloc0 ").has(name)
}

// canReturnPointer is true of any type that is not plainly a number or void.
func (fn function) canReturnPointer() bool {
	result := fn.header[:fn.name]
	for at(result, len(result)-1) == "::" && len(result) >= 2 {
		result = result[:len(result)-2]
	}
	return !isScalar(result)
}

func isScalar(typeWords []string) bool { return scalars.has(at(typeWords, len(typeWords)-1)) }

// declaredName returns the index of the name that tokens declare, or -1 if they are no declaration.
func declaredName(tokens []string) int {
	words, name, angles := 0, -1, 0
scan:
	for i, token := range tokens {
		switch {
		case keywords.has(token):
			return -1
		case token == "<":
			angles++
		case token == ">":
			angles--
		case angles > 0 || token == "::" || i > 0 && (token == "*" || token == "&"):
		case !ctoken.IsName(token):
			break scan
		case at(tokens, i-1) != "::":
			words++
			name = i
		}
	}
	if words < 2 {
		return -1
	}
	return name
}

// splitList splits tokens at the commas outside brackets. It stops at the first unmatched closing bracket.
func splitList(tokens []string) [][]string {
	var items [][]string
	depth, start := 0, 0
	for i, token := range tokens {
		switch token {
		case "(", "[":
			depth++
		case ")", "]":
			depth--
			if depth < 0 {
				return append(items, tokens[start:i])
			}
		case ",":
			if depth == 0 {
				items, start = append(items, tokens[start:i]), i+1
			}
		}
	}
	return append(items, tokens[start:])
}

func countOf(tokens []string, wanted string) int {
	count := 0
	for _, token := range tokens {
		if token == wanted {
			count++
		}
	}
	return count
}
