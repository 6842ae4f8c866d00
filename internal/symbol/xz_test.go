package symbol

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
)

func TestUnpackXZ(t *testing.T) {
	testenv.Slow(t)
	var text []byte
	for i := range 20000 {
		text = fmt.Appendf(text, "function_%d\x00", i*i)
	}
	for _, flags := range []string{"-T1", "-T2 --block-size=30001", "-0 --check=none", "--check=sha256 --block-size=9000"} {
		t.Run(flags, func(t *testing.T) {
			command := exec.Command(testenv.Program(t, "xz"), strings.Fields(flags)...)
			command.Stdin = bytes.NewReader(text)
			stream, err := command.Output()
			require.NoError(t, err)
			got, err := unpackXZ(stream, 1<<24)
			require.NoError(t, err)
			require.Equal(t, text, got)
			for _, length := range []int{0, 12, 15, len(stream) / 2} {
				_, err = unpackXZ(stream[:length], 1<<24)
				require.Error(t, err, "cut at %d", length)
			}
		})
	}
}
