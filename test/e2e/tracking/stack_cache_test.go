package tracking

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/test/e2e/rig"
)

func TestADeepOrCutStackIsTheSameEachTimeThatItComesBack(t *testing.T) {
	arguments := []string{"--max-entries", "all", rig.Compile(t, "tracking/depths.c")}
	for range 10 {
		arguments = append(arguments, "100", "5000", "101", "500")
	}
	var got []string
	for _, leak := range rig.Collect(t, arguments...).Run(t).Report.Leaks {
		got = append(got, fmt.Sprint(leak.Bytes, " bytes, ", len(leak.Stack), " frames, cut ", leak.StackCut))
	}
	require.ElementsMatch(t, []string{
		"1000 bytes, 102 frames, cut false", "1010 bytes, 103 frames, cut false", "5000 bytes, 502 frames, cut false",
		"50000 bytes, 513 frames, cut true",
	}, got)
}
