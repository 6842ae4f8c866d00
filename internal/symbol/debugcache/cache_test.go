package debugcache

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFromEnvChoosesAsElfutilsDoes(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", "")
	t.Setenv("DEBUGINFOD_CACHE_PATH", "")
	require.EqualValues(t, home+"/.cache/debuginfod_client", FromEnv())

	t.Setenv("XDG_CACHE_HOME", home+"/xdg")
	require.EqualValues(t, home+"/xdg/debuginfod_client", FromEnv())

	require.NoError(t, os.Mkdir(home+"/.debuginfod_client_cache", 0o700))
	require.EqualValues(t, home+"/.debuginfod_client_cache", FromEnv())

	t.Setenv("DEBUGINFOD_CACHE_PATH", home+"/chosen")
	require.EqualValues(t, home+"/chosen", FromEnv())
}
