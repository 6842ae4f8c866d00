package suppress

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
)

// allocatorLeaks are the leaks of testdata/allocators.cc as memtrack sees them.
func allocatorLeaks() []model.Leak {
	leaks := []model.Leak{{Kind: model.Definite, Stack: []model.Frame{
		hook("malloc"),
		{Function: "shop::inlined()", LinkageName: "_ZN4shop7inlinedEv", Inlined: true},
		{Function: "shop::load()", LinkageName: "_ZN4shop4loadEv"},
		{Function: "main"},
	}}}
	for _, name := range strings.Fields("malloc calloc realloc reallocarray posix_memalign aligned_alloc memalign valloc _Znwm _ZnamRKSt9nothrow_t") {
		leaks = append(leaks, model.Leak{Kind: model.Definite, Stack: []model.Frame{hook(name), {Function: "use_" + name}, {Function: "main"}}})
	}
	return leaks
}

func TestEntriesPassBetweenValgrindAndMemtrack(t *testing.T) {
	testenv.Slow(t)
	valgrind, dir := testenv.Program(t, "valgrind"), t.TempDir()
	exe, ours := filepath.Join(dir, "allocators"), filepath.Join(dir, "ours.supp")
	output, err := exec.Command(testenv.Program(t, "g++"), "-g", "-w", "-fno-builtin", "-o", exe, "testdata/allocators.cc").CombinedOutput()
	require.NoError(t, err, "%s", output)
	check := func(flags ...string) string {
		output, err := exec.Command(valgrind, append(flags, "-q", "--vgdb=no", "--leak-check=full", exe)...).CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}

	var theirs, generated string
	for line := range strings.Lines(check("--gen-suppressions=all", "--show-below-main=yes")) {
		if !strings.HasPrefix(line, "==") {
			theirs += line
		}
	}
	set := parse(t, theirs)
	for _, leak := range allocatorLeaks() {
		_, ok := set.Match(leak.Kind, leak.Stack)
		assert.True(t, ok, "%s in\n%s", leak.Stack[1].Function, theirs)
		generated += Generate(&leak)
	}
	require.NoError(t, os.WriteFile(ours, []byte(generated), 0o644))
	assert.Empty(t, check("--suppressions="+ours))
}

func TestDistributionsFilesLoad(t *testing.T) {
	for provider, tc := range map[string]struct {
		paths []string
		stack []model.Frame
	}{
		"valgrind": {
			[]string{"/usr/libexec/valgrind/default.supp", "/usr/lib/x86_64-linux-gnu/valgrind/default.supp", "/usr/lib64/valgrind/default.supp"},
			[]model.Frame{hook("malloc"), {Function: "tls_get_addr_tail"}, {Function: "__tls_get_addr"}, {Function: "main"}},
		},
		"libglib2.0-dev": {
			[]string{"/usr/share/glib-2.0/valgrind/glib.supp"},
			[]model.Frame{hook("malloc"), {Function: "g_malloc"}, {Function: "gobject_init_ctor"}, {Function: "call_init"}},
		},
	} {
		t.Run(provider, func(t *testing.T) {
			set, err := Load([]string{testenv.File(t, provider, tc.paths...)})
			require.NoError(t, err)
			_, ok := set.Match(model.Reachable, tc.stack)
			assert.True(t, ok)
			name, _ := set.Match(model.Definite, shopStack)
			assert.Empty(t, name)
		})
	}
}
