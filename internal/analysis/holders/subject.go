package holders

import (
	"fmt"
	"slices"
	"strings"

	"memtrack/internal/base/funcname"
	"memtrack/internal/model"
)

// A Subject is what `collect why` asks about. The zero value is everything.
type Subject struct {
	Function string
	Address  *uint64
}

// ParseSubject reads a function's name, or an address, which no name can be mistaken for as it begins with a digit.
func ParseSubject(text string) (Subject, error) {
	if text == "" || text[0] < '0' || text[0] > '9' {
		return Subject{Function: text}, nil
	}
	var address model.Address
	if err := address.UnmarshalText([]byte(strings.ToLower(text))); err != nil {
		return Subject{}, fmt.Errorf("%q is neither a function nor an address; write an address as 0x and up to 16 hexadecimal digits", text)
	}
	return Subject{Address: (*uint64)(&address)}, nil
}

// InStack reports whether a frame is of the subject's function, under its full name, its linkage name, or its name
// without parameters and with any number of its innermost scopes.
func (s Subject) InStack(stack []model.Frame) bool {
	// Stable keeps the scopes of what it takes for an external function.
	scoped := func(name string) string {
		return "::" + funcname.Stable(strings.ReplaceAll(name, "(anonymous namespace)::", ""), "_Z")
	}
	wanted, exact := scoped(s.Function), strings.HasSuffix(strings.TrimSuffix(s.Function, " const"), ")") && !strings.HasSuffix(s.Function, "()")
	plain := funcname.Plain(s.Function)
	return slices.ContainsFunc(stack, func(frame model.Frame) bool {
		switch {
		case frame.Function == s.Function, frame.LinkageName == s.Function:
			return true
		case !strings.Contains(frame.Function, plain):
			return false
		case exact: // Parameters choose one of several overloads.
			return strings.HasSuffix(frame.Function, "::"+s.Function) || strings.HasSuffix(frame.Function, " "+s.Function)
		}
		return strings.HasSuffix(scoped(frame.Function), wanted)
	})
}
