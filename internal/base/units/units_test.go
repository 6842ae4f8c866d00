package units

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSize(t *testing.T) {
	for bytes, want := range map[uint64]string{
		0: "0 B", 9999: "9,999 B", 10_000: "9.8 KiB", 10_240: "10 KiB", 1<<20 - 1: "1.0 MiB", 1<<64 - 1: "16 EiB",
	} {
		require.Equal(t, want, Size(bytes))
	}
}
