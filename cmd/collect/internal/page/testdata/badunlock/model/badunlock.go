package model

// A BadUnlock is a type of finding that the policy and the formats have never heard of.
type BadUnlock struct {
	CommonFields
	Bytes       uint64  `json:"bytes"`
	AllocatedAt []Frame `json:"allocated_at"`
}

var badUnlockClass = &Class{
	Tag: "unlock", Name: "Bad unlock", Section: "Bad unlocks", Noun: "bad unlock", ValgrindKind: "UnlockUnlocked",
	Rule: Rule{"bad-unlock", "Bad unlock", "A mutex was unlocked twice.", "Unlock it once."},
}

// Class implements [Finding].
func (*BadUnlock) Class() *Class { return badUnlockClass }

// Describe implements [Finding].
func (b *BadUnlock) Describe(w Wording) Description {
	return Description{
		Title: "second unlock of " + w.Mark.Size(b.Bytes),
		Parts: []Part{{Title: "allocated by", Stack: b.AllocatedAt}},
	}
}
