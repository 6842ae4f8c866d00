package symbol_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
)

// separate moves app's debug info to a file, and strips app.
func (p *project) separate(debugFile string) {
	p.t.Helper()
	p.run("objcopy --only-keep-debug --compress-debug-sections=zlib app app.debug", "objcopy --strip-all --add-gnu-debuglink=app.debug app")
	p.move("app.debug", debugFile)
}

func TestSeparateDebugFile(t *testing.T) {
	testenv.Slow(t)
	for name, place := range map[string]func(*project) string{
		"beside the module":   func(*project) string { return "app.debug" },
		"in .debug":           func(*project) string { return ".debug/app.debug" },
		"in the debug folder": func(p *project) string { return "debug" + p.dir + "/app.debug" },
	} {
		for _, id := range []string{"-Wl,--build-id=sha1", "-Wl,--build-id=none"} {
			t.Run(name+" "+id, func(t *testing.T) {
				p := buildList(t, id)
				p.separate(place(p))
				p.requireWholeList(p.open())
			})
		}
	}
	t.Run("by build ID", func(t *testing.T) {
		p := buildList(t, "")
		p.separate(buildIDPath(p.buildID))
		object := p.open()
		p.requireWholeList(object)
		require.Empty(t, object.FunctionName(p.calls["direct"]), "FunctionName reads no debug file")
	})
	t.Run("by build ID with the module gone", func(t *testing.T) {
		p := buildList(t, "")
		p.separate(buildIDPath(p.buildID))
		require.NoError(t, os.Remove(p.path("app")))
		p.requireWholeList(p.open())
	})
	t.Run("with symbols only", func(t *testing.T) {
		p := buildList(t, "-g0")
		p.separate("app.debug")
		p.requireNested(p.open(), "fill")
	})
}

func TestDebugFileOfAnotherBuildIsIgnored(t *testing.T) {
	for _, id := range []string{"-Wl,--build-id=sha1", "-Wl,--build-id=none"} {
		t.Run(id, func(t *testing.T) {
			p := buildList(t, id)
			p.separate("app.debug")
			p.run("gcc -g -O2 -Dfill=other "+id+" list.c probe.o -o other", "objcopy --only-keep-debug other app.debug")
			if p.buildID != "" {
				p.move("other", buildIDPath(p.buildID))
			}
			p.requireNested(p.open(), "")
		})
	}
}

func TestDwz(t *testing.T) {
	testenv.Slow(t)
	for name, tc := range map[string]struct{ version, options string }{
		"DWARF 4, relative path": {"-gdwarf-4", "-r"},
		"DWARF 5, relative path": {"-gdwarf-5", "-r"},
		"standard forms":         {"-gdwarf-5", "-5"},
	} {
		t.Run(name, func(t *testing.T) {
			p := buildList(t, tc.version)
			p.run("cp app twin", "dwz -m shared.debug "+tc.options+" app twin")
			p.requireWholeList(p.open())

			p.run("gcc -g -O2 -Dappend=wrong list.c probe.o -o other", "cp other twin", "dwz -m shared.debug "+tc.options+" other twin")
			frames := p.open().Frames(p.calls["nested"])
			require.Len(t, frames, 3)
			require.Empty(t, frames[1].Function, "the shared file is another build's")
			require.Equal(t, "fill", frames[2].Function)
		})
	}
	t.Run("by build ID", func(t *testing.T) {
		p := buildList(t, "")
		p.run("cp app twin", "dwz -m shared.debug -M /nowhere/shared.debug app twin")
		p.move("shared.debug", buildIDPath(buildIDOf(t, p.path("shared.debug"))))
		p.separate(buildIDPath(p.buildID))
		p.requireWholeList(p.open())
	})
	t.Run("C++", func(t *testing.T) {
		p := newProject(t).build("g++ -g -O2 shop.cc probe.o -o app")
		p.run("cp app twin", "dwz -m shared.debug app twin")
		p.requireOwnNames(false)
	})
}

func TestSplitDWARF(t *testing.T) {
	testenv.Slow(t)
	build := func(t *testing.T, compile string) *project {
		p := newProject(t)
		p.write("first.c", []byte("int first(int n) { return n + 1; }\n"))
		return p.build(compile+" -O2 -gsplit-dwarf -ffunction-sections -c first.c list.c", "gcc first.o list.o probe.o -o app")
	}
	for _, tc := range []struct{ compile, packer string }{
		{"gcc -gdwarf-4", "dwp"},
		{"clang -gdwarf-4", "llvm-dwp"},
		{"clang -gdwarf-5", "llvm-dwp"},
	} {
		t.Run("package from "+tc.compile, func(t *testing.T) {
			p := build(t, tc.compile)
			p.run(tc.packer+" -o app.dwp first.dwo list.dwo", "rm first.dwo list.dwo")
			p.requireWholeList(p.open())
		})
	}
	t.Run("dwo of another build", func(t *testing.T) {
		p := build(t, "gcc -g")
		p.run("gcc -g -O2 -gsplit-dwarf -Dappend=wrong -c list.c")
		p.requireNested(p.open(), p.at("fill", "list.h", "new_node"))
	})
	t.Run("dwo overwritten while in use", func(t *testing.T) {
		p := build(t, "gcc -g")
		object := p.open()
		require.Len(t, object.Frames(p.calls["cold"]), 2)
		p.write("list.dwo", append(bytes.ReplaceAll(p.read("list.dwo"), []byte("append"), []byte("WRONG!")), 0))
		p.requireNested(object, p.at("fill", "list.h", "new_node"))
	})
}

func TestMiniDebugInfo(t *testing.T) {
	p := buildList(t, "-O0 -rdynamic")
	p.run("objcopy --only-keep-debug app mini", "objcopy --strip-all --keep-symbol=fill mini", "xz mini",
		"objcopy --strip-all --add-section .gnu_debugdata=mini.xz app")
	object := p.open()
	p.requireNested(object, "fill")
	require.Equal(t, "check", object.FunctionName(p.calls["cold"]), "from .dynsym")
}

func TestLibcGetsItsPublicNames(t *testing.T) {
	libc := libcWithDebugFile(t)
	object := openSystem(t, libc)
	defer object.Release()
	for _, name := range []string{"strdup", "malloc", "free", "calloc", "fopen", "getaddrinfo", "asprintf", "__libc_start_main"} {
		address := symbolAddress(t, libc, name)
		frames := object.Frames(address)
		outermost := frames[len(frames)-1]
		require.Equal(t, name, outermost.Function)
		require.Empty(t, outermost.LinkageName)
		require.True(t, strings.HasSuffix(outermost.File, ".c"), outermost.File)
		require.Positive(t, outermost.Line)
		require.Equal(t, name, object.FunctionName(address))
	}
}
