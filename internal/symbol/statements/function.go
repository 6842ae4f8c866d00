// Package statements reads the control flow of a C or C++ function from its source.
//
// An optimiser gives a return statement no instruction of its own, or merges it with others, so the line table often
// cannot say which one was taken. The source can, given the last statement that is known to have run. Macros are not
// expanded, and both arms of a #if are read.
package statements

import (
	"slices"
	"sort"
	"strings"
)

// A Kind is a sort of statement.
type Kind uint8

// The kinds of statement.
const (
	Simple    Kind = iota // An expression or a declaration.
	Condition             // The head of an if, a loop or a switch.
	Jump                  // A goto, a break or a continue. A label is a Jump that has no lines.
	Return
	End // The function's closing brace.
)

// A Statement has no other statement inside it.
type Statement struct {
	Kind        Kind
	First, Last int
	// IsCall is set if the statement is only a name with arguments. That may be a macro, and hide a return.
	IsCall bool
	// Calls is set if it seems to call a function, and HasMacro if it seems to use a macro with arguments.
	Calls, HasMacro bool
	tokens          []token
	next            []int
}

// A Function is the statements of a function's body. The last of them is its End.
type Function struct{ statements []Statement }

// Function reads the function that is declared at a line of a file, and whose body reaches at least another line. It
// returns nil if the file cannot be read or has no such body.
func (f *Files) Function(path string, declared, reaches int) *Function {
	tokens := f.tokensOf(path)
	for i := sort.Search(len(tokens), func(i int) bool { return tokens[i].line >= declared }); i < len(tokens); i++ {
		if tokens[i].text != "{" {
			continue
		}
		end := closing(tokens, i)
		if end == len(tokens) {
			return nil
		}
		// A constructor's initialisers may have braces too.
		isInitialiser := end+1 < len(tokens) && (tokens[end+1].text == "{" || tokens[end+1].text == ",") &&
			i > 0 && tokens[i-1].isWord
		if tokens[end].line >= reaches && !isInitialiser {
			return parse(tokens[i : end+1])
		}
		i = end
	}
	return nil
}

// End returns the line of the closing brace.
func (f *Function) End() int { return f.statements[len(f.statements)-1].First }

// HasReturn reports whether the function has a return statement.
func (f *Function) HasReturn() bool {
	return slices.ContainsFunc(f.statements, func(s Statement) bool { return s.Kind == Return })
}

// OnlyExit returns the line of the function's one return statement, if that is also its last statement, or else 0.
func (f *Function) OnlyExit() int {
	first := slices.IndexFunc(f.statements, func(s Statement) bool { return s.Kind == Return })
	if first < 0 || first != len(f.statements)-2 {
		return 0
	}
	return f.statements[first].First
}

// On returns the statements that lie on a line, in whole or in part. The closing brace is not one.
func (f *Function) On(line int) (found []*Statement) {
	for i := range f.statements[:len(f.statements)-1] {
		if s := &f.statements[i]; s.First <= line && line <= s.Last && line > 0 {
			found = append(found, s)
		}
	}
	return found
}

// Gives reports whether a return statement may have a variable's value as its result, or as a part of it. It does not
// if it only looks inside the variable, tests it, or passes it to a function.
func (s *Statement) Gives(name string) bool {
	for i := 1; i+1 < len(s.tokens); i++ {
		before, t, after := s.tokens[i-1].text, s.tokens[i], s.tokens[i+1].text
		switch {
		case t.isWord && after == "(" && t.text != "move":
			i = closing(s.tokens, i+1)
		case t.text == name && strings.Contains(";):,}", after) && !strings.ContainsAny(before, "*!=.>"):
			return true
		}
	}
	return false
}

// HasManyTests reports whether a condition may take more than one branch to decide.
func (s *Statement) HasManyTests() bool {
	junctions := []string{"&&", "||", "&", "|", "?", "and", "or", "for"}
	isJunction := func(t token) bool { return slices.Contains(junctions, t.text) }
	return s.HasMacro || slices.ContainsFunc(s.tokens, isJunction)
}

// ReachesMemory reports whether a statement assigns through a pointer or to an element.
func (s *Statement) ReachesMemory() bool {
	assignment := slices.IndexFunc(s.tokens, func(t token) bool { return t.text == "=" })
	return assignment > 0 && (s.tokens[0].text == "*" || s.tokens[1].text == "[" || s.tokens[1].text == "->")
}

// Assigns reports whether a statement assigns to a variable itself, and not to what that points to.
func (s *Statement) Assigns(name string) bool {
	text := func(i int) string {
		if i < 0 || i >= len(s.tokens) {
			return " "
		}
		return s.tokens[i].text
	}
	for i := range s.tokens {
		// A star after the name of a type declares a pointer, and any other star follows one.
		stars := i - 1
		for text(stars) == "*" {
			stars--
		}
		isDeclared := stars < i-1 && text(stars) != "return" && !strings.ContainsAny(text(stars), " ()=,;{}&|!?:+-")
		isVariable := isDeclared || !slices.Contains([]string{"*", ".", "->"}, text(i-1))
		if text(i) == name && text(i+1) == "=" && isVariable {
			return true
		}
	}
	return false
}

// IsLike reports whether two statements have the same text.
func (s *Statement) IsLike(other *Statement) bool {
	return slices.EqualFunc(s.tokens, other.tokens, func(a, b token) bool { return a.text == b.text })
}

// Routes returns the ways from the statements on a line to a return or to the end, without the statement that they
// start from unless it is a return. It leaves out those with more than a few conditions.
func (f *Function) Routes(line int) (routes [][]*Statement) {
	const maxConditions, maxRoutes = 3, 256
	var walk func(route []*Statement, s *Statement, conditions int)
	walk = func(route []*Statement, s *Statement, conditions int) {
		if s.Kind == Return || s.Kind == End {
			routes = append(routes, slices.Clone(route))
		}
		for _, i := range s.next {
			next, passed := &f.statements[i], conditions
			if next.Kind == Condition {
				passed++
			}
			if passed <= maxConditions && (passed == 0 || len(routes) < maxRoutes) && !slices.Contains(route, next) {
				walk(append(route, next), next, passed)
			}
		}
	}
	for _, s := range f.On(line) {
		if s.Kind == Return {
			walk([]*Statement{s}, s, 0)
		} else {
			walk(nil, s, 0)
		}
	}
	return routes
}
