package leak

// IsLost reports whether nothing that the program can reach points into the block with a number.
func (r *Result) IsLost(id uint32) bool { return r.state(id) == definite || r.state(id) == indirect }
