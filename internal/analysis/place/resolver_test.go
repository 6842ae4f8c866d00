package place_test

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/analysis/place"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol"
	"memtrack/internal/testenv"
)

type unknownSites struct{}

func (unknownSites) Calls(uint32) (string, []symbol.Call) { return "", nil }

func parse(t *testing.T, text string) []proc.Mapping {
	t.Helper()
	mappings, err := proc.ParseMaps([]byte(text))
	require.NoError(t, err)
	return mappings
}

func TestAnInstructionGivesATypeThatFits(t *testing.T) {
	const source = "struct node { long key; struct node *next; }; struct node *step(struct node *n) { return n->next; }"
	const bias, start = 0x100000, 0x900000
	dir := t.TempDir()
	library := filepath.Join(dir, "step.so")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "step.c"), []byte(source), 0o600))
	compile := exec.Command(testenv.Program(t, "gcc"), "-g", "-O2", "-fcf-protection=none", "-shared", "-fPIC", "step.c", "-o", library)
	compile.Dir = dir
	require.NoError(t, compile.Run())
	file, err := elf.Open(library)
	require.NoError(t, err)
	symbols, err := file.DynamicSymbols()
	require.NoError(t, err)
	require.NoError(t, file.Close())
	var pc uint64
	for _, s := range symbols {
		if s.Name == "step" {
			pc = bias + s.Value
		}
	}

	m := place.New(libc.Glibc, func(m *proc.Mapping) *symbol.Object { return symbol.NewResolver(symbol.Config{}).Open(m.Path, "") })
	defer m.Release()
	m.Update(parse(t, "100000-102000 r-xp 00000000 00:01 7 "+library+"\n900000-910000 rw-p 00000000 00:00 0\n"))
	r := place.NewResolver(m, unknownSites{})
	for name, tc := range map[string]struct {
		size, offset uint64
		want         string
	}{
		"whole block":         {16, 8, "next"},
		"inside a pool":       {4096, 808, "next"},
		"no block":            {0, 8, "next"},
		"starts before block": {16, 0, ""},
		"ends after block":    {12, 8, ""},
	} {
		q := place.Query{Address: start + tc.offset, PC: pc}
		if tc.size > 0 {
			q.Block = heap.Block{Address: start, Size: tc.size, Site: 1}
		}
		require.Equal(t, tc.want, r.Resolve(q).Part.Path, name)
	}
}

func TestAMapRemembersWhatIsGone(t *testing.T) {
	m := place.New(libc.Glibc, func(*proc.Mapping) *symbol.Object { return nil })
	m.Update(parse(t, "10000-30000 r--p 00000000 00:01 7 /old\n50000-60000 rw-p 00000000 00:00 0\n"))
	m.AddThread(place.Thread{ID: 5, StackPointer: 0x5f000}, nil)
	m.Update(parse(t, "20000-30000 r--p 00000000 00:01 8 /new\n"))
	r := place.NewResolver(m, unknownSites{})
	at := func(address uint64) *model.Place { return r.Describe(r.Resolve(place.Query{Address: address})) }
	require.Equal(t, "/old", at(0x1ffff).Mapping)
	require.Equal(t, "/new", at(0x20000).Mapping)
	require.Equal(t, model.UnknownMemory, at(0x30000).Location)
	require.Equal(t, 5, at(0x51000).Thread)
	m.AddThread(place.Thread{ID: 6, StackPointer: 0x5e000}, nil)
	require.Equal(t, 6, at(0x51000).Thread)
}
