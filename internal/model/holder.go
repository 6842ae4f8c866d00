package model

// A Link is one step of the chain of pointers that keeps blocks alive.
type Link struct {
	// Symbol names the variable, in the first link of a chain from a root.
	Symbol string `json:"symbol,omitempty"`
}

// A Retainer is a root, with the bytes that it alone keeps alive.
type Retainer struct {
	Symbol string `json:"symbol,omitempty"`
	Bytes  uint64 `json:"bytes"`
}
