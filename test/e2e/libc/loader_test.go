package libc

import (
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

// The loader's blocks are never leaks. Of the systems of `make test-distros`, conda-forge's 2.28 has such a gap.
func TestAModuleBetweenTheLoadersSegmentsIsNotTheLoader(t *testing.T) {
	program := rig.Compile(t, "libc/in_loader_gap.c", "-ldl")
	plugin := rig.Compile(t, "libc/in_loader_gap.c", "-DPLUGIN", "-shared", "-fPIC")
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		result := way(t, program, plugin).With("MEMTRACK_SHOW=all").Run(t)
		result.Expect(t, 23, "definite 310 1 in lose_in_plugin")
		require.Contains(t, result.Stderr, "held by global kept_by_plugin")
	})
}
