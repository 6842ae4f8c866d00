package unit

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/base/glob"
)

// The library leaves a child untouched by the same --skip by which the collector judges it.
func TestTheCAndGoGlobsAgree(t *testing.T) {
	program := filepath.Join(t.TempDir(), "glob")
	gcc(t, "-O1", "-o", program, "testdata/glob.c", filepath.Join(preload, "sys_glob.c"))
	texts := []string{"", "/", "/a", "/b", "/a/b", "/a/a/ab", "/é", "/ö", "/]", "/-", "/*", "/[", "/[a", `/\`, "/!"}
	for _, pattern := range []string{
		"", "*", "**", "/a", "/?", "/??", "*b", "*/a*b", "/a/*", "/[a-c]", "/[!a]", "/[^a-z]", "/[]a]", "/[a-]", "/[à-ï]",
		"/é", "/[", "/[a", "/[!]", `/\*`, `/\?`, `/\`, `/\[a`,
	} {
		output, err := exec.Command(program, append([]string{pattern}, texts...)...).Output()
		require.NoError(t, err)
		for i, text := range texts {
			require.Equal(t, glob.Match(pattern, text), output[i] == '1', "%q against %q", pattern, text)
		}
	}
}
