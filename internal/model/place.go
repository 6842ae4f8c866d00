package model

// A Place says what lies at an address.
type Place struct {
	Address Address `json:"address"`
}
