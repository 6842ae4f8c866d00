// Package unit tests the library's C files by themselves, with gcc and no other product.
package unit

import (
	"debug/elf"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
)

const preload = "../../preload"

// layers are the prefixes of the files in preload/, from the bottom up. base.h describes them.
var layers = []string{
	"base", "arch", "sys", "libc", "wire", "unwind", "record", "life", "guard", "hook", "shim", "entry",
}

// lazyStart is the one use that may point up.
var lazyStart = use{"record_writer.c", "hook_start.c", "mt_start"}

// A use says that one file needs another, for a symbol or for an "#include".
type use struct{ from, to, what string }

func layerOf(file string) int {
	return slices.Index(layers, file[:strings.IndexAny(file, "_.")])
}

var includeLine = regexp.MustCompile(`(?m)^#include "(?:preload/)?(\w+\.h)"`)

func readIncludes(t *testing.T, paths []string) (uses []use) {
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, match := range includeLine.FindAllSubmatch(text, -1) {
			uses = append(uses, use{filepath.Base(path), string(match[1]), "#include"})
		}
	}
	return uses
}

// readReferences compiles the files, and returns each reference to a symbol that another of them defines.
// It does not optimise, so that no reference is removed as dead code.
func readReferences(t *testing.T, paths []string) []use {
	var wanted []use
	definers := map[string]string{}
	object := filepath.Join(t.TempDir(), "file.o")
	for _, path := range paths {
		gcc(t, "-fPIC", "-c", "-o", object, path)
		file, err := elf.Open(object)
		require.NoError(t, err)
		symbols, err := file.Symbols()
		require.NoError(t, err)
		require.NoError(t, file.Close())
		for _, symbol := range symbols {
			switch {
			case elf.ST_BIND(symbol.Info) == elf.STB_LOCAL:
			case symbol.Section == elf.SHN_UNDEF:
				wanted = append(wanted, use{from: filepath.Base(path), what: symbol.Name})
			default:
				definers[symbol.Name] = filepath.Base(path)
			}
		}
	}
	for i := range wanted {
		wanted[i].to = definers[wanted[i].what]
	}
	return slices.DeleteFunc(wanted, func(u use) bool { return u.to == "" })
}

func gcc(t *testing.T, arguments ...string) {
	flags := []string{"-std=gnu11", "-D_GNU_SOURCE"}
	messages, err := exec.Command(testenv.Program(t, "gcc"), append(flags, arguments...)...).CombinedOutput()
	require.NoError(t, err, "%s", messages)
}

// violations lists the uses that break the layers, and one circle for each use that closes one.
func violations(uses []use) (found []string) {
	// The file of one processor or one libc may be included only by its layer's portable header.
	portable := map[string]string{"arch_amd64.h": "arch.h", "libc_glibc.h": "libc.h"}
	needs := map[string][]string{}
	for _, u := range uses {
		switch {
		case u == lazyStart:
			continue
		case layerOf(u.from) < 0 || layerOf(u.to) < 0:
			found = append(found, fmt.Sprintf("%s or %s is in no layer", u.from, u.to))
		case layerOf(u.from) < layerOf(u.to):
			found = append(found, fmt.Sprintf("%s uses the higher %s (%s)", u.from, u.to, u.what))
		case portable[u.to] != "" && portable[u.to] != u.from:
			found = append(found, fmt.Sprintf("%s includes %s instead of %s", u.from, u.to, portable[u.to]))
		}
		needs[u.from] = append(needs[u.from], u.to)
	}
	done := map[string]bool{}
	var visit func(path []string, file string)
	visit = func(path []string, file string) {
		if at := slices.Index(path, file); at >= 0 {
			found = append(found, fmt.Sprintf("a circle of %v", slices.Sorted(slices.Values(path[at:]))))
		} else if !done[file] {
			for _, next := range needs[file] {
				visit(append(path, file), next)
			}
			done[file] = true
		}
	}
	for _, file := range slices.Sorted(maps.Keys(needs)) {
		visit(nil, file)
	}
	return found
}

func TestLayers(t *testing.T) {
	t.Parallel()
	sources, err := filepath.Glob(filepath.Join(preload, "*.c"))
	require.NoError(t, err)
	headers, err := filepath.Glob(filepath.Join(preload, "*.h"))
	require.NoError(t, err)
	uses := slices.Concat(
		readReferences(t, sources),
		readIncludes(t, slices.Concat(sources, headers, []string{"../../shim.c"})),
	)
	require.Contains(t, uses, lazyStart)
	require.Contains(t, uses, use{"sys.h", "arch.h", "#include"})
	require.Empty(t, violations(uses))

	for want, added := range map[string]use{
		"sys.c uses the higher wire_ring.c (mt_write_text)": {"sys.c", "wire_ring.c", "mt_write_text"},
		"a circle of [life_exit.c life_fork.c]":             {"life_exit.c", "life_fork.c", "mt_adopt_child"},
		"sys.h includes arch_amd64.h instead of arch.h":     {"sys.h", "arch_amd64.h", "#include"},
		"misc.c or sys.h is in no layer":                    {"misc.c", "sys.h", "#include"},
	} {
		require.Contains(t, violations(append(uses, added)), want)
	}
}
