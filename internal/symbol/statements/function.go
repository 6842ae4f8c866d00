// Package statements reads the control flow of a C or C++ function from its source.
//
// An optimiser gives a return statement no instruction of its own, or merges it with others, so the line table often
// cannot say which one was taken. The source can, given the last statement that is known to have run. Macros are not
// expanded, and both arms of a #if are read.
package statements

import (
	"slices"
	"sort"
	"strings"
)

// A Kind is a sort of statement.
type Kind uint8

// The kinds of statement.
const (
	Simple    Kind = iota // An expression or a declaration.
	Condition             // The head of an if, a loop or a switch.
	Jump                  // A goto, a break or a continue. A label is a Jump that has no lines.
	Return
	End // The function's closing brace.
)

// A Statement has no other statement inside it.
type Statement struct {
	Kind        Kind
	First, Last int
	// IsCall is set if the statement is only a name with arguments. That may be a macro, and hide a return.
	IsCall  bool
	hasCall bool
	tokens  []token
	next    []int
}

// A Function is the statements of a function's body. The last of them is its End.
type Function struct{ statements []Statement }

// Function reads the function that is declared at a line of a file, and whose body reaches at least another line. It
// returns nil if the file cannot be read or has no such body.
func (f *Files) Function(path string, declared, reaches int) *Function {
	tokens := f.tokensOf(path)
	for i := sort.Search(len(tokens), func(i int) bool { return tokens[i].line >= declared }); i < len(tokens); i++ {
		if tokens[i].text != "{" {
			continue
		}
		end := closing(tokens, i)
		if end == len(tokens) {
			return nil
		}
		// A constructor's initialisers may have braces too.
		isInitialiser := end+1 < len(tokens) && (tokens[end+1].text == "{" || tokens[end+1].text == ",") &&
			i > 0 && tokens[i-1].isWord
		if tokens[end].line >= reaches && !isInitialiser {
			return parse(tokens[i : end+1])
		}
		i = end
	}
	return nil
}

// End returns the line of the closing brace.
func (f *Function) End() int { return f.statements[len(f.statements)-1].First }

// On returns the statements that lie on a line, in whole or in part. The closing brace is not one.
func (f *Function) On(line int) (found []*Statement) {
	for i := range f.statements[:len(f.statements)-1] {
		if s := &f.statements[i]; s.First <= line && line <= s.Last && line > 0 {
			found = append(found, s)
		}
	}
	return found
}

// Gives reports whether a return statement may have a variable's value as its result, or as a part of it. It does not
// if it only looks inside the variable, tests it, or passes it to a function.
func (s *Statement) Gives(name string) bool {
	for i := 1; i+1 < len(s.tokens); i++ {
		before, t, after := s.tokens[i-1].text, s.tokens[i], s.tokens[i+1].text
		switch {
		case t.isWord && after == "(" && t.text != "move":
			i = closing(s.tokens, i+1)
		case t.text == name && strings.Contains(";):,}", after) && !strings.Contains("*!=.>", before):
			return true
		}
	}
	return false
}

// HasManyTests reports whether a condition may take more than one branch to decide.
func (s *Statement) HasManyTests() bool {
	return slices.ContainsFunc(s.tokens, func(t token) bool {
		// A name in capitals with arguments is a macro, which may hide anything.
		return slices.Contains([]string{"&", "|", "?", "and", "or", "for"}, t.text) ||
			t.isWord && s.hasCall && t.text == strings.ToUpper(t.text) && t.text != "NULL"
	})
}

// noticeable is the cost of a statement that leaves a call or a branch in the machine code.
const noticeable = 4

func (s *Statement) cost() int {
	switch {
	case s.Kind == Condition, s.Kind == Simple && s.hasCall:
		return noticeable
	case s.Kind == Simple:
		return 1
	}
	return 0
}

// NearestExits returns the lines of the returns that are reached with the least work after a line. The closing brace
// counts as one if mayEnd is set. isDirect is set if no call and no condition lies on the way.
func (f *Function) NearestExits(line int, mayEnd bool) (lines []int, isDirect bool) {
	// byCost has the statements that are reached at each cost.
	byCost, seen := [][]*Statement{f.On(line)}, map[*Statement]bool{}
	starts := len(byCost[0])
	for cost := 0; cost < len(byCost); cost++ {
		for n := 0; n < len(byCost[cost]); n++ {
			s := byCost[cost][n]
			if seen[s] {
				continue
			}
			seen[s] = true
			if (s.Kind == Return || s.Kind == End && mayEnd) && !slices.Contains(lines, s.First) {
				lines = append(lines, s.First)
			}
			after := cost + s.cost()
			if cost == 0 && n < starts {
				after = 0
			}
			for len(byCost) <= after {
				byCost = append(byCost, nil)
			}
			for _, next := range s.next {
				byCost[after] = append(byCost[after], &f.statements[next])
			}
		}
		if len(lines) > 0 {
			return lines, cost < noticeable
		}
	}
	return nil, false
}
