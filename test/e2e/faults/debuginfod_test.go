package faults

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestASilentDebuginfodServerDelaysOneRun(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "hosts/tenant.c", "-s", "-Wl,--build-id")
	check := func(t *testing.T, command rig.Command) {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			<-r.Context().Done()
		}))
		defer server.Close()
		command = command.With("DEBUGINFOD_URLS="+server.URL, "DEBUGINFOD_CACHE_PATH="+rig.Directory(t),
			"DEBUGINFOD_TIMEOUT=1", "no_proxy=*")
		for range 2 {
			result := command.Run(t)
			require.Equal(t, 23, result.Status, result.Stderr)
			require.Equal(t, 1, strings.Count(result.Stderr, server.URL), result.Stderr)
			require.EqualValues(t, 1, requests.Load())
		}
	}
	t.Run("collect run", func(t *testing.T) { check(t, rig.Collect(t, program, "single")) })
	t.Run("alone", func(t *testing.T) {
		testenv.Program(t, "debuginfod-find")
		check(t, rig.Alone(t, program, "single"))
	})
}
