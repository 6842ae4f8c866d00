package csource

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Reading a statement's text allocates, so allocations count how often that is done.
func TestEachStatementOfALongFunctionIsReadOnlyAFewTimes(t *testing.T) {
	allocations := func(lines int) float64 {
		var text strings.Builder
		text.WriteString("static void *sink; void f(void) {\n")
		for n := range lines {
			fmt.Fprintf(&text, "sink = malloc(%d);\n", n/2)
		}
		return testing.AllocsPerRun(1, func() {
			file := Parse([]byte(text.String() + "}"))
			for n := range lines {
				s := file.At("f", n+2, false)
				got := []any{s.Nth, s.Copies(s.Text), s.Follow(Arrival{Route: ByResult, Callee: "malloc"}).Route}
				assert.Equal(t, []any{1 + n%2, 2, BySink}, got)
			}
		})
	}
	assert.Less(t, allocations(400), 5*allocations(100))
}
