package symbol_test

import (
	"debug/elf"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/symbol"
	"memtrack/internal/symbol/elffile"
	"memtrack/internal/testenv"
)

func TestDamagedDWARFLeavesTheSymbols(t *testing.T) {
	testenv.Slow(t)
	for _, flags := range []string{"-gdwarf-5", "-gdwarf-4", "-gz"} {
		p := newProject(t).build("g++ -O2 -g " + flags + " shop.cc probe.o -o app")
		whole := p.read("app")
		file, err := elf.Open(p.path("app"))
		require.NoError(t, err)
		require.NoError(t, file.Close())
		random := rand.New(rand.NewPCG(1, 2))
		for _, section := range file.Sections {
			if !strings.HasPrefix(section.Name, ".debug_") {
				continue
			}
			for round := range 20 {
				damaged := slices.Clone(whole)
				for range 1 << (round % 10) {
					damaged[section.Offset+random.Uint64N(section.FileSize)] = byte(random.Uint32())
				}
				p.write("app", damaged)
				object := symbol.NewResolver(symbol.Config{}).Open(p.path("app"), "")
				for _, address := range p.calls {
					require.False(t, object.Frames(address)[len(object.Frames(address))-1].Inlined)
				}
				require.Equal(t, "main", object.FunctionName(p.calls["main"]))
				object.Discard()
			}
		}
	}
}

func TestUnreadableUnitFallsBackToSymbols(t *testing.T) {
	p := buildList(t, "")
	p.write("junk", []byte(strings.Repeat("\xfe", 4096)))
	p.run("objcopy --update-section .debug_info=junk app")
	p.requireNested(p.open(), "fill")
}

func FuzzFrames(f *testing.F) {
	p := buildList(f, "")
	whole := p.read("app")
	for _, seed := range [][]byte{whole, whole[:len(whole)/2], whole[:63], nil} {
		f.Add(seed, p.calls["nested"])
	}
	f.Fuzz(func(t *testing.T, contents []byte, address uint64) {
		path := t.TempDir() + "/app"
		require.NoError(t, os.WriteFile(path, contents, 0o600))
		object := symbol.NewResolver(symbol.Config{DebugDirs: []string{p.path("debug")}}).Open(path, "")
		defer object.Discard()
		frames := object.Frames(address)
		require.NotEmpty(t, frames)
		require.Equal(t, path, frames[0].Module)
		require.NotPanics(t, func() { object.OwnSymbol(elffile.Data, address) })
	})
}

func TestDamageCostsOnlyTheTypes(t *testing.T) {
	testenv.Slow(t)
	p := buildTyped(t, "gcc -O2", cSources)
	checks, whole := p.checks(), p.read("app")
	file, err := elf.Open(p.path("app"))
	require.NoError(t, err)
	require.NoError(t, file.Close())
	table, random := p.symbolAddress("app", "table"), rand.New(rand.NewPCG(3, 4))
	for _, name := range []string{".debug_info", ".debug_abbrev", ".debug_loclists", ".debug_rnglists", ".debug_str", ".text"} {
		section := file.Section(name)
		for round := 0; section != nil && round < 30; round++ {
			damaged := slices.Clone(whole)
			for range 1 << (round % 10) {
				damaged[section.Offset+random.Uint64N(section.FileSize)] = byte(random.Uint32())
			}
			p.write("app", damaged)
			object := symbol.NewResolver(symbol.Config{}).Open(p.path("app"), "")
			for _, c := range checks {
				c.answer(object)
			}
			v, found := object.Variable(table + 24)
			require.True(t, found)
			require.Equal(t, uint64(24), v.Offset)
			for _, field := range v.Type.Fields() {
				field.Type.Pointee().Fill(4096).At(100)
			}
			object.Discard()
		}
	}
}

func TestATypeOutlivesItsModule(t *testing.T) {
	p := buildTyped(t, "gcc -O0", cSources)
	object := symbol.NewResolver(symbol.Config{}).Open(p.path("app"), "")
	v, _ := object.Variable(p.symbolAddress("app", "head"))
	node := v.Type.Pointee()
	object.Discard()
	require.Equal(t, "name", node.At(16).Path)
	require.Nil(t, node.At(16).Type.Pointee())
}
