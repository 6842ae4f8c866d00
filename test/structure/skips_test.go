package structure

import (
	"fmt"
	"go/ast"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// directSkips finds the skips that bypass internal/testenv, and so would not fail under TEST_REQUIRE_ALL.
func directSkips(files []file) (violations []string) {
	for _, f := range files {
		if f.folder() == "internal/testenv" {
			continue
		}
		ast.Inspect(f.File, func(node ast.Node) bool {
			call, ok := node.(*ast.CallExpr)
			if ok && isSkip(call.Fun) {
				line := f.positions.Position(call.Pos()).Line
				violations = append(violations, fmt.Sprintf("%s:%d: skip with testenv.Missing or testenv.Slow", f.name, line))
			}
			return true
		})
	}
	return violations
}

// isSkip recognises a test by the name t, since decoders have a method Skip too.
func isSkip(function ast.Expr) bool {
	method, ok := function.(*ast.SelectorExpr)
	return ok && fmt.Sprint(method.X) == "t" && slices.Contains([]string{"Skip", "Skipf", "SkipNow"}, method.Sel.Name)
}

func TestEverySkipGoesThroughTestenv(t *testing.T) { requireNone(t, directSkips(project(t))) }

func TestTheSkipCheckFindsASkip(t *testing.T) {
	require.Equal(t, []string{"a_test.go:2: skip with testenv.Missing or testenv.Slow"}, directSkips(fixture(t, map[string]string{
		"a_test.go":             `func _() { t.Skip("why"); decoder.Skip() }`,
		"internal/testenv/a.go": `func _() { t.Skipf("why") }`,
	})))
}
