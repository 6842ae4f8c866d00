package model

import (
	"fmt"
	"strconv"
	"strings"
)

// A Frame is one function of a stack. The functions inlined at one address each have a frame.
type Frame struct {
	// Function is demangled, with its parameter list.
	Function string `json:"function,omitempty"`
	// LinkageName is the mangled name, where it differs from Function.
	LinkageName string `json:"linkage_name,omitempty"`
	File        string `json:"file,omitempty"`
	Line        int    `json:"line,omitempty"`
	// Module is empty for generated code.
	Module string `json:"module"`
	// Address is the virtual address in the module's ELF file, so it does not depend on where that was loaded.
	Address Address `json:"address"`
	Inlined bool    `json:"inlined,omitempty"`
	// Own is set when the module is the user's and the source is not a system header.
	Own bool `json:"own,omitempty"`
}

// An Address is written in hexadecimal, because JSON numbers cannot hold 64 bits.
type Address uint64

func (a Address) String() string { return "0x" + strconv.FormatUint(uint64(a), 16) }

// MarshalText implements [encoding.TextMarshaler].
func (a Address) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (a *Address) UnmarshalText(text []byte) error {
	digits, prefixed := strings.CutPrefix(string(text), "0x")
	value, err := strconv.ParseUint(digits, 16, 64)
	if !prefixed || err != nil {
		return fmt.Errorf("address %q is not 0x and up to 16 hexadecimal digits", text)
	}
	*a = Address(value)
	return nil
}
