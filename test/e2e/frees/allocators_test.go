package frees

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestOtherAllocatorsAreJudgedAlike(t *testing.T) {
	for provider, file := range map[string]string{
		"libjemalloc2":         "libjemalloc.so.2",
		"libtcmalloc-minimal4": "libtcmalloc_minimal.so.4",
		"libmimalloc2.0":       "libmimalloc.so.2",
	} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			library := testenv.File(t, provider, "/usr/lib/x86_64-linux-gnu/"+file, "/usr/lib64/"+file, "/usr/lib/"+file)
			run := func(argv ...string) []string {
				return summaries(rig.Collect(t, argv...).With("LD_PRELOAD=" + library).Run(t))
			}
			for _, macro := range []string{"-DOWN_NONE", "-DOWN_NEW", "-DOWN_DELETE"} {
				assert.Empty(t, run(rig.Compile(t, "frees/correct.cc", "-O2", "-w", "-std=c++17", macro)), macro)
			}
			program := mistakes(t)
			assert.Equal(t, []string{"double-free by free in drop, at 0 of 24 from malloc in make"},
				run(program, "twice", "young"))
			assert.Equal(t, []string{"mismatched-free by delete in delete_base, at 0 of 16 from new in delete_base"},
				run(program, "delete_base", "young"))
		})
	}
}

func TestASizedFreeMustGiveTheSize(t *testing.T) {
	library := filepath.Join(rig.Directory(t), "libjemalloc.so")
	rig.WriteFile(t, library, rig.ReadFile(t, rig.Compile(t, "frees/sized.c", "-shared", "-fPIC", "-DALLOCATOR")), 0o755)
	assert.Equal(t, []string{
		"mismatched-free by free_sized in main, at 0 of 20 from malloc in main",
		"mismatched-free by free_aligned_sized in main, at 0 of 128 from aligned_alloc in main",
	}, summaries(rig.Collect(t, rig.Compile(t, "frees/sized.c", "-O0", "-Wl,--no-as-needed", library)).Succeed(t)))
}

func TestBehindAWrapperOfMallocAnUnknownAddressOnlyGetsAWarning(t *testing.T) {
	wrapper := rig.Compile(t, "frees/wrapper.c", "-shared", "-fPIC", "-DWRAPPER")
	report := rig.Collect(t, rig.Compile(t, "frees/wrapper.c")).With("LD_PRELOAD=" + wrapper).Succeed(t).Report
	assert.Empty(t, report.Defects)
	require.Len(t, report.Warnings, 1)
	assert.Contains(t, report.Warnings[0], "which is not a live block, in main")
}
