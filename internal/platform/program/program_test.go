package program

import (
	"debug/elf"
	"encoding/binary"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"memtrack/internal/testenv"
)

// compile skips the test by the name of what the flags need if gcc cannot link with them.
func compile(t *testing.T, needs, source string, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "app")
	gcc := exec.Command("gcc", append(flags, "-o", path, "-xc", "-")...)
	gcc.Stdin = strings.NewReader(source)
	output, err := gcc.CombinedOutput()
	if err != nil && needs != "" {
		testenv.Missing(t, needs)
	}
	require.NoError(t, err, "%s", output)
	return path
}

const emptyMain = "int main(void) { return 0; }"

func write(t *testing.T, path, text string, mode fs.FileMode) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), mode))
	return path
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func TestFind(t *testing.T) {
	noLoader, object := compile(t, "", emptyMain, "-Wl,--dynamic-linker=/no/ld.so"), compile(t, "", emptyMain, "-c")
	require.NoError(t, os.Chmod(object, 0o755))
	t.Chdir(t.TempDir())
	for _, name := range []string{"second/tool", "second/folder", "here"} {
		write(t, name, "#!/bin/sh\n", 0o755)
	}
	for _, name := range []string{"first/tool", "first/plain", "first/folder/file"} {
		write(t, name, "", 0o644)
	}
	write(t, "orphan", "#! /no/python -u\n", 0o755)
	write(t, "windows", "#!/bin/sh\r\n", 0o755)
	write(t, "loop", "#!./loop\n", 0o755)
	write(t, "denied", "#!first/plain\n", 0o755)
	require.NoError(t, unix.Mkfifo("fifo", 0o755))

	t.Setenv("PATH", "/no/such:first:second/")
	for name, want := range map[string]string{"tool": "second/tool", "folder": "second/folder", "./here": "./here"} {
		path, err := Find(name)
		require.NoError(t, err)
		assert.Equal(t, want, path)
	}
	for _, tc := range []struct {
		name, want string
		status     int
	}{
		{"", "name is empty", 127}, {"nothing", "not in PATH", 127}, {"here", `write "./here"`, 127}, {"./nothing", "does not exist", 127},
		{"./orphan", `interpreter "/no/python"`, 127}, {"./windows", "carriage return", 127}, {noLoader, `dynamic loader "/no/ld.so"`, 127},
		{"plain", "chmod +x", 126}, {"./first", "is a directory", 126}, {"./here/x", "not a directory", 126}, {"./fifo", "not a regular file", 126},
		{"./loop", "too many scripts", 126}, {"./denied", "is not executable", 126}, {object, "object file", 126},
	} {
		_, err := Find(tc.name)
		require.ErrorContains(t, err, tc.want)
		assert.Equal(t, tc.status, ExitStatus(err), tc.name)
	}

	t.Setenv("PATH", "first:")
	path, err := Find("here")
	require.NoError(t, err)
	assert.Equal(t, "./here", path)
	require.NoError(t, os.Unsetenv("PATH"))
	path, err = Find("sh")
	require.NoError(t, err)
	assert.Equal(t, "/bin/sh", path)
}

func TestInspect(t *testing.T) {
	const bare = "void _start(void) {}"
	for name, tc := range map[string]struct {
		source, flags, want string
	}{
		"ordinary":   {emptyMain, "", ""},
		"no PIE":     {emptyMain, "-no-pie -s", ""},
		"static":     {bare, "-nostdlib -static", "is statically linked"},
		"static PIE": {bare, "-nostdlib -static-pie", "is statically linked"},
		"32-bit":     {bare, "-nostdlib -m32", "is a 32-bit program"},
		"musl":       {emptyMain, "-Wl,--dynamic-linker=/lib/ld-musl-x86_64.so.1", "uses the musl C library"},
	} {
		t.Run(name, func(t *testing.T) {
			path := compile(t, "", tc.source, strings.Fields(tc.flags)...)
			script := write(t, path+".sh", "#!"+path+" -x\n", 0o755)
			nested := write(t, path+".nested", "#!"+script, 0o755)
			if tc.want == "" {
				assert.Empty(t, Inspect(path)+Inspect(nested))
				return
			}
			assert.Contains(t, Inspect(path), "cannot be checked: it "+tc.want)
			assert.Contains(t, Inspect(nested), `its interpreter "`+path+`" `+tc.want)
		})
	}
}

func TestInspectLooksThroughEnv(t *testing.T) {
	static := compile(t, "", "void _start(void) {}", "-nostdlib", "-static")
	t.Setenv("PATH", filepath.Dir(static))
	assert.Contains(t, Inspect(write(t, static+".sh", "#!/usr/bin/env app\n", 0o755)), "is statically linked")
}

