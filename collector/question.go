package collector

// A question says what is to be found out about a process while it stands still.
type question struct {
	// scan asks for the kind of each block, and reachable for the reachable ones to be listed too.
	scan, reachable bool
	// subject is the FUNCTION or ADDRESS of `collect why`, or empty.
	subject string
	// growing holds the sites that grow in a marked loop, whose holders are wanted whatever their kind.
	growing   []uint32
	inventory bool
	// address is the one to name, if any.
	address *uint64
	profile bool
}
