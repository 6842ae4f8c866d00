package csource

import (
	"slices"

	"memtrack/internal/base/ctoken"
)

// A Route is a set of ways in which a block can get out of a function.
type Route int

// The routes.
const (
	ByResult Route = 1 << iota // The block is returned.
	ByStore                    // It is stored through a parameter, or in a member.
	// BySink is a store in a variable of the file that nothing reads, so that no code can free the block.
	BySink
	// Anywhere is for a block that may be lost in any function of the program, as one in a global may.
	Anywhere
	// Inside goes with another route: what takes that route is an object, and one of its members points to the block.
	Inside
	// FromLibrary is the route out of a function whose source is not available. It is guessed from the function's name.
	FromLibrary

	Dropped  Route = 0 // The block is lost because of this function, whoever calls it.
	AnyRoute       = ByResult | ByStore
)

// An Arrival says how a block comes to a statement.
type Arrival struct {
	Route Route
	// Callee is the function that the block comes from.
	Callee string
	// Held is set for an indirect leak. What holds the block was not freed, so no destructor is to blame.
	Held bool
	// Loosely takes a block for dropped unless the caller can get at it, even if the function seems to free it. One in a
	// member of an object that the function allocates is dropped too, since that object's destructor should free it.
	Loosely bool
}

// A Fate is what a function does with a block.
type Fate struct {
	Route Route
	// Exits is set for a dropped block. It counts the places at which the function can let go of it without freeing it.
	Exits int
}

const (
	// readers use a block, and neither keep nor return it.
	readers wordList = " if while switch sizeof assert free strlen strnlen strcmp strncmp strcasecmp strncasecmp " +
		"memcmp strspn strcspn atoi atol atof printf fprintf sprintf snprintf vsnprintf sscanf puts fputs " +
		"fread fwrite read write "
	// passers may return a block, and do not keep it.
	passers wordList = " return memset memcpy memmove memchr strcpy strncpy strcat strncat " +
		"strchr strrchr strstr strtok fgets realloc "
)

// Follow returns what becomes of a block that arrives from a call in this statement.
func (s *Statement) Follow(arrival Arrival) Fate {
	if _, known := s.fates[arrival]; !known {
		s.fates[arrival] = s.follow(arrival)
	}
	return s.fates[arrival]
}

func (s *Statement) follow(arrival Arrival) Fate {
	origin := s.function.body[s.from:s.to]
	// A clause that ends in a closing brace is part of an initialiser, whose target is in another clause.
	isInitialiser := func(c clause) bool { return c.end() == "}" && len(c.tokens) > 1 }
	lasting := arrival.Route & (Anywhere | Inside)
	switch {
	case s.function.header == nil && !arrival.Held && lasting == 0 && s.file.forgetsInitialised(origin[0].tokens):
		return Fate{}
	case s.function.header == nil || slices.ContainsFunc(origin, isInitialiser):
		return Fate{Route: AnyRoute | lasting}
	}
	t := newTracker(s, arrival)
	// Of several clauses on one line, those that name the callee make the call.
	isNamed := slices.ContainsFunc(origin, t.namesCallee)
	for _, c := range origin {
		if !isNamed || t.namesCallee(c) {
			t.start(c.tokens, isNamed)
		}
	}
	if arrival.Route&ByStore != 0 && len(t.holders) == 0 && t.route&^Inside == 0 && arrival.Route&ByResult == 0 {
		t.route |= Anywhere // The statement passes nothing that the callee could have stored the block in.
	}
	if arrival.Route&(ByResult|FromLibrary) != 0 && !t.sawCall && len(t.holders) == 0 {
		t.route |= AnyRoute // An operator or a macro without arguments made the call.
	}
	t.followHolders()
	switch {
	case t.route&^Inside != 0:
		return Fate{Route: t.route}
	case t.forgotten, arrival.Loosely:
		return Fate{}
	case t.handedOver && !t.everFrees():
		return Fate{Route: Anywhere}
	}
	return t.countExits()
}

// A tracker follows one block through a function.
type tracker struct {
	*Statement
	arrival Arrival
	// private is shared by the trackers of one function.
	private map[string]*variable
	// holders are the private variables that may point to the block.
	holders map[string]bool
	// containers are the holders that were only passed to a call along with the block.
	containers map[string]bool
	// handedOver is set if the block goes to an unknown function, which may be its owner from then on.
	handedOver bool
	// tables are the holders whose elements may point to the block.
	tables map[string]bool
	// shared are the other variables that may point to it, whose routes are in route.
	shared map[string]bool
	route  Route
	// forgotten is set if the block was stored in a member that its object's destructor does not free.
	forgotten bool
	// sawCall is set once the statement has shown a call that could have returned the block.
	sawCall bool
}

func newTracker(s *Statement, arrival Arrival) *tracker {
	t := &tracker{
		Statement: s, arrival: arrival, private: s.function.private, route: arrival.Route & (Anywhere | Inside),
		holders: make(map[string]bool), containers: make(map[string]bool), shared: make(map[string]bool),
		tables: make(map[string]bool),
	}
	if t.private == nil {
		t.private = s.function.privateNames()
		t.noteBorrowed()
		s.function.private = t.private
	}
	return t
}

