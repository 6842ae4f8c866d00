package csource

import (
	"slices"
	"strings"
)

// A Route is a set of ways in which a block can get from a function to its caller.
type Route int

// The routes.
const (
	Kept     Route = 0 // The caller never sees the block.
	ByResult Route = 1 // The block is returned.
	ByStore  Route = 2 // It is stored through a parameter, or in a member or a global.
	AnyRoute       = ByResult | ByStore
	// FromLibrary is the route out of a function whose source is not available. It is guessed from the function's name.
	FromLibrary Route = 4
)

const (
	// readers use a block, and neither keep nor return it.
	readers wordList = " if while switch sizeof assert free strlen strnlen strcmp strncmp strcasecmp strncasecmp " +
		"memcmp strspn strcspn atoi atol atof printf fprintf sprintf snprintf vsnprintf sscanf puts fputs " +
		"fread fwrite read write "
	// passers may return a block, and do not keep it.
	passers wordList = " return memset memcpy memmove memchr strcpy strncpy strcat strncat " +
		"strchr strrchr strstr strtok fgets realloc "
)

// Follow returns the routes by which a block can leave the function, given the routes by which it arrives from a call
// in this statement.
func (s *Statement) Follow(arrival Route) Route {
	if _, known := s.routes[arrival]; !known {
		s.routes[arrival] = s.follow(arrival)
	}
	return s.routes[arrival]
}

func (s *Statement) follow(arrival Route) Route {
	origin := s.function.body[s.from:s.to]
	// A clause that ends in a closing brace is part of an initialiser, whose target is in another clause.
	isInitialiser := func(c clause) bool { return c.end() == "}" && len(c.tokens) > 1 }
	if s.function.header == nil || slices.ContainsFunc(origin, isInitialiser) {
		return AnyRoute
	}
	t := tracker{Statement: s, private: s.function.privateNames(), holders: make(map[string]bool)}
	for _, c := range origin {
		t.start(c.tokens, arrival)
	}
	// Order is ignored, since a loop can run a later statement first.
	for known := 0; known != len(t.holders); {
		known = len(t.holders)
		for _, c := range s.function.body {
			for i := range c.tokens {
				t.use(c, i)
			}
		}
	}
	return t.route
}

// A tracker follows one block through a function.
type tracker struct {
	*Statement
	private map[string]*variable
	// holders are the private variables that may point to the block.
	holders map[string]bool
	route   Route
}

func (t *tracker) start(tokens []string, arrival Route) {
	if arrival == FromLibrary {
		arrival = AnyRoute
		if slices.ContainsFunc(tokens, allocates) {
			arrival = ByResult
		}
	}
	if arrival&ByStore != 0 {
		t.spread(tokens)
	}
	// The block may be the result of any call here.
	for i, token := range tokens {
		isCall := token == "new" || isName(token) && at(tokens, i+1) == "(" && !readers.has(token)
		if arrival&ByResult != 0 && isCall {
			t.flow(tokens, i)
		}
	}
	if name := declaredName(tokens); name >= 0 {
		t.hold(tokens[name])
	}
}

// use follows the block onward from token i, if that token is a holder and the clause does more than read or test it.
func (t *tracker) use(c clause, i int) {
	before, after := at(c.tokens, i-1), at(c.tokens, i+1)
	reads := before != "&" && wordList(" [ -> = == != && || ").has(after)
	switch {
	case !t.holders[c.tokens[i]] || reads || wordList(" * ! . -> == != sizeof ").has(before):
	case c.end() == "}":
		t.route = AnyRoute
	default:
		t.flow(c.tokens, i)
	}
}

// flow walks leftwards and outwards from a value, through the calls around it to the variable that receives it.
func (t *tracker) flow(tokens []string, from int) {
	depth := 0
	for i := from - 1; i >= 0; i-- {
		switch token, before := tokens[i], at(tokens, i-1); {
		case token == ")":
			depth++
		case token == "(" && depth > 0:
			depth--
		case depth > 0:
		case token == "(" && readers.has(before):
			return
		case token == "(" && !passers.has(before) && (isName(before) || wordList(" ) ] > ").has(before)):
			t.spread(tokens)
		case token == "=":
			t.assign(tokens[:i])
		case token == "throw" || token == "co_return" || token == "co_yield",
			token == "return" && t.function.canReturnPointer():
			t.route |= ByResult
		}
	}
}

// spread handles a call that receives the block. The callee may store the block through any of its other arguments.
func (t *tracker) spread(tokens []string) {
	if t.isMember {
		t.route |= ByStore
	}
	for i := max(0, declaredName(tokens)); i < len(tokens); i++ {
		name := tokens[i]
		isMacro := name == strings.ToUpper(name)
		switch {
		case isMacro && isName(name) && at(tokens, i+1) == "(" && t.function.canReturnPointer():
			t.route |= ByResult // It may hide a return.
		case !isName(name) || isMacro || constants.has(name) || scalars.has(name):
		case wordList(" . -> struct new ").has(at(tokens, i-1)) || wordList(" ( :: ").has(at(tokens, i+1)):
		default:
			t.hold(name)
		}
	}
}

func (t *tracker) hold(name string) {
	if t.private[name] == nil {
		t.route |= ByStore
	} else {
		t.holders[name] = true
	}
}

// assign handles an assignment of the block. tokens is the left side, and ends in a variable, a field or an element.
func (t *tracker) assign(tokens []string) {
	if name := declaredName(tokens); name >= 0 {
		t.hold(tokens[len(tokens)-1])
		return
	}
	root, arrow, indexed := len(tokens)-1, false, false
	for ; root >= 0; root-- {
		if tokens[root] == "]" {
			indexed = true
			for root > 0 && tokens[root] != "[" {
				root--
			}
		} else if before := at(tokens, root-1); before == "." || before == "->" {
			arrow = arrow || before == "->"
			root--
		} else {
			break
		}
	}
	name := at(tokens, root)
	indirect := arrow || indexed || at(tokens, root-1) == "*"
	switch v := t.private[name]; {
	case v == nil || indirect && !v.isFresh && (arrow || !v.isArray):
		t.route |= ByStore
	case arrow:
		// The block is in a field of a new object, whose destructor should free it. If the caller drops the object, that is a
		// separate leak from another statement.
	default:
		t.holders[name] = true
	}
}
