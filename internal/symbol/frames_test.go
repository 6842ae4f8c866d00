package symbol_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/symbol/elffile"
	"memtrack/internal/testenv"
)

func TestCompilersAndFormats(t *testing.T) {
	testenv.Slow(t)
	for _, compile := range []string{
		"gcc -O0 -gdwarf-5",
		"gcc -O2 -gdwarf-5",
		"gcc -O2 -gdwarf-4",
		"gcc -O2 -gdwarf-2",
		"gcc -O2 -g1",
		"gcc -O2 -gdwarf-5 -gdwarf64",
		"gcc -O2 -g -fno-pie -no-pie",
		"gcc -O2 -g -flto",
		"gcc -O2 -gdwarf-4 -flto",
		"gcc -O2 -g -gz=zlib",
		"gcc -O2 -g -Wl,--compress-debug-sections=zlib-gnu",
		"gcc -O2 -g -Wl,--build-id=none",
		"gcc -O2 -gdwarf-5 -gsplit-dwarf",
		"gcc -O2 -gdwarf-4 -gsplit-dwarf",
		"clang -O0 -gdwarf-5",
		"clang -O2 -gdwarf-5",
		"clang -O2 -gdwarf-4",
		"clang -O2 -gline-tables-only",
		"clang -O2 -gdwarf-5 -ffunction-sections",
		"clang -O2 -gdwarf-5 -gsplit-dwarf -ffunction-sections",
		"clang -O2 -gdwarf-4 -gsplit-dwarf -ffunction-sections",
	} {
		t.Run(compile, func(t *testing.T) {
			p := newProject(t).build(compile + " list.c probe.o -o app")
			p.requireWholeList(p.open())
		})
	}
}

func TestClangUnitBesideGCCUnit(t *testing.T) {
	p := newProject(t).build("gcc -g -c probe.c", "clang -g -O2 list.c probe.o -o app")
	p.requireWholeList(p.open())
}

func TestZstdSections(t *testing.T) {
	p := buildList(t, "")
	p.requireOption("objcopy", "zstd")
	p.run("objcopy --compress-debug-sections=zstd app")
	p.requireWholeList(p.open())
}

func TestCodeThatTheLinkerDiscarded(t *testing.T) {
	for _, compiler := range []string{"gcc -gdwarf-5", "gcc -gdwarf-4", "clang -g"} {
		t.Run(compiler, func(t *testing.T) {
			p := newProject(t)
			// It is left "at address 0", and is long enough to reach past the real code.
			p.write("unused.c", []byte("void unused(void) { __asm__(\".skip 65536\"); }\nint kept(void) { return 1; }\n"))
			p.build(compiler + " -O2 -ffunction-sections -Wl,--gc-sections,-u,kept unused.c list.c probe.o -o app")
			object := p.open()
			p.requireWholeList(object)
			require.Equal(t, []string{"probe"}, describe(object.Frames(p.symbolAddress("app", "probe"))))
		})
	}
}

func TestCPlusPlusNamesSurviveOptimisation(t *testing.T) {
	testenv.Slow(t)
	for _, compile := range []string{
		"g++ -O0 -g", "g++ -O2 -g", "g++ -O2 -gdwarf-4", "g++ -O2 -g -flto", "g++ -O2 -g -gsplit-dwarf",
		"g++ -O0 -g1", "g++ -O0", "g++ -O0 -g -fdebug-types-section", "g++ -O0 -gdwarf-4 -fdebug-types-section",
		"clang++ -O0 -g", "clang++ -O2 -g",
	} {
		t.Run(compile, func(t *testing.T) {
			p := newProject(t).build(compile + " shop.cc probe.o -o app")
			p.requireOwnNames(strings.HasPrefix(compile, "clang"))
		})
	}
}

// requireOwnNames checks that each function of shop.cc gets the name that it gives itself.
func (p *project) requireOwnNames(skipLambdas bool) {
	p.t.Helper()
	require.Len(p.t, p.calls, 16)
	object := p.open()
	for name, address := range p.calls {
		// clang mangles a lambda as $_0, and its DWARF records that name.
		if !skipLambdas || !strings.Contains(name, "lambda") {
			assert.Equal(p.t, name, object.Frames(address)[0].Function)
		}
	}
}

func TestLinkageNames(t *testing.T) {
	for level, want := range map[string]map[string]string{
		"-O0": {"shop::Cart::add(int) const": "_ZNK4shop4Cart3addEi", "shop::load()": "_ZN4shopL4loadEv", "main": ""},
		"-O2": {"shop::Cart::add(int) const": "_ZNK4shop4Cart3addEi", "shop::load()": "load", "main": ""},
	} {
		p := newProject(t).build("g++ -g " + level + " shop.cc probe.o -o app")
		object := p.open()
		for function, linkageName := range want {
			assert.Equal(t, linkageName, object.Frames(p.calls[function])[0].LinkageName, level)
		}
	}
}

func TestRust(t *testing.T) {
	testenv.Slow(t)
	for _, flags := range []string{"", "-C symbol-mangling-version=v0"} {
		p := newProject(t).build("rustc -g -O -C link-arg=probe.o -C link-arg=-lc " + flags + " store.rs -o app")
		require.Equal(t,
			[]string{p.at("store::shelf::stock", "store.rs", "stock"), p.at("store::main", "store.rs", "main")},
			describe(p.open().Frames(p.calls["rust"])))
	}
}

func TestFunctionSplitAndInlinedBackIsOneFrame(t *testing.T) {
	p := newProject(t)
	p.write("part.c", []byte(`#include "list.h"
volatile int calls;
void grow(int count) {
    if (__builtin_expect(count == 0, 1)) return;
    probe("part"); /* @grow */
    `+strings.Repeat("calls++; ", 30)+`
}
void (*volatile indirect)(int) = grow;
int main(int argc, char **argv) { indirect(argc); return 0; }
`))
	p.build("gcc -g -O2 part.c probe.o -o app")
	require.Equal(t, []string{p.at("grow", "part.c", "grow")}, describe(p.open().Frames(p.calls["part"])))
}

func TestSymbolTablesAlone(t *testing.T) {
	p := newProject(t).build("gcc -O2 list.c probe.o -o app")
	object := p.open()
	for label, want := range map[string]string{"nested": "fill", "cold": "check", "direct": "main"} {
		assert.Equal(t, []string{want}, describe(object.Frames(p.calls[label])))
		assert.Equal(t, want, object.FunctionName(p.calls[label]))
	}

	table := p.symbolAddress("app", "table")
	assert.Equal(t, "table", object.OwnSymbol(elffile.Data, table+127))
	assert.NotEqual(t, "table", object.OwnSymbol(elffile.Data, table+128))
	assert.Empty(t, object.OwnSymbol(elffile.Data, p.calls["direct"]), "code is not data")
	assert.Empty(t, object.FunctionName(table), "data is not code")
}

func TestStrippedCodeIsNotNamedAfterItsNeighbour(t *testing.T) {
	p := newProject(t).build("gcc -O0 -rdynamic -s list.c probe.o -o app")
	object := p.open()
	p.requireNested(object, "")
	require.Equal(t, "check", object.FunctionName(p.calls["cold"]))
}

func TestCallerOwnsTheFrames(t *testing.T) {
	p := buildList(t, "")
	object := p.open()
	object.Frames(p.calls["direct"])[0].Function = "changed"
	p.requireWholeList(object)
}
