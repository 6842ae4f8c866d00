package unit

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
)

// Where .eh_frame is missing, the library reads from a function's code whether it has a frame pointer. Libraries that do
// have .eh_frame show whether it reads rightly. They mix functions with and without one.
func TestFramePointersAreFoundOnlyWhereTheCFIHasThem(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	program := filepath.Join(t.TempDir(), "prologues")
	gcc(t, append([]string{"-O2", "-o", program, "testdata/prologues.c", preload + "/arch_code_amd64.c"}, cfiReader...)...)
	path, err := exec.Command(testenv.Program(t, "gcc"), "-print-file-name=libc.so.6").Output()
	require.NoError(t, err)
	file, err := elf.Open(strings.TrimSpace(string(path)))
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	image, text := filepath.Join(t.TempDir(), "image"), file.Section(".text")
	require.NoError(t, os.WriteFile(image, loadImage(t, file), 0o644))

	addresses := fmt.Sprint(file.Section(".eh_frame_hdr").Addr, text.Addr, text.Addr+text.Size)
	command := exec.Command(program, append([]string{image}, strings.Fields(addresses)...)...)
	var mistakes strings.Builder
	command.Stderr = &mistakes
	output, err := command.Output()
	require.NoError(t, err)
	var found, missed, wrong int
	_, err = fmt.Sscan(string(output), &found, &missed, &wrong)
	require.NoError(t, err)
	require.Zero(t, wrong, mistakes.String())
	require.Greater(t, found, 4*missed)
}
