package symbol

// Discard closes an object at once, for tests that make more resolvers than there are descriptors.
func (o *Object) Discard() { o.close() }
