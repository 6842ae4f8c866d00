package frees

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"memtrack/test/e2e/rig"
)

func TestAProgramMayReplaceSomeOperators(t *testing.T) {
	for _, flags := range []string{"", "-DOWN_NEW", "-DOWN_DELETE", "-DOWN_ARRAYS -s", "-static-libstdc++"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			program := rig.Compile(t, "frees/correct.cc", strings.Fields("-O2 -w -std=c++17 "+flags)...)
			assert.Empty(t, summaries(rig.Collect(t, program).Succeed(t)))
		})
	}
}

func TestARetriedNewIsNoMismatch(t *testing.T) {
	result := rig.Collect(t, rig.Compile(t, "frees/retried.cc", "-O0")).Succeed(t)
	assert.Equal(t, strings.Repeat("retried\n", 3), result.Stdout)
	assert.Empty(t, summaries(result))
}

func TestAPluginMayUseOtherOperators(t *testing.T) {
	host := rig.Compile(t, "frees/host.cc", "-O0", "-w")
	hidden := " -Wl,--version-script=" + rig.Repository("test/c/frees/plugin.map")
	for name, flags := range map[string]string{
		"the runtime's":    "",
		"a hidden runtime": "-static-libstdc++" + hidden,
		"its own":          "-DOPERATORS=",
		"hidden ones":      "-DOPERATORS=" + hidden,
		"a hidden new":     "-DOPERATORS= -DONLY_NEW" + hidden,
		"a hidden delete":  "-DOPERATORS= -DONLY_DELETE" + hidden,
		"inline ones":      "-DOPERATORS=inline",
	} {
		for _, build := range []string{"-O0", "-O2", "-O2 -s"} {
			t.Run(name+" "+build, func(t *testing.T) {
				t.Parallel()
				plugin := rig.Compile(t, "frees/plugin.cc", strings.Fields("-shared -fPIC -w "+build+" "+flags)...)
				for _, arguments := range [][]string{{host, plugin}, {host, plugin, "deep"}} {
					assert.Equal(t, []string{"mismatched-free by free in mistake, at 0 of 4 from new in mistake"},
						summaries(rig.Collect(t, arguments...).Succeed(t)), arguments)
				}
			})
		}
	}
}
