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

// ParseSubject reads the name of a function, or an address. Only an address begins with a digit.
func ParseSubject(text string) (Subject, error) {
	if text == "" || text[0] < '0' || text[0] > '9' {
		return Subject{Function: text}, nil
	}
	var address model.Address
	if err := address.UnmarshalText([]byte(strings.ToLower(text))); err != nil {
		return Subject{}, fmt.Errorf("%q is neither a function nor an address; "+
			"write an address as 0x and up to 16 hexadecimal digits", text)
	}
	return Subject{Address: (*uint64)(&address)}, nil
}

// InStack reports whether the subject's function is in a stack. The subject may give its full name, its linkage name,
// or its name without parameters and with any number of its innermost scopes.
func (s Subject) InStack(stack []model.Frame) bool {
	// The linkage name "_Z" makes Stable treat the function as external, and so keep its scopes.
	scoped := func(name string) string {
		return "::" + funcname.Stable(strings.ReplaceAll(name, "(anonymous namespace)::", ""), "_Z")
	}
	wanted, plain := scoped(s.Function), funcname.Plain(s.Function)
	exact := strings.HasSuffix(strings.TrimSuffix(s.Function, " const"), ")") && !strings.HasSuffix(s.Function, "()")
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
