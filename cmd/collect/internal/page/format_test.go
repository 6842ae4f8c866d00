package page

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/base/units"
	"memtrack/internal/testenv"
)

// TestScriptsFormatNumbersAsGoDoes covers the figures that the page works out itself, which stand beside those from Go.
func TestScriptsFormatNumbersAsGoDoes(t *testing.T) {
	numbers := []uint64{0, 1, 2, 999, 1000, 9999, 10_000, 123_456, 1_234_567}
	for unit := uint64(1 << 10); unit <= 1<<40; unit <<= 10 {
		// The formats change at 9.95 and at 999.5 of each unit.
		for _, edge := range []uint64{unit, unit * 995 / 100, unit * 9995 / 10} {
			numbers = append(numbers, edge-1, edge, edge+1)
		}
	}
	// Every quarter of a unit up to 12 is a number that lies halfway between two that can be shown, or is one of them.
	for quarters := uint64(1); quarters < 48; quarters++ {
		numbers = append(numbers, quarters, quarters<<8, quarters<<18, quarters<<28)
	}
	var want strings.Builder
	for _, n := range numbers {
		fmt.Fprintln(&want, units.Count(n), units.Size(n), units.MarkIf(true).Blocks(n, n),
			percent(n%17, 16), percent(n%81, 80), percent(n%2001, 2000), percent(1, n))
	}

	source, err := modules.ReadFile("web/format.js")
	require.NoError(t, err)
	list, err := json.Marshal(numbers)
	require.NoError(t, err)
	node := exec.Command(testenv.Program(t, "node"), "--input-type=module")
	node.Stdin = strings.NewReader(fmt.Sprintf(`%s
		markEstimates();
		for (const n of %s) console.log(count(n), size(n), bytesInBlocks(n, n),
			percent(n%%17, 16), percent(n%%81, 80), percent(n%%2001, 2000), percent(1, n));`, source, list))
	got, err := node.CombinedOutput()
	require.NoError(t, err, "%s", got)
	require.Equal(t, strings.Split(want.String(), "\n"), strings.Split(string(got), "\n"))
}
