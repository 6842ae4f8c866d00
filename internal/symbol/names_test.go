package symbol

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
)

func TestDisplayName(t *testing.T) {
	for symbol, want := range map[string]string{
		"fill.constprop.0.isra.0":                    "fill",
		"fill.part.0.cold":                           "fill",
		"fill.lto_priv.0":                            "fill",
		"fill.llvm.1234567":                          "fill",
		"counter.0":                                  "counter",
		"__GI_getaddrinfo":                           "getaddrinfo",
		"runtime.asmcgocall":                         "runtime.asmcgocall",
		"_ZN4shop4loadEi.constprop.0":                "shop::load(int)",
		"_ZN4shop4loadEi.actor":                      "shop::load(int)",
		"_ZN5store4main17h0123456789abcdefE.llvm.77": "store::main",
		"_RNvCs15kBYyAo9fc_5store4main":              "store::main",
		"_Znot mangled":                              "_Znot mangled",
		"":                                           "",
	} {
		assert.Equal(t, want, displayName(symbol))
	}
}

func TestStaysSmallEnoughToPreload(t *testing.T) {
	output, err := exec.Command(testenv.Program(t, "go"), "list", "-deps", ".").Output()
	require.NoError(t, err)
	imports := strings.Fields(string(output))
	require.Contains(t, imports, "os")
	for _, heavy := range []string{"net", "net/http", "regexp"} {
		assert.NotContains(t, imports, heavy)
	}
}
