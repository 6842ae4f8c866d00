package debuginfod_test

import (
	"debug/elf"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"memtrack/internal/symbol"
	"memtrack/internal/symbol/debugcache"
	"memtrack/internal/symbol/debuginfod"
	"memtrack/internal/testenv"
)

const buildID = "0123456789abcdef0123456789abcdef01234567"

// A program is a stripped "app" whose debug file lies in "served", where no resolver looks.
type program struct {
	dir   string
	debug []byte
	main  uint64
}

func build(t *testing.T) program {
	t.Helper()
	p := program{dir: t.TempDir()}
	require.NoError(t, os.Mkdir(filepath.Join(p.dir, "served"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(p.dir, "app.c"), []byte("\nint main(void) { return 0; }\n"), 0o600))
	for _, line := range []string{
		"gcc -g -Wl,--build-id=0x" + buildID + " app.c -o app", "objcopy --only-keep-debug app served/app.debug", "strip app",
	} {
		words := strings.Fields(line)
		command := exec.Command(words[0], words[1:]...)
		command.Dir = p.dir
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	var err error
	p.debug, err = os.ReadFile(filepath.Join(p.dir, "served/app.debug"))
	require.NoError(t, err)
	file, err := elf.NewFile(strings.NewReader(string(p.debug)))
	require.NoError(t, err)
	symbols, err := file.Symbols()
	require.NoError(t, err)
	for _, s := range symbols {
		if s.Name == "main" {
			p.main = s.Value
		}
	}
	return p
}

func (p program) requireNamed(t *testing.T, fetcher symbol.Fetcher) {
	t.Helper()
	object := symbol.NewResolver(symbol.Config{DebugDirs: []string{t.TempDir()}, Fetcher: fetcher}).Open(filepath.Join(p.dir, "app"), buildID)
	defer object.Release()
	frame := object.Frames(p.main)[0]
	require.Equal(t, "main app.c:2", fmt.Sprintf("%s %s:%d", frame.Function, filepath.Base(frame.File), frame.Line))
}

// useServers points the environment at servers and at a new cache, and returns the cache's folder for buildID.
func useServers(t *testing.T, servers ...string) string {
	cache := t.TempDir()
	for name, value := range map[string]string{
		"DEBUGINFOD_URLS": strings.Join(servers, " "), "DEBUGINFOD_CACHE_PATH": cache, "no_proxy": "*",
		"DEBUGINFOD_TIMEOUT": "", "DEBUGINFOD_MAXTIME": "", "DEBUGINFOD_MAXSIZE": "",
	} {
		t.Setenv(name, value)
	}
	return filepath.Join(cache, buildID)
}

func serve(t *testing.T, handler http.HandlerFunc) (url string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func sending(body []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) }
}

// startDebuginfod runs elfutils' server over dir, and waits until it has found the debug file.
func startDebuginfod(t *testing.T, dir string) string {
	t.Helper()
	path := testenv.Program(t, "debuginfod")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := listener.Addr().String()
	_, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	require.NoError(t, listener.Close())

	server := exec.Command(path, "--port", port, "--database", ":memory:", "--concurrency", "1", "--scan-file-dir", dir)
	server.Env = []string{"HOME=" + t.TempDir()} // No DEBUGINFOD_URLS, so it asks no other server.
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	require.Eventually(t, func() bool {
		response, err := http.Get("http://" + address + "/buildid/" + buildID + "/debuginfo")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}, time.Minute, 50*time.Millisecond)
	return "http://" + address
}

func TestAgainstElfutils(t *testing.T) {
	p := build(t)
	url := startDebuginfod(t, filepath.Join(p.dir, "served"))
	t.Run("over HTTP", func(t *testing.T) {
		useServers(t, url+"/")
		p.requireNamed(t, debuginfod.FromEnv())
		_, err := debuginfod.FromEnv().DebugFile("ffffffff")
		require.ErrorIs(t, err, debugcache.ErrNotFound)
	})
	t.Run("through debuginfod-find", func(t *testing.T) {
		testenv.Program(t, "debuginfod-find")
		useServers(t, url)
		p.requireNamed(t, symbol.FindToolFetcher())
		_, err := symbol.FindToolFetcher().DebugFile("ffffffff")
		require.Error(t, err)
	})
}

func TestOffWithoutServers(t *testing.T) {
	useServers(t, " ")
	require.True(t, debuginfod.FromEnv() == nil)
	require.True(t, symbol.FindToolFetcher() == nil)
}

func TestBothFetchersShareTheCache(t *testing.T) {
	p := build(t)
	url, requests := serve(t, sending(p.debug))
	useServers(t, url)
	p.requireNamed(t, debuginfod.FromEnv())
	p.requireNamed(t, debuginfod.FromEnv())
	t.Setenv("PATH", t.TempDir())
	p.requireNamed(t, symbol.FindToolFetcher())
	require.EqualValues(t, 1, requests.Load())
}

func TestServersAreTriedInTurn(t *testing.T) {
	p := build(t)
	missing, _ := serve(t, http.NotFound)
	wrong, _ := serve(t, sending([]byte("<html>Sign in</html>")))
	tree := filepath.Join(p.dir, "buildid", buildID)
	require.NoError(t, os.MkdirAll(tree, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(tree, "debuginfo"), p.debug, 0o600))
	useServers(t, missing, wrong, "file://"+t.TempDir(), "file://"+p.dir)
	p.requireNamed(t, debuginfod.FromEnv())
}

func TestBadDownloadLeavesNothing(t *testing.T) {
	p := build(t)
	half := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(len(p.debug)))
		_, _ = w.Write(p.debug[:len(p.debug)/2])
		_ = http.NewResponseController(w).Flush()
	}
	for name, tc := range map[string]struct {
		handler               http.HandlerFunc
		variable, value, want string
	}{
		"cut short":      {handler: half, want: "unexpected EOF"},
		"cut, no length": {handler: sending(p.debug[:len(p.debug)-1]), want: "not a 64-bit ELF file"},
		"another build":  {handler: sending([]byte(strings.Replace(string(p.debug), "\x01\x23\x45", "\xff\xff\xff", 1))), want: `build ID "ffffff67`},
		"server error":   {handler: func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }, want: "status 502"},
		"too large":      {handler: sending(p.debug), variable: "DEBUGINFOD_MAXSIZE", value: "100", want: "DEBUGINFOD_MAXSIZE"},
		"never finishes": {
			handler:  func(w http.ResponseWriter, r *http.Request) { half(w, r); <-r.Context().Done() },
			variable: "DEBUGINFOD_MAXTIME", value: "1", want: "deadline exceeded",
		},
	} {
		t.Run(name, func(t *testing.T) {
			url, _ := serve(t, tc.handler)
			folder := useServers(t, url)
			if tc.variable != "" {
				t.Setenv(tc.variable, tc.value)
			}
			_, err := debuginfod.FromEnv().DebugFile(buildID)
			require.ErrorContains(t, err, tc.want)
			left, _ := os.ReadDir(folder)
			require.Empty(t, left)
		})
	}
}

