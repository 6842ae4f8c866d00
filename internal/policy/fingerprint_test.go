package policy

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/model/fingerprint"
)

// Every function here does something after its call, so that none is optimised into a jump.
var cShapes = project{"main.c": `#include <stdlib.h>
volatile int work;
static inline void *inner(int n) { void *p = malloc(n); work++; return p; }
static void middle(int n) { inner(n); work++; }
static void outer(int n) { middle(n); work++; }
__attribute__((noinline)) static void cloned(int n, int unused) { malloc(n); work++; }
__attribute__((noinline)) void recurse(int depth) { if (depth) recurse(depth - 1); else malloc(1003); work++; }
int main(int argc, char **argv) {
    outer(1001);
    cloned(1002, 7);
    recurse(argc + 4);
    return 0;
}
`}

var cxxShapes = project{"main.cc": `#include <string>
#include <vector>
volatile int work;
char *volatile sink;
namespace shop {
struct Cart {
    Cart() { sink = new char[1001]; work++; }
    template <class T> std::string load(T, const std::string &) const { sink = new char[1002]; work++; return ""; }
    bool operator<(const Cart &) const { sink = new char[1003]; return work++; }
};
static void helper(int n) { sink = new char[n]; work++; }
namespace {
struct Hidden { void fill(int n) { sink = new char[n]; work++; } };
}
void grow() { (new std::vector<char>)->resize(1006); work++; }
}
struct Global { Global() { sink = new char[1008]; work++; } } global;
int main() {
    shop::Cart cart;
    cart.load(1.5, "x");
    work = cart < cart;
    shop::helper(1004);
    shop::Hidden().fill(1005);
    shop::grow();
    [](int n) { sink = new char[n]; work--; }(1007);
    return 0;
}
`}

func TestFingerprintsAgreeAcrossCompilersAndOptimisation(t *testing.T) {
	cWant := map[uint64][]string{1001: {"inner", "middle", "outer"}, 1002: {"cloned", "main"}, 1003: {"recurse", "main"}}
	cxxWant := map[uint64][]string{
		1001: {"shop::Cart::Cart", "main"}, 1002: {"shop::Cart::load", "main"}, 1003: {"shop::Cart::operator<", "main"},
		1004: {"helper", "main"}, 1005: {"fill", "main"}, 1006: {"shop::grow", "main"}, 1007: {"operator()", "main"},
		1008: {"Global::Global", "static-initializer"},
	}
	for compiler, shapes := range map[string]project{
		"gcc -g -O0": cShapes, "gcc -g -O2": cShapes, "gcc -g -O3 -flto": cShapes, "gcc -O0": cShapes, "clang -g -O2": cShapes,
		"g++ -g -O0": cxxShapes, "g++ -g -O2": cxxShapes, "g++ -O0": cxxShapes, "clang++ -g -O0": cxxShapes, "clang++ -g -O2": cxxShapes,
	} {
		t.Run(compiler, func(t *testing.T) {
			t.Parallel()
			want := cxxWant
			if shapes["main.c"] != "" {
				want = cWant
			}
			run := judged(t, shapes.run(t, "app", compiler))
			require.Len(t, gating(run), len(want))
			for _, leak := range run.Leaks {
				assert.Equal(t, fingerprint.Of(want[leak.Bytes]), leak.Fingerprint, "leak %d of\n%s", leak.Bytes, describeLeaks(run))
			}
		})
	}
}

// These values are in users' files. They were worked out apart from this code, and must never change.
func TestFingerprintsAreFixed(t *testing.T) {
	for name, tc := range map[string]struct {
		exe   string
		stack []model.Frame
		want  string
	}{
		"three of four functions": {app, frames(app, "new_node", "push", "load", "main"), "e9b23389069e35bc"},
		"library frames between":  {app, append(frames(libc, "strdup"), frames(app, "main")...), "dce65ca50c4e62a6"},
		"no names":                {app, []model.Frame{{Module: "/src/libshop.so.1.2", Address: 0x1189}}, "b1c19ac88e32d726"},
		"none of the user's":      {app, frames(libc, "strdup", "setlocale"), "5c0c139ad04c7339"},
		"a system program":        {sortExe, append(frames(libc, "strdup"), frames(sortExe, "xmalloc")...), "2e4eef2c5ba73b6f"},
	} {
		t.Run(name, func(t *testing.T) {
			run := judged(t, &model.Run{Processes: []model.Process{root(tc.exe)}, Leaks: []model.Leak{leakOf(1, model.Definite, tc.stack...)}})
			assert.Equal(t, tc.want, run.Leaks[0].Fingerprint)
		})
	}
}
