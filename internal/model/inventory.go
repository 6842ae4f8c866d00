package model

// An Inventory accounts for the memory of a process.
type Inventory struct {
	LiveBytes uint64 `json:"live_bytes"`
}
