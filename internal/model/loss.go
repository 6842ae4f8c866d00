package model

// A How says in which way the last pointer to a block went.
type How string

// The ways to lose a block.
const (
	Overwritten How = "overwritten"  // The pointer was written over.
	HolderFreed How = "holder-freed" // It lay in a block or a mapping that was freed or cut short.
	OutOfScope  How = "out-of-scope" // It was a local variable or a parameter.
	Discarded   How = "discarded"    // It was a result that nobody stored.
	Unexplained How = "unknown"      // The place was not found, and Reason says why.
)

// A Loss is where the last pointer to one of a leak's blocks went, as --explain found it.
type Loss struct {
	How How `json:"how"`
	// Holder is what held the pointer, as the source would spell it: "playlist->title", "text" or "cache[3]". It is
	// empty where that is not known.
	Holder string `json:"holder,omitempty"`
	// Reason is set only for Unexplained. It is a clause, such as "the program did not allocate the block again".
	Reason string `json:"reason,omitempty"`
	// Stack is innermost first. It may start in a library, with memset or free, and is empty for Unexplained.
	Stack []Frame `json:"stack,omitempty"`
	// References is set if the block looks reference-counted.
	References *References `json:"references,omitempty"`

	// Skipped counts the frames of Stack inside the function that answers for the pointer. They are those that a longjmp
	// or a throw came from, or a callee that only had it as a parameter.
	Skipped int `json:"-"`
	// IsInScope is set if the variable's function was still running at the exit. Only the optimiser has dropped it then.
	IsInScope bool `json:"-"`
	// NeverLeft is set if the place is unknown because only the C or C++ library ever had the pointer.
	NeverLeft bool `json:"-"`
}

// UnexplainedLoss returns a loss whose place was not found.
func UnexplainedLoss(reason string) *Loss { return &Loss{How: Unexplained, Reason: reason} }

// IsPlaced reports whether there is a loss, and its place is known.
func (l *Loss) IsPlaced() bool { return l != nil && l.How != Unexplained && len(l.Stack) > 0 }

// References is the history of a block's reference count.
type References struct {
	// Member names the count, such as "refcount". It is empty where the block's type is not known.
	Member string `json:"member,omitempty"`
	// Left is the count's final value.
	Left int64 `json:"left"`
	// Changes are the last ones, oldest first.
	Changes []CountChange `json:"changes"`
}

// A CountChange is one store to a reference count.
type CountChange struct {
	From  int64   `json:"from"`
	To    int64   `json:"to"`
	Stack []Frame `json:"stack"`
}
