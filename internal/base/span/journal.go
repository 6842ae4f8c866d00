package span

// A Journal is a set that changes more often than it is read. It applies its changes in batches, so that each costs
// little however large the set is. The zero value is empty.
type Journal struct {
	set     Set
	pending []change
}

type change struct {
	Range
	adds bool
}

// NewJournal returns a journal that starts out holding set.
func NewJournal(set Set) Journal { return Journal{set: set} }

// Change adds a range to the set, or takes it out.
func (j *Journal) Change(r Range, adds bool) {
	const minBatch = 256
	j.pending = append(j.pending, change{r, adds})
	if len(j.pending) >= minBatch+len(j.set) {
		j.Set()
	}
}

// Set returns the set with every change applied.
func (j *Journal) Set() Set {
	if len(j.pending) > 0 {
		added, changed := net(j.pending)
		j.set, j.pending = j.set.Without(changed).With(added...), j.pending[:0]
	}
	return j.set
}

// net sums up a sequence of changes. It returns the addresses whose last change adds them, and all that are changed.
func net(changes []change) (added, changed Set) {
	if len(changes) == 1 {
		changed = Of(changes[0].Range)
		if changes[0].adds {
			added = changed
		}
		return added, changed
	}
	added, changed = net(changes[:len(changes)/2])
	laterAdded, laterChanged := net(changes[len(changes)/2:])
	return added.Without(laterChanged).With(laterAdded...), changed.With(laterChanged...)
}