func (t *tracker) namesCallee(c clause) bool {
	return callOf(c.tokens, t.arrival.Callee) >= 0 ||
		t.arrival.Route == FromLibrary && slices.ContainsFunc(c.tokens, Allocates)
}

func (t *tracker) start(tokens []string, namesCallee bool) {
	route := t.arrival.Route
	if route == FromLibrary {
		route = AnyRoute
		if slices.ContainsFunc(tokens, Allocates) {
			route = ByResult
		}
	}
	if route&ByStore != 0 {
		t.spread(tokens)
	}
	// Unless the callee is named, the block may be the result of any call here.
	callsCallee := callOf(tokens, t.arrival.Callee) >= 0
	for i, token := range tokens {
		if callsCallee && token != t.arrival.Callee && token != "new" {
			continue
		}
		isIndirectCall := token == "(" && wordList(" ) ] > ").has(at(tokens, i-1))
		if route&ByResult == 0 || token != "new" && !isIndirectCall && (!isCall(tokens, i) || readers.has(token)) {
			continue
		}
		t.sawCall = true
		if token == "new" && !t.arrival.Loosely {
			t.joinOwner(tokens, i+slices.Index(tokens[i:], "("))
		}
		t.flow(tokens, i)
		if !namesCallee && t.mayHideStore(tokens, i) {
			t.route |= ByStore | Inside
			t.spread(tokens)
		}
	}
	if name := declaredName(tokens); name >= 0 {
		t.hold(tokens[name])
	}
}

// mayHideStore reports whether the call at token i may be a macro that allocates and puts the block somewhere.
// Either it is given a member, or the statement takes no pointer from it.
func (t *tracker) mayHideStore(tokens []string, i int) bool {
	if !isCall(tokens, i) || constants.has(tokens[i]) {
		return false
	}
	if isMacro(tokens[i]) && slices.ContainsFunc(tokens[i:], wordList(" -> . ").has) {
		return true
	}
	if equals := slices.Index(tokens[:i], "="); equals >= 0 {
		return t.function.isNumber(at(tokens, equals-1))
	}
	return !slices.Contains(tokens[:i], "return") || !t.function.canReturnPointer()
}

// followHolders ignores the order of the statements, since a loop can run a later one first.
func (t *tracker) followHolders() {
	for known := 0; known != len(t.holders)+len(t.tables); {
		known = len(t.holders) + len(t.tables)
		for _, c := range t.function.body {
			for i := range c.tokens {
				t.use(c, i)
			}
		}
	}
}

// use follows the block onward from token i, if that token is a holder and the clause does more than read or test it.
func (t *tracker) use(c clause, i int) {
	if !t.holders[c.tokens[i]] {
		return
	}
	if at(c.tokens, i+1) == "->" && !t.arrival.Loosely {
		t.joinOwner(c.tokens, i+3)
	}
	switch {
	case t.onlyReads(c.tokens, i):
	case c.end() == "}":
		t.route |= AnyRoute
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
		case token == "(" && destroys(before):
			// A result that is freed at once is lost elsewhere, unless it is an object that plain free leaves a member of.
			if !t.holders[tokens[from]] && !t.arrival.Loosely && (before != "free" || t.route&Inside == 0) {
				t.route |= Anywhere
			}
			return
		case token == "(" && wordList(" memcpy memmove write ").has(before) && at(tokens, from-1) == "&" &&
			at(tokens, from+1) == ",":
			t.route |= Anywhere // The pointer itself is copied.
		case token == "(" && readers.has(before):
			return
		case token == "(" && (passers.has(before) || isCast(tokens[:i])):
		case token == "(" && (ctoken.IsName(before) || wordList(" ) ] > ").has(before)):
			if !t.pass(tokens, i, from) {
				return
			}
		case token == "=":
			t.assign(tokens[:i])
		case token == "throw" || token == "co_return" || token == "co_yield",
			token == "return" && t.function.canReturnPointer():
			t.route |= ByResult
		}
	}
}

// hold handles a variable that may point to the block, or to something that does.
func (t *tracker) hold(name string) {
	if t.private[name] != nil {
		t.holders[name] = true
	} else if !t.shared[name] {
		t.shared[name] = true
		t.route |= t.routeThrough(name)
	}
}

// routeThrough returns the route of a block that is stored in or through a variable that is not private.
func (t *tracker) routeThrough(name string) Route {
	switch {
	case t.function.typeOf(name) != "":
		return ByStore
	case t.isClearedLater(name):
		return Dropped
	case t.file.isSink(name):
		return BySink
	case t.isMember && !t.file.hasGlobal(name):
		return ByStore
	}
	return Anywhere
}

// isClearedLater reports whether the function assigns a null pointer to a global before any code could read it.
func (t *tracker) isClearedLater(name string) bool {
	isSink := t.file.isSink(name)
	for _, c := range t.function.body[t.from:] {
		if len(c.tokens) == 4 && c.tokens[0] == name && wordList(" 0 NULL nullptr ").has(c.tokens[2]) {
			return true
		}
		isStore := c.tokens[0] == name && at(c.tokens, 1) == "="
		if !isSink && !isStore {
			break
		}
	}
	return false
}
