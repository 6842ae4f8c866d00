package structure

import (
	"fmt"
	"go/ast"
	"go/token"
	"testing"

	"github.com/stretchr/testify/require"
)

// hiddenStatements finds each if or switch that starts with a statement other than a declaration. A reader takes the
// header for a test, and misses the assignment or call in it.
func hiddenStatements(files []file) (violations []string) {
	for _, f := range files {
		ast.Inspect(f.File, func(node ast.Node) bool {
			var first ast.Stmt
			switch node := node.(type) {
			case *ast.IfStmt:
				first = node.Init
			case *ast.SwitchStmt:
				first = node.Init
			case *ast.TypeSwitchStmt:
				first = node.Init
			}
			assignment, assigns := first.(*ast.AssignStmt)
			declares := assigns && assignment.Tok == token.DEFINE
			if first != nil && !declares {
				line := f.positions.Position(first.Pos()).Line
				violations = append(violations, fmt.Sprintf("%s:%d: give this statement a line of its own", f.name, line))
			}
			return true
		})
	}
	return violations
}

func TestNoConditionHidesAStatement(t *testing.T) { requireNone(t, hiddenStatements(project(t))) }

func TestTheConditionCheckAllowsOnlyDeclarations(t *testing.T) {
	for header, hides := range map[string]bool{
		"if x > 0":                      false,
		"if x := f(); x > 0":            false,
		"switch x := f(); x":            false,
		"switch x := y.(type)":          false,
		"if x = f(); x > 0":             true,
		"if x++; x > 0":                 true,
		"if f(); x > 0":                 true,
		"if y {} else if x += 1; x > 0": true,
		"switch x = f(); x":             true,
		"switch f(); y.(type)":          true,
	} {
		violations := hiddenStatements(fixture(t, map[string]string{"a_test.go": "func _() { " + header + " {} }"}))
		require.Equal(t, hides, len(violations) == 1, header)
	}
}
