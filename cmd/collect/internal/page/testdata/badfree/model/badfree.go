package model

// A BadFree is a type of finding that the policy and the formats have never heard of.
type BadFree struct {
	CommonFields
	Bytes       uint64  `json:"bytes"`
	AllocatedAt []Frame `json:"allocated_at"`
}

var badFreeClass = &Class{
	Tag: "free", Name: "Bad free", Section: "Bad frees", Noun: "bad free", ValgrindKind: "InvalidFree",
	Rule: Rule{"bad-free", "Bad free", "A block was freed twice.", "Free it once."},
}

// Class implements [Finding].
func (*BadFree) Class() *Class { return badFreeClass }

// Describe implements [Finding].
func (b *BadFree) Describe(w Wording) Description {
	return Description{
		Title: "second free of " + w.Mark.Size(b.Bytes),
		Parts: []Part{{Title: "allocated by", Stack: b.AllocatedAt}},
	}
}
