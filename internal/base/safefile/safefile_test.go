package safefile

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func requireContents(t *testing.T, path, want string) {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, want, string(data))
}

func requireNames(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	require.Equal(t, want, names)
}

func modeOf(t *testing.T, path string) fs.FileMode {
	t.Helper()
	info, err := os.Lstat(path)
	require.NoError(t, err)
	return info.Mode()
}

func TestModes(t *testing.T) {
	t.Chdir(t.TempDir())
	defer unix.Umask(unix.Umask(0o027))
	require.NoError(t, Write("report", []byte("first")))
	require.Equal(t, fs.FileMode(0o640), modeOf(t, "report"))

	require.NoError(t, os.Chmod("report", 0o606))
	require.NoError(t, Write("report", []byte("2nd")))
	require.Equal(t, fs.FileMode(0o606), modeOf(t, "report"))
	requireContents(t, "report", "2nd")
	requireNames(t, ".", "report")
}

func TestAReaderKeepsTheWholeOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("n", 255))
	require.NoError(t, Write(path, []byte("old")))
	reader, err := os.Open(path)
	require.NoError(t, err)
	require.NoError(t, Write(path, []byte("new")))
	data, err := io.ReadAll(reader)
	require.NoError(t, err)
	require.Equal(t, "old", string(data))
	require.NoError(t, reader.Close())
}

func TestLinksAreFollowed(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.MkdirAll("deep/er", 0o755))
	require.NoError(t, os.Symlink("deep/er", "shortcut"))
	require.NoError(t, os.Symlink("../target", "deep/er/link"))
	for _, text := range []string{"through a dangling link", "through a good one"} {
		require.NoError(t, Write("shortcut/link", []byte(text)))
		requireContents(t, "deep/target", text)
		require.Equal(t, fs.ModeSymlink, modeOf(t, "deep/er/link").Type())
	}
	require.NoError(t, Write("shortcut/../target", []byte("up from a link")))
	requireContents(t, "deep/target", "up from a link")
}

func TestCheckChangesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("old", []byte("kept"), 0o644))
	require.NoError(t, unix.Mkfifo("fifo", 0o600))
	for _, path := range []string{"old", "new", "fifo", os.DevNull, "/dev/stdout"} {
		require.NoError(t, Check(path))
	}
	requireContents(t, "old", "kept")
	requireNames(t, ".", "fifo", "old")
}

func TestRefusals(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("file", nil, 0o644))
	require.NoError(t, os.Symlink("loop", "loop"))
	for path, want := range map[string]error{
		"missing/report": unix.ENOENT, "missing/": unix.ENOENT, ".": unix.EISDIR, "file/report": unix.ENOTDIR, "loop": unix.ELOOP,
		strings.Repeat("n", 256): unix.ENAMETOOLONG, "/dev/fd/9999": unix.EBADF,
	} {
		for _, err := range []error{Check(path), Write(path, []byte("x"))} {
			require.ErrorIs(t, err, want, path)
			require.ErrorContains(t, err, fmt.Sprintf("cannot write %q: %v; ", path, want))
		}
	}
	requireNames(t, ".", "file", "loop")
}

// withRoomFor makes writes past that many bytes of a file fail halfway, as they do on a full disk.
func withRoomFor(t *testing.T, bytes uint64, write func() error) error {
	t.Helper()
	var limit unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &limit))
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: limit.Max}))
	defer func() { require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &limit)) }()
	return write()
}

func TestAFailedWriteLeavesTheOldFile(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("old", []byte("kept"), 0o644))
	inPlace, err := locate("old")
	require.NoError(t, err)
	large := make([]byte, 2<<20)
	for name, write := range map[string]func() error{
		"new":      func() error { return Write("new", large) },
		"replaced": func() error { return Write("old", large) },
		"appended": func() error { return Append("old", large) },
		"in place": func() error { return inPlace.overwrite(Bytes(large)) },
	} {
		require.ErrorIs(t, withRoomFor(t, 1<<20, write), unix.EFBIG, name)
		requireContents(t, "old", "kept")
		requireNames(t, ".", "old")
	}
	require.ErrorContains(t, Write("/dev/full", large), "no space left on device; free some space")
}

// withoutPrivilege runs body on a thread that permission bits bind, even when the test runs as root.
func withoutPrivilege(t *testing.T, body func()) {
	t.Helper()
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // Never unlocked, so the thread ends with the goroutine.
		var none [2]unix.CapUserData
		if assert.NoError(t, unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])) {
			body()
		}
	}()
	<-done
}

func TestPermissions(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	require.NoError(t, os.WriteFile("writable", []byte("a long old text"), 0o644))
	require.NoError(t, os.WriteFile("protected", []byte("kept"), 0o444))
	withoutPrivilege(t, func() {
		assert.ErrorIs(t, Write("protected", []byte("x")), fs.ErrPermission)
		assert.NoError(t, os.Chmod(dir, 0o555))
		assert.ErrorIs(t, Check("new"), fs.ErrPermission)
		assert.NoError(t, Check("writable"))
		assert.NoError(t, Write("writable", []byte("short")))
		assert.NoError(t, os.Chmod(dir, 0o755))
	})
	requireContents(t, "protected", "kept")
	requireContents(t, "writable", "short")
}

func TestFIFO(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fifo")
	require.NoError(t, unix.Mkfifo(path, 0o600))
	large := strings.Repeat("more than a pipe holds\n", 10_000)
	written := make(chan error)
	go func() { written <- Write(path, []byte(large)) }()
	requireContents(t, path, large)
	require.NoError(t, <-written)

	defer func(timeout time.Duration) { readerTimeout = timeout }(readerTimeout)
	readerTimeout = 0
	require.ErrorIs(t, Write(path, []byte("x")), errNoReader)
	require.Equal(t, fs.ModeNamedPipe, modeOf(t, path).Type())
}

func TestAnInheritedDescriptorIsWrittenAtItsOffset(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	log, err := os.Create(path)
	require.NoError(t, err)
	_, err = log.WriteString("before ")
	require.NoError(t, err)
	name := fmt.Sprintf("/dev/fd/%d", log.Fd())
	require.ErrorIs(t, Write(name, []byte("into a descriptor that was not inherited")), unix.EBADF)
	_, err = unix.FcntlInt(log.Fd(), unix.F_SETFD, 0)
	require.NoError(t, err)
	require.NoError(t, Write(name, []byte("report ")))
	_, err = log.WriteString("after")
	require.NoError(t, err)
	require.NoError(t, log.Close())
	require.NoError(t, Append(path, []byte(", appended")))
	requireContents(t, path, "before report after, appended")
}

func TestContentsThatComeInPieces(t *testing.T) {
	t.Chdir(t.TempDir())
	pieces := func(failure error) Contents {
		return func(w io.Writer) error {
			for _, piece := range []string{"one ", "two ", "three"} {
				if _, err := io.WriteString(w, piece); err != nil {
					return err
				}
			}
			return failure
		}
	}
	for _, old := range []string{"short", "longer than the new contents"} {
		for name, write := range map[string]func(destination, Contents) error{
			"renamed": destination.renameOver, "in place": destination.overwrite,
		} {
			require.NoError(t, os.WriteFile("file", []byte(old), 0o644))
			to, err := locate("file")
			require.NoError(t, err)
			require.ErrorIs(t, write(to, pieces(unix.EIO)), unix.EIO, name)
			requireContents(t, "file", old)
			require.NoError(t, write(to, pieces(nil)), name)
			requireContents(t, "file", "one two three")
			requireNames(t, ".", "file")
		}
	}
}
