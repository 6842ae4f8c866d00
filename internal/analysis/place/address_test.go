package place_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/analysis/place"
)

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]uint64{
		"0x4052a8": 0x4052a8, "0X4052A8": 0x4052a8, "0x00007fffffffe0a8": 0x7fffffffe0a8, "7ffd1c2e0a40": 0x7ffd1c2e0a40,
		"00405000": 0x405000, "(nil)": 0, "0": 0, " 0x10\n": 0x10, "0xffffffffffffffff": 1<<64 - 1,
		"$1 = (struct node *) 0x4052a8 <pool+8>": 0x4052a8, "(Item &) @0x4052a8: {id = 0x1}": 0x4052a8,
	} {
		got, err := place.ParseAddress(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "0x", "head", "-1", "0x1g", "0x10000000000000000", "0x10+8", "0x10 + 8", "0x10 -8", "12 34"} {
		_, err := place.ParseAddress(text)
		require.ErrorContains(t, err, "is not an address", text)
	}
	_, err := place.ParseAddress("4096")
	require.ErrorContains(t, err, "write 0x1000 or 0x4096")
}
