package leak

const (
	// maxSteps bounds the length of a chain.
	maxSteps = 24
	// maxTurns bounds the memory for a heap whose sites point to each other in every order.
	maxTurns = 1 << 20
)

// A Call describes a site by numbers that are equal for equal stacks, and for stacks that a chain shows as one line.
type Call struct{ Stack, Line int32 }

// A class is what the blocks of a route have in common. Those that are only possibly alive have routes of their own, so
// that the interior pointer to them is not lost inside a step.
type class struct {
	Call
	possible bool
}

// A route is the blocks of one stack to which the same sequence of stacks leads from one root. Routes form a tree that
// is far smaller than the heap, since a list or a tree of blocks stays on one route.
type route struct {
	call         class
	parent, root uint32
	// shape is the first of the routes that read the same as this one.
	shape  uint32
	blocks uint32
	// The first block of the route was reached by entry, which is in the block from.
	from  uint32
	entry Pointer
	depth uint8
	// afterGap is set if the parent is not what points to the route, but something on the way.
	afterGap bool
	// closed is set if no later block may join the route: it is a root, or the lost blocks that hold the rest.
	closed bool
}

type turn struct {
	from     uint32
	to       int32
	possible bool
	afterGap bool
}

// A routeTree begins with a route for each root.
type routeTree struct {
	routes []route
	// byStack finds the route that a pointer to a stack's block leads on to, and byLine finds that route's shape.
	byStack, byLine map[turn]uint32
	last            turn
	lastRoute       uint32
}

func newRouteTree(roots int) *routeTree {
	t := &routeTree{routes: make([]route, roots), byStack: map[turn]uint32{}, byLine: map[turn]uint32{}}
	for i := range t.routes {
		t.routes[i] = route{root: uint32(i), shape: uint32(i), closed: true}
	}
	return t
}

// extend counts the block that a pointer leads to from a block on a route, and returns that block's route.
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
	switch next, known = t.earlier(key.from, call); {
	case known:
	case full && !here.closed:
		next = t.jump(t.start(key.from), call, from, pointer)
	case here.depth >= maxSteps:
		next = t.jump(here.parent, call, from, pointer)
	default:
		next, full = t.add(key.from, call, from, pointer, false), false
	}
	if !full {
		t.byStack[key] = next
	}
	return next
}

// earlier finds the stack on the way to a route, as when the blocks of two sites take turns in a list.
func (t *routeTree) earlier(on uint32, call class) (uint32, bool) {
	for ; !t.routes[on].closed; on = t.routes[on].parent {
		if t.routes[on].call == call {
			return on, true
		}
	}
	return 0, false
}

func (t *routeTree) start(on uint32) uint32 {
	for !t.routes[on].closed {
		on = t.routes[on].parent
	}
	return on
}

// jump returns the route that leaves out whatever lies between a route and a stack's blocks.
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
		shape, t.byLine[key] = index, index
	}
	t.routes = append(t.routes, route{
		call: call, parent: parent, root: above.root, shape: shape, from: from, entry: pointer, depth: above.depth + 1, afterGap: afterGap,
	})
	return index
}
