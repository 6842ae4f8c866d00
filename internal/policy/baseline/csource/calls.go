package csource

import (
	"maps"
	"slices"
	"strings"

	"memtrack/internal/base/ctoken"
)

// pass handles a call whose bracket is token open, and whose argument at token i holds the block. It reports whether
// the call's result may hold the block too.
func (t *tracker) pass(tokens []string, open, i int) bool {
	name := at(tokens, open-1)
	if open > 1 && declaredName(tokens) == open-1 { // The block goes to the constructor of a variable.
		t.hold(name)
		t.lodge(tokens)
		return false
	}
	if !ctoken.IsName(name) || wordList(" . -> :: ").has(at(tokens, open-2)) || !t.file.HasFunction(name) {
		if !t.arrival.Loosely && t.mayKeep(tokens, open, i) {
			t.route |= Anywhere
		}
		t.lodge(tokens)
		return true
	}
	route := t.file.routeOf(argument{name, positionOf(tokens, open, i), t.route & Inside, t.isMember})
	t.route |= route & (Anywhere | Inside)
	if route&ByStore != 0 {
		t.lodge(tokens)
	}
	return route&ByResult != 0
}

// lodge is spread for a call that may put the block into a container.
func (t *tracker) lodge(tokens []string) {
	before := maps.Clone(t.holders)
	t.spread(tokens)
	for name := range t.holders {
		isResult := at(tokens, slices.Index(tokens, name)+1) == "="
		t.containers[name] = t.containers[name] || !before[name] && !isResult
	}
}

// positionOf returns which argument token i is in, of the call whose bracket is token open.
func positionOf(tokens []string, open, i int) int { return len(splitList(tokens[open+1:i+1])) - 1 }

// An argument is a way to give a block to one of the file's functions.
type argument struct {
	function string
	position int
	// inside is Inside if the argument is an object that holds the block, and else 0.
	inside   Route
	isMember bool
}

// routeOf returns the routes by which an argument can leave the function that it is given to.
func (f *File) routeOf(given argument) Route {
	if route, known := f.arguments[given]; known {
		return route
	}
	// A recursive call does nothing that the function itself does not, but it may return the block.
	f.arguments[given] = ByResult
	var route Route
	for _, callee := range f.definitions(given.function) {
		parameters := callee.parameters()
		if given.position >= len(parameters) || declaredName(parameters[given.position]) < 0 {
			route |= AnyRoute
			continue
		}
		name := parameters[given.position][declaredName(parameters[given.position])]
		body := &Statement{file: f, function: callee, isMember: given.isMember}
		t := newTracker(body, Arrival{Route: given.inside, Held: true})
		t.private = maps.Clone(t.private)
		t.private[name], t.holders[name] = &variable{}, true
		t.followHolders()
		route |= t.route
	}
	f.arguments[given] = route
	return route
}

// isCast reports whether tokens end in one of C++'s casts, such as static_cast<char *>.
func isCast(tokens []string) bool {
	open := len(tokens) - 1
	for open > 0 && tokens[open] != "<" {
		open--
	}
	return at(tokens, len(tokens)-1) == ">" && strings.HasSuffix(at(tokens, open-1), "_cast")
}

// spread handles a call that receives the block. The callee may store the block through any of its other arguments.
func (t *tracker) spread(tokens []string) {
	if t.isMember {
		t.route |= ByStore
	}
	for i := max(0, declaredName(tokens)); i < len(tokens); i++ {
		name, after := tokens[i], at(tokens, i+1)
		isType := after == "*" && wordList(" ) > * ").has(at(tokens, i+2)) || at(tokens, i-2) == "sizeof" ||
			t.private[name] == nil && (after == "<" || after == ">")
		switch {
		case isMacro(name) && after == "(" && t.function.canReturnPointer():
			t.route |= ByResult // It may hide a return.
		case !ctoken.IsName(name) || isMacro(name) || constants.has(name) || scalars.has(name) || isType:
		case wordList(" . -> struct new ").has(at(tokens, i-1)) || wordList(" ( :: ").has(after):
		case at(tokens, i-1) == "(" && after == "->" && t.isConstParameter(name):
			t.route |= ByStore // The const does not protect what the members point to.
		case t.shared[name], t.private[name] == nil && (t.file.isOnlyRead(tokens, i) || t.file.HasFunction(name)):
		case t.private[name] != nil && t.function.isNumber(name) && after != "[":
		default:
			// By custom, the container is a call's first argument, or else one of its members is given.
			isContainer := at(tokens, i-1) == "(" || after == "->"
			if v := t.private[name]; v != nil && isContainer && (!t.holders[name] || t.containers[name]) {
				t.route |= v.borrowed
			}
			t.hold(name)
		}
	}
}

// isOnlyRead reports whether token i is an argument for a read-only parameter of a function that the file defines.
func (f *File) isOnlyRead(tokens []string, i int) bool {
	open, depth := i, depthAt(tokens, i)
	for open > 0 && depthAt(tokens, open) >= depth {
		open--
	}
	if depth < 1 || !isCall(tokens, open-1) {
		return false
	}
	position := positionOf(tokens, open, i)
	callees := f.definitions(tokens[open-1])
	return callees != nil && !slices.ContainsFunc(callees, func(callee function) bool {
		parameters := callee.parameters()
		return position >= len(parameters) || !isReadOnly(parameters[position])
	})
}
