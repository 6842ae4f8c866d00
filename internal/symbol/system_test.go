package symbol_test

import (
	"debug/elf"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/symbol"
	"memtrack/internal/testenv"
)

func libcWithDebugFile(t testing.TB) string {
	t.Helper()
	libc := testenv.File(t, "glibc", "/lib/x86_64-linux-gnu/libc.so.6", "/lib64/libc.so.6")
	testenv.File(t, "libc6-dbg", "/usr/lib/"+buildIDPath(buildIDOf(t, libc)))
	return libc
}

func openSystem(t testing.TB, path string) *symbol.Object {
	t.Helper()
	return symbol.NewResolver(symbol.Config{}).Open(path, buildIDOf(t, path))
}

// codeAddresses picks addresses in the .text of a file, the same ones on every run.
func codeAddresses(t testing.TB, path string, count int) (addresses []uint64) {
	t.Helper()
	file, err := elf.Open(path)
	require.NoError(t, err)
	require.NoError(t, file.Close())
	text, random := file.Section(".text"), rand.New(rand.NewPCG(3, 4))
	for range count {
		addresses = append(addresses, text.Addr+random.Uint64N(text.Size))
	}
	return addresses
}

func TestLibcLinesAgreeWithLLVM(t *testing.T) {
	libc := libcWithDebugFile(t)
	addresses := codeAddresses(t, libc, 2000)
	peer := exec.Command(testenv.Program(t, "llvm-symbolizer"), "--functions=none", "--basenames", "--obj="+libc)
	peer.Env = []string{} // No DEBUGINFOD_URLS.
	for _, address := range addresses {
		peer.Args = append(peer.Args, fmt.Sprintf("%#x", address))
	}
	output, err := peer.Output()
	require.NoError(t, err)
	answers := strings.Split(strings.TrimSpace(string(output)), "\n\n")
	require.Len(t, answers, len(addresses))

	object := openSystem(t, libc)
	defer object.Release()
	for i, address := range addresses {
		places := strings.Split(answers[i], "\n")
		if strings.HasSuffix(places[0], ":0:0") {
			continue // Padding between functions.
		}
		// Each place is FILE:LINE:COLUMN. The peer also lists the calls that gcc invents, so it may have more.
		frames := object.Frames(address)
		for _, frame := range frames {
			want := fmt.Sprintf("%s:%d:", filepath.Base(frame.File), frame.Line)
			for len(places) > 0 && !strings.HasPrefix(places[0], want) {
				places = places[1:]
			}
			if assert.NotEmpty(t, places, "%#x: %v\n%s", address, describe(frames), answers[i]) {
				places = places[1:]
			}
		}
	}
}

// benchmarkCold opens a module in a new resolver and names addresses in it, as a short run's report does.
func benchmarkCold(b *testing.B, path string, addresses ...uint64) {
	buildID := buildIDOf(b, path)
	b.ReportAllocs()
	for b.Loop() {
		object := symbol.NewResolver(symbol.Config{}).Open(path, buildID)
		for _, address := range addresses {
			object.Frames(address)
		}
		object.Discard()
	}
}

func BenchmarkColdLibc(b *testing.B) {
	libc := libcWithDebugFile(b)
	for _, name := range []string{"__libc_start_main", "strdup", "getaddrinfo"} {
		b.Run(name, func(b *testing.B) { benchmarkCold(b, libc, symbolAddress(b, libc, name)) })
	}
	b.Run("1000 addresses", func(b *testing.B) { benchmarkCold(b, libc, codeAddresses(b, libc, 1000)...) })
}

func BenchmarkColdCC1Plus(b *testing.B) {
	output, err := exec.Command(testenv.Program(b, "g++"), "-print-prog-name=cc1plus").Output()
	require.NoError(b, err)
	path := testenv.File(b, "g++", strings.TrimSpace(string(output)))
	for _, count := range []int{1, 1000} {
		b.Run(fmt.Sprint(count, " addresses"), func(b *testing.B) { benchmarkCold(b, path, codeAddresses(b, path, count)...) })
	}
}

func BenchmarkOpenKnownModule(b *testing.B) {
	libc := libcWithDebugFile(b)
	resolver, buildID := symbol.NewResolver(symbol.Config{}), buildIDOf(b, libc)
	for b.Loop() {
		resolver.Open(libc, buildID).Release()
	}
}
