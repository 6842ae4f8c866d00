package symbol_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/symbol"
)

const rebuild = "gcc -g -O2 -Dfill=other -Wl,--build-id list.c probe.o -o app"

func TestFileThatChangesAfterOpen(t *testing.T) {
	for name, change := range map[string]func(*project){
		"deleted": func(p *project) { p.run("rm app") },
		"rebuilt": func(p *project) { p.run(rebuild) },
		"touched": func(p *project) { require.NoError(p.t, os.Chtimes(p.path("app"), time.Time{}, time.Unix(1, 0))) },
	} {
		t.Run(name, func(t *testing.T) {
			p := buildList(t, "")
			object := p.open()
			change(p)
			p.requireWholeList(object)
		})
	}
}

func TestFileOverwrittenInPlaceGivesNoNames(t *testing.T) {
	for name, contents := range map[string]func(*project) []byte{
		"truncated": func(*project) []byte { return nil },
		"by another build": func(p *project) []byte {
			p.run("gcc -g -O2 -Dfill=llif -Wl,--build-id list.c probe.o -o other")
			return p.read("other")
		},
	} {
		for _, file := range []string{"app", "app.debug"} {
			t.Run(file+" "+name, func(t *testing.T) {
				p := buildList(t, "")
				if file != "app" {
					p.separate(file)
				}
				used, unused := p.open(), p.open()
				require.Equal(t, "main", used.Frames(p.calls["direct"])[0].Function)
				p.write(file, contents(p))
				require.NoError(t, os.Chtimes(p.path(file), time.Time{}, time.Unix(1, 0)))
				p.requireNested(used, "")
				p.requireNested(unused, "")
				require.Empty(t, used.FunctionName(p.calls["nested"]))
			})
		}
	}
}

func TestCandidates(t *testing.T) {
	p := buildList(t, "")
	p.move("app", "kept")
	p.run(rebuild)
	require.NoError(t, syscall.Mkfifo(p.path("fifo"), 0o600))
	resolver := symbol.NewResolver(symbol.Config{})
	wrong := []string{p.path("missing"), p.dir, p.path("fifo"), p.path("list.c"), p.path("app")}

	unnamed := resolver.Open(p.path("app"), p.buildID, wrong...)
	defer unnamed.Release()
	p.requireNested(unnamed, "")

	named := resolver.Open(p.path("app"), p.buildID, append(wrong, p.path("kept"))...)
	defer named.Release()
	p.requireWholeList(named)
}

func TestSharing(t *testing.T) {
	for _, withID := range []bool{true, false} {
		t.Run(fmt.Sprint("build ID ", withID), func(t *testing.T) {
			p := buildList(t, "")
			resolver := symbol.NewResolver(symbol.Config{})
			open := func() *symbol.Object {
				if withID {
					return resolver.Open(p.path("app"), buildIDOf(t, p.path("app")))
				}
				return resolver.Open(p.path("app"), "")
			}
			first := open()
			first.Release()
			again := open()
			defer again.Release()
			require.Same(t, first, again)

			p.run(rebuild)
			rebuilt := open()
			defer rebuilt.Release()
			require.Equal(t, "other", rebuilt.FunctionName(p.calls["nested"]))
			require.Equal(t, "fill", again.FunctionName(p.calls["nested"]))
		})
	}
}

// holdings counts the descriptors and the mappings that refer to files in dir.
func holdings(t *testing.T, dir string) (descriptors, mappings int) {
	t.Helper()
	entries, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	for _, entry := range entries {
		if target, _ := os.Readlink("/proc/self/fd/" + entry.Name()); strings.HasPrefix(target, dir) {
			descriptors++
		}
	}
	maps, err := os.ReadFile("/proc/self/maps")
	require.NoError(t, err)
	return descriptors, bytes.Count(maps, []byte(dir))
}

func TestManyModulesFromManyGoroutines(t *testing.T) {
	p := buildList(t, "")
	p.separate(buildIDPath(p.buildID))
	resolver := symbol.NewResolver(symbol.Config{DebugDirs: []string{p.path("debug")}})
	held := resolver.Open(p.path("app"), p.buildID)
	defer held.Release()
	var users sync.WaitGroup
	for range 4 {
		users.Go(func() {
			for i := range 200 {
				object := resolver.Open(fmt.Sprint("/module", i), p.buildID, p.path("app"))
				assert.Empty(t, object.FunctionName(p.calls["nested"]))
				assert.Len(t, object.Frames(p.calls["nested"]), 3)
				object.Release()
			}
		})
	}
	users.Wait()
	const kept = 64 + 1
	descriptors, mappings := holdings(t, p.dir)
	require.Equal(t, kept, descriptors)
	require.LessOrEqual(t, mappings, 2*kept)
	p.requireWholeList(held)
}
