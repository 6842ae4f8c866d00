package leak

const (
	// maxSteps bounds the length of a chain.
	maxSteps = 24
	// maxTurns bounds the memory of a routeTree for a heap whose sites point to each other in every order.
	maxTurns = 1 << 20
)

// A Call describes a site. Sites with equal stacks have the same Stack, and those that a chain shows as one source line
// have the same Line.
type Call struct{ Stack, Line int32 }

// A class is what the blocks of a route have in common. Possibly lost blocks get routes of their own, so that the
// interior pointer to them appears in a chain and is not hidden inside a step.
type class struct {
	Call
	possible bool
}

// A route is the blocks with one stack that are reached from one root through the same sequence of stacks. Routes form
// a tree that is far smaller than the heap, because a whole list or tree of blocks stays on one route.
type route struct {
	call         class
	parent, root uint32
	// shape is the first route that a report would show as the same sequence of lines.
	shape  uint32
	blocks uint32
	// entry is the pointer by which the route's first block was reached. It lies in the block from.
	from  uint32
	entry Pointer
	depth uint8
	// afterGap is set if routes are left out between the parent and this one.
	afterGap bool
	// closed is set if no more blocks may join the route, because it stands for a root or for the definite blocks that
	// begin a chain.
	closed bool
}

// A turn is a step from a route to the blocks of a stack, or from a shape to those of a line.
type turn struct {
	from     uint32
	to       int32
	possible bool
	afterGap bool
}

// A routeTree holds the routes of a search. Its first routes stand for the roots, in their order.
type routeTree struct {
	routes []route
	// byStack gives the route that a turn leads to, and byLine gives the shape.
	byStack, byLine map[turn]uint32
	// last and lastRoute cache the latest turn.
	last      turn
	lastRoute uint32
}

func newRouteTree(roots int) *routeTree {
	t := &routeTree{routes: make([]route, roots), byStack: map[turn]uint32{}, byLine: map[turn]uint32{}}
	for i := range t.routes {
		t.routes[i] = route{root: uint32(i), shape: uint32(i), closed: true}
	}
	return t
}

// extend puts the target of a pointer on a route, and returns that route. The pointer lies in the block from, which is
// on the route on.
func (t *routeTree) extend(on uint32, call class, from uint32, pointer Pointer) uint32 {
	if key := (turn{on, call.Stack, call.possible, false}); key != t.last || t.lastRoute == 0 {
		t.last, t.lastRoute = key, t.next(key, call, from, pointer)
	}
	t.routes[t.lastRoute].blocks++
	return t.lastRoute
}

func (t *routeTree) next(key turn, call class, from uint32, pointer Pointer) uint32 {
	here := t.routes[key.from]
	if !here.closed && here.call.Line == call.Line && here.call.possible == call.possible {
		return key.from
	}
	next, known := t.byStack[key]
	if known {
		return next
	}
	full := len(t.byStack) >= maxTurns
	next, known = t.earlier(key.from, call)
	switch {
	case known:
	case full && !here.closed:
		next = t.jump(t.start(key.from), call, from, pointer)
	case here.depth >= maxSteps:
		next = t.jump(here.parent, call, from, pointer)
	default:
		next = t.add(key.from, call, from, pointer, false)
		full = false
	}
	if !full {
		t.byStack[key] = next
	}
	return next
}

// earlier searches a route and its ancestors for one of the same class. That keeps the tree small when the blocks of
// two sites alternate in a list.
func (t *routeTree) earlier(on uint32, call class) (uint32, bool) {
	for ; !t.routes[on].closed; on = t.routes[on].parent {
		if t.routes[on].call == call {
			return on, true
		}
	}
	return 0, false
}

// start returns the nearest closed route among a route and its ancestors.
func (t *routeTree) start(on uint32) uint32 {
	for !t.routes[on].closed {
		on = t.routes[on].parent
	}
	return on
}

// jump returns a child of parent that leaves out the steps in between. It serves when a chain or the tree has grown too
// large.
func (t *routeTree) jump(parent uint32, call class, from uint32, pointer Pointer) uint32 {
	key := turn{parent, call.Stack, call.possible, true}
	next, known := t.byStack[key]
	if !known {
		next = t.add(parent, call, from, pointer, true)
		t.byStack[key] = next
	}
	return next
}

func (t *routeTree) add(parent uint32, call class, from uint32, pointer Pointer, afterGap bool) uint32 {
	index, above := uint32(len(t.routes)), t.routes[parent]
	key := turn{above.shape, call.Line, call.possible, afterGap}
	shape, known := t.byLine[key]
	if !known {
		shape = index
		t.byLine[key] = shape
	}
	t.routes = append(t.routes, route{
		call: call, parent: parent, root: above.root, shape: shape,
		from: from, entry: pointer, depth: above.depth + 1, afterGap: afterGap,
	})
	return index
}
