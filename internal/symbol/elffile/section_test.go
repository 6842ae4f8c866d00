package elffile

import (
	"bytes"
	"compress/zlib"
	"debug/elf"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func deflated(t *testing.T) (plain, compressed []byte) {
	t.Helper()
	for i := range 100_000 {
		plain = fmt.Appendln(plain, i)
	}
	var buffer bytes.Buffer
	writer := zlib.NewWriter(&buffer)
	_, err := writer.Write(plain)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return plain, buffer.Bytes()
}

func TestSectionInflatesOnlyWhatIsRead(t *testing.T) {
	plain, compressed := deflated(t)
	section := lazySection(elf.COMPRESS_ZLIB, uint64(len(plain)), compressed)
	defer section.close()
	require.Equal(t, plain[:inflateStep], section.Prefix(10))
	require.False(t, section.Ready(inflateStep+1))
	require.Equal(t, plain, section.Prefix(^uint64(0)))
}

func TestCutSectionKeepsItsStart(t *testing.T) {
	plain, compressed := deflated(t)
	section := lazySection(elf.COMPRESS_ZLIB, 1<<60, compressed[:len(compressed)/2])
	defer section.close()
	start := section.Bytes()
	require.Greater(t, len(start), len(plain)/3)
	require.True(t, bytes.HasPrefix(plain, start))
	require.Equal(t, uint64(len(start)), section.Size())
}