func TestInspectOddFiles(t *testing.T) {
	path := compile(t, "", emptyMain)
	assert.Empty(t, Inspect(readHeader(path).loader))
	data := read(t, path)
	binary.LittleEndian.PutUint16(data[18:], uint16(elf.EM_AARCH64))
	assert.Contains(t, Inspect(write(t, path+".arm", string(data), 0o755)), "another processor (aarch64)")
	assert.Empty(t, Inspect(write(t, path+".cut", string(data[:20]), 0o755)))
	assert.Empty(t, Inspect(write(t, path+".text", "echo no first line\n", 0o755)))
}

func TestInspectPrivilege(t *testing.T) {
	path := compile(t, "", emptyMain)
	require.NoError(t, unix.Chmod(path, 0o6755))
	if info := new(unix.Stat_t); unix.Stat(path, info) == nil && int(info.Gid) == os.Getgid() {
		assert.Empty(t, Inspect(path), "the bits change nothing for the owner")
	}
	// Only root can give a file away.
	confined, _ := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0)
	if os.Chown(path, os.Getuid()+1, os.Getgid()+1) != nil {
		return
	}
	for mode, want := range map[uint32]string{0o4755: "is setuid", 0o2755: "is setgid"} {
		require.NoError(t, unix.Chmod(path, mode))
		assert.Equal(t, confined != 1 && !mountedWith(path, unix.ST_NOSUID), strings.Contains(Inspect(path), want))
	}
	assert.False(t, gainsCapabilities(path))
	const revision2, netRaw = 0x02000000, 1 << unix.CAP_NET_RAW
	capabilities, err := binary.Append(nil, binary.LittleEndian, [5]uint32{revision2, netRaw})
	require.NoError(t, err)
	assert.Equal(t, unix.Setxattr(path, "security.capability", capabilities, 0) == nil, gainsCapabilities(path))
}

func TestSanitizerIsNoObstacle(t *testing.T) {
	assert.Empty(t, Inspect(compile(t, "libasan", emptyMain, "-fsanitize=address")))
}

const announcer = "#include <unistd.h>\n__attribute__((constructor)) static void hello(void) { write(1, \"loaded\", 6); }"

func TestFindLibrary(t *testing.T) {
	if os.Getenv("TEST_PRINT_LIBRARY") != "" {
		path, err := FindLibrary()
		t.Logf("<%s> <%v>", path, err)
		return
	}
	library := string(read(t, compile(t, "", announcer, "-shared", "-fPIC")))
	self, err := os.Executable()
	require.NoError(t, err)
	prefix, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	link := filepath.Join(t.TempDir(), "collect")
	require.NoError(t, os.Symlink(write(t, prefix+"/bin/collect", string(read(t, self)), 0o755), link))
	found := func(named string) string {
		collect := exec.Command(link, "-test.v", "-test.run=^TestFindLibrary$")
		collect.Dir, collect.Env = prefix, []string{"TEST_PRINT_LIBRARY=1", "MEMTRACK_LIB=" + named, "GORACE=atexit_sleep_ms=0"}
		output, err := collect.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	assert.Contains(t, found(""), "libmemtrack.so is in neither")
	for _, dir := range []string{"/lib/", "/bin/"} {
		path := write(t, prefix+dir+libraryName, library, 0o644)
		assert.Contains(t, found(""), "<"+path+">")
	}
	assert.Contains(t, found("lib/"+libraryName), "<"+prefix+"/lib/"+libraryName+">")
	assert.Contains(t, found("gone.so"), `MEMTRACK_LIB="gone.so": no such file`)
	assert.Contains(t, found("lib"), "not a shared library")
}

func TestPreloadPath(t *testing.T) {
	library, app := string(read(t, compile(t, "", announcer, "-shared", "-fPIC"))), compile(t, "", emptyMain)
	t.Chdir(t.TempDir())
	for _, dir := range []string{"plain", "a space", "a:colon", "$LIB"} {
		original := write(t, dir+"/"+libraryName, library, 0o644)
		path, cleanup, err := PreloadPath(original)
		require.NoError(t, err)
		run := exec.Command(app)
		run.Dir, run.Env = "/", []string{"LD_PRELOAD=" + path}
		output, err := run.CombinedOutput()
		require.NoError(t, err)
		assert.Equal(t, "loaded", string(output), dir)
		cleanup()
		assert.FileExists(t, original)
		_, err = os.Stat(filepath.Dir(path))
		assert.Equal(t, dir == "plain", err == nil, dir)
	}
}
