package model

// Accesses says which data the sampled loads and stores touched.
type Accesses struct {
	Source string `json:"source"`
}
