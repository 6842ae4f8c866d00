package ci

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/test/e2e/rig"
)

// The program is stripped, so any look at its debug information shows as a request to the debuginfod server.
func TestACleanStandInRunReadsNoDebugInformation(t *testing.T) {
	t.Parallel()
	program := compile(t, "clean.cc", "-s", "-Wl,--build-id")
	requestsOf := func(options ...string) int32 {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			http.NotFound(w, r)
		}))
		defer server.Close()
		command := strict(t, append(options, program)...)
		command = command.With("DEBUGINFOD_URLS="+server.URL, "DEBUGINFOD_CACHE_PATH="+rig.Directory(t), "no_proxy=*")
		require.Equal(t, "1\n2\n", requireStatus(t, 0, command.Run(t)).Stdout)
		return requests.Load()
	}
	suppressions := write(t, rig.Directory(t), "other.supp", "{\nother\nMemcheck:Leak\n...\nfun:other\n}\n")
	require.Zero(t, requestsOf())
	require.Zero(t, requestsOf("-q", "--show-reachable=yes", "--errors-for-leak-kinds=all", "--num-callers=50"))
	require.Zero(t, requestsOf("--suppressions="+suppressions))
	require.NotZero(t, requestsOf("--show-reachable=yes", "--run-libc-freeres=no"))
}