func TestSilentServerIsLeftAloneByLaterRuns(t *testing.T) {
	p := build(t)
	silent, requests := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	silent = strings.Replace(silent, "//", "//me:secret@", 1)
	cache := filepath.Dir(useServers(t, silent))
	t.Setenv("DEBUGINFOD_TIMEOUT", "1")
	ask := func() int32 {
		_, err := debuginfod.FromEnv().DebugFile("ffffffff")
		require.ErrorAs(t, err, &debugcache.SilenceError{})
		require.NotContains(t, err.Error(), "secret")
		return requests.Load()
	}
	require.Equal(t, []int32{1, 1}, []int32{ask(), ask()})

	markers, _ := filepath.Glob(filepath.Join(cache, "memtrack-silent-*"))
	require.Len(t, markers, 1)
	require.NoError(t, os.Chtimes(markers[0], time.Time{}, time.Now().Add(-time.Hour)))
	require.Equal(t, []int32{2, 2}, []int32{ask(), ask()})

	working, _ := serve(t, sending(p.debug))
	t.Setenv("DEBUGINFOD_URLS", silent+" "+working)
	p.requireNamed(t, debuginfod.FromEnv())
	require.EqualValues(t, 2, requests.Load())
}

func TestIMAWordsAreNoServers(t *testing.T) {
	p := build(t)
	url, requests := serve(t, sending(p.debug))
	folder := useServers(t, "ima:enforcing", "file://"+t.TempDir(), "ima:ignore")
	_, err := debuginfod.FromEnv().DebugFile(buildID)
	require.ErrorIs(t, err, debugcache.ErrNotFound)
	require.FileExists(t, filepath.Join(folder, "debuginfo"))

	// Other tools would take a file in the shared place for one whose signature has been checked.
	folder = useServers(t, "ima:enforcing", url, "ima:ignore")
	p.requireNamed(t, debuginfod.FromEnv())
	p.requireNamed(t, debuginfod.FromEnv())
	require.EqualValues(t, 1, requests.Load())
	require.NoDirExists(t, folder)

	folder = useServers(t, "ima:enforcing", "ima:ignore", url)
	p.requireNamed(t, debuginfod.FromEnv())
	require.FileExists(t, filepath.Join(folder, "debuginfo"))

	useServers(t, "ima:enforcing", "ima:ignore")
	require.True(t, debuginfod.FromEnv() == nil)
}

func TestMissIsRememberedForAWhile(t *testing.T) {
	url, requests := serve(t, http.NotFound)
	folder := useServers(t, url)
	ask := func() int32 {
		_, err := debuginfod.FromEnv().DebugFile(buildID)
		require.ErrorIs(t, err, debugcache.ErrNotFound)
		return requests.Load()
	}
	require.Equal(t, []int32{1, 1}, []int32{ask(), ask()})
	require.NoError(t, os.Chtimes(filepath.Join(folder, "debuginfo"), time.Time{}, time.Now().Add(-time.Hour)))
	require.Equal(t, []int32{2, 2}, []int32{ask(), ask()})
}

func TestBuildIDMustBeHex(t *testing.T) {
	url, requests := serve(t, http.NotFound)
	useServers(t, url)
	for _, fetcher := range []symbol.Fetcher{debuginfod.FromEnv(), symbol.FindToolFetcher()} {
		for _, id := range []string{"", "../../ab", "--help"} {
			_, err := fetcher.DebugFile(id)
			require.ErrorContains(t, err, "not lower-case hex")
		}
	}
	require.Zero(t, requests.Load())
}
