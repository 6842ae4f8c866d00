package unit

import (
	"debug/elf"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/platform/arch"
	"memtrack/internal/symbol/cfi"
	"memtrack/internal/symbol/elffile"
	"memtrack/internal/testenv"
)

// cfiReader is the library's reader of call frame information, with the files that it needs.
var cfiReader = []string{
	preload + "/unwind_cfi.c", preload + "/unwind_pages.c", preload + "/sys.c", preload + "/sys_memory.c",
}

// loadImage returns a shared library's segments laid out at their addresses.
func loadImage(t *testing.T, file *elf.File) (image []byte) {
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_LOAD {
			contents, err := io.ReadAll(segment.Open())
			require.NoError(t, err)
			image = append(image, make([]byte, int(segment.Vaddr)-len(image))...)
			image = append(image, contents...)
		}
	}
	return image
}

// unwindInGo returns what testdata/unwind.c should print for an address.
func unwindInGo(module *elffile.File, address uint64) string {
	entry, ok := cfi.Find(module, address)
	if !ok {
		return "none"
	}
	var registers [cfi.Columns]uint64
	for column := range registers {
		registers[column] = uint64(column+1) << 32
	}
	row := entry.Row(address)
	switch {
	case row.IsSignalFrame:
		return "signal"
	case row.IsOutermost():
		return "outermost"
	case !row.Unwind(&registers, func(address uint64) (uint64, bool) { return address*3 + 1, true }):
		return "unsupported"
	}
	return fmt.Sprintf("%x %x %x", registers[arch.SP], registers[arch.ReturnAddress], registers[arch.FP])
}

// No Go runs in the host, so the library and the collector each have a reader of call frame information.
func TestTheCAndGoReadersOfCFIAgreeOnLibc(t *testing.T) {
	t.Parallel()
	path, err := exec.Command(testenv.Program(t, "gcc"), "-print-file-name=libc.so.6").Output()
	require.NoError(t, err)
	libc := strings.TrimSpace(string(path))
	file, err := elf.Open(libc)
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	image, text := loadImage(t, file), file.Section(".text")
	module, err := elffile.Open(libc)
	require.NoError(t, err)
	defer module.Close()
	const stride = 7
	var addresses strings.Builder
	for address := text.Addr; address < text.Addr+text.Size; address += stride {
		fmt.Fprintln(&addresses, address)
	}

	program, imagePath := filepath.Join(t.TempDir(), "unwind"), filepath.Join(t.TempDir(), "image")
	gcc(t, append([]string{"-O1", "-o", program, "testdata/unwind.c"}, cfiReader...)...)
	require.NoError(t, os.WriteFile(imagePath, image, 0o644))
	command := exec.Command(program, imagePath, strconv.FormatUint(file.Section(".eh_frame_hdr").Addr, 10))
	command.Stdin = strings.NewReader(addresses.String())
	output, err := command.Output()
	require.NoError(t, err)

	// The C reader leaves out the rules that only hand-written code such as longjmp needs.
	lines, unsupported := strings.Split(strings.TrimSpace(string(output)), "\n"), 0
	require.Len(t, lines, int(text.Size+stride-1)/stride)
	for i, line := range lines {
		address := text.Addr + uint64(i)*stride
		if line == "unsupported" {
			unsupported++
			continue
		}
		require.Equal(t, unwindInGo(module, address), line, "at %#x", address)
	}
	require.Less(t, unsupported, len(lines)/1000)
}
