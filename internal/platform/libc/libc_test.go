package libc_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
	"memtrack/internal/testenv/libctest"
	"memtrack/wire"
)

// TestAgainstTheRealLibrary compares what is read from outside a process with what the process says of itself.
func TestAgainstTheRealLibrary(t *testing.T) {
	s := libctest.Start(t)
	library, p := libc.Of(&s.Layout), libc.NewProcess(s.Memory, s.Mappings, &s.Layout)

	t.Run("threads", func(t *testing.T) {
		threads := library.ListThreads(p)
		for name, released := range map[string]bool{"running": false, "finished": false, "joined": true} {
			pointer := s.Value(name + ".tp")
			thread := threads[pointer]
			assert.Equal(t, library.ReadThread(p, pointer), thread, name)
			assert.Equal(t, released, thread.Released, name)
			assert.True(t, thread.Dead.Contains(s.Value(name+".local")), name)
			assert.Equal(t, released, thread.Dead == thread.Stack, name)
		}
		for _, name := range []string{"main", "running"} {
			assert.EqualValues(t, s.Value(name+".tid"), library.ThreadID(s.Memory, s.Value(name+".tp")), name)
		}
		assert.Zero(t, library.ReadThread(p, s.Value("main.tp")).Stack)
		assert.Zero(t, library.ReadThread(p, s.Value("anonymous.written")))
	})

	t.Run("TLS", func(t *testing.T) {
		offset := s.Value("main.tls") - s.Value("tls.block")
		for _, name := range []string{"main", "running"} {
			pointer, variable := s.Value(name+".tp"), s.Value(name+".tls")
			assert.Equal(t, variable-offset, library.TLSBlock(s.Memory, pointer, s.Value("tls.index")), name)
			assert.Zero(t, library.TLSBlock(s.Memory, pointer, 1000), name)
			assert.True(t, library.StaticTLS(pointer, 8).Contains(variable), name)
		}
	})

	t.Run("slop is what malloc_usable_size gives", func(t *testing.T) {
		slop := libc.SlopOf(library, &s.Layout)
		for name, size := range map[string]uint64{"small": 20, "mapped": 1 << 20} {
			r := slop.Extent(s.Value(name), size)
			assert.Equal(t, s.Value(name)-slop.HeaderBytes(), r.Start, name)
			usable := slop.Usable(proc.Words(s.Memory, r.Start, int(span.Len(r))/8), size)
			assert.EqualValues(t, s.Value(name+".usable"), 8*len(usable), name)
		}
	})

	t.Run("heaps", func(t *testing.T) {
		assert.True(t, library.MainArena(p).Contains(s.Value("arena")))
		heaps, guessed := span.Of(library.ThreadHeaps(p)...), library.GuessHeaps(s.Mappings)
		assert.True(t, heaps.Contains(s.Value("running.block")))
		assert.Equal(t, guessed, heaps.With(proc.Find(s.Mappings, s.Value("small")).Range))
	})

	block := s.Value("mapped")
	mapped := span.Range{Start: block - 16, End: block + s.Value("mapped.usable")}
	t.Run("a mapped chunk", func(t *testing.T) {
		around := func(at uint64) span.Range { return library.MappedChunk(s.Memory, proc.Find(s.Mappings, at), at) }
		assert.True(t, library.MayBeMapped(block))
		assert.Equal(t, mapped, around(block+500_000))
		assert.Zero(t, around(s.Value("anonymous.written")))
		assert.Zero(t, around(s.Value("small")))
	})

	t.Run("chunks", func(t *testing.T) {
		heap, small := library.ReadHeap(p, library.ThreadHeaps(p)), s.Value("small")
		chunk, ok := heap.Chunk(small, 20)
		require.True(t, ok)
		assert.Equal(t, libc.Chunk{Range: span.Range{Start: small - 16, End: small + 16}, HeaderBytes: 8}, chunk)
		chunk, ok = heap.Chunk(block, 1<<20)
		require.True(t, ok)
		assert.Equal(t, libc.Chunk{Range: mapped, HeaderBytes: 16, Mapped: true}, chunk)
		_, ok = heap.Chunk(small, 25)
		assert.False(t, ok, "the block does not fit its chunk")
		assert.Equal(t, span.Of(mapped), heap.MappedChunks(span.Of(proc.Find(s.Mappings, block).Range)))

		main := span.Of(proc.Find(s.Mappings, small).Range)
		tls := []span.Range{library.StaticTLS(s.Value("main.tp"), 1024)}
		free := heap.Free(main.With(heap.Regions().Heaps...), main, nil, tls)
		assert.Zero(t, free.BrokenLists)
		assert.True(t, free.Bins.Contains(s.Value("binned")))
		assert.True(t, free.ThreadCaches.Contains(s.Value("cached")))
		assert.Len(t, free.Tops, len(heap.Regions().Heaps)+1)
		for _, name := range []string{"small", "guard", "running.block"} {
			assert.False(t, free.All().Contains(s.Value(name)), name)
		}
	})

	t.Run("the loader's memory", func(t *testing.T) {
		modules := span.Of(span.Pages(s.Layout.Loader), span.Pages(s.Layout.Libc))
		found := library.LoaderMemory(p, p.Data.Without(modules), 1024)
		assert.True(t, found.Contains(s.Value("main.tls")))
		assert.False(t, found.Contains(s.Value("anonymous.unwritten")))
	})
}

func parse(t *testing.T, text string) []proc.Mapping {
	mappings, err := proc.ParseMaps([]byte(text))
	require.NoError(t, err)
	return mappings
}

func TestGuessHeapsNeedsTheWholeReservation(t *testing.T) {
	want := span.Set{{Start: 0x1000, End: 0x2000}, {Start: 0x4000000, End: 0x4021000}}
	require.Equal(t, want, libc.Glibc.GuessHeaps(parse(t, "1000-2000 rw-p 00000000 00:00 0 [heap]\n"+
		"4000000-4021000 rw-p 00000000 00:00 0\n4021000-8000000 ---p 00000000 00:00 0\n"+
		"c000000-c021000 rw-p 00000000 00:00 0\nc021000-c022000 ---p 00000000 00:00 0\n")))
}

func TestOtherAllocators(t *testing.T) {
	mappings := parse(t, "1000-2000 r--p 00000000 00:01 1 /alloc/libc.so.6\n"+
		"2000-3000 r--p 00000000 00:01 2 /lib/libjemalloc.so.2\n3000-4000 r--p 00000000 00:01 3 /alloc/libapp.so\n")
	for i, want := range []struct {
		slop      libc.Slop
		dedicated span.Range
	}{{slop: libc.ChunkSlop}, {libc.SizeClassSlop, mappings[1].Range}, {slop: libc.SizeClassSlop}} {
		layout := &wire.Layout{Libc: mappings[0].Range, Allocator: mappings[i].Range}
		assert.Equal(t, want.slop, libc.SlopOf(libc.Glibc, layout), mappings[i].Path)
		assert.Equal(t, want.dedicated, libc.DedicatedAllocator(layout, mappings), mappings[i].Path)
	}
}

func TestExtentStaysInTheBlocksLastPage(t *testing.T) {
	const pageEnd = 1 << 20
	assert.EqualValues(t, pageEnd-16, libc.NoSlop.Extent(pageEnd-32, 20).End)
	assert.EqualValues(t, pageEnd, libc.ChunkSlop.Extent(pageEnd-32, 20).End)
	assert.EqualValues(t, pageEnd+640, libc.SizeClassSlop.Extent(pageEnd, 520).End)
	assert.EqualValues(t, pageEnd, libc.SizeClassSlop.Extent(pageEnd-528, 520).End)
}

func TestTrimStartFrames(t *testing.T) {
	layout := &wire.Layout{Libc: span.Range{Start: 'c', End: 'c' + 1}}
	// A letter is a frame, innermost first: u is the user's, c is libc's, and p is libpthread's.
	for stack, want := range map[string]string{
		"uuccu": "uu", "uucu": "uu", "ucc": "u", "upc": "u", "uccc": "uc", "cc": "c", "uu": "uu", "cu": "cu", "ucuu": "ucuu",
	} {
		depth := libc.Glibc.TrimStartFrames(layout, len(stack), func(i int) (uint64, string) {
			return uint64(stack[i]), map[byte]string{'p': "/lib/libpthread.so.0"}[stack[i]]
		})
		assert.Equal(t, want, stack[:depth], stack)
	}
}

func TestNames(t *testing.T) {
	for path, want := range map[string][3]bool{
		"/lib/libc.so.6": {true, false, true}, "/lib/libpthread-2.31.so": {true, false, true},
		"/lib64/ld-linux-x86-64.so.2": {false, true, true}, "/lib/libnss_files.so.2": {false, false, true},
		"/lib/libcrypto.so.3": {}, "/libc.so.6/libapp.so": {},
	} {
		assert.Equal(t, want, [3]bool{libc.IsLibrary(path), libc.IsLoader(path), libc.IsComponent(path)}, path)
	}
	for alias, want := range map[string]string{
		"__GI___strdup": "strdup", "_IO_new_fopen": "fopen", "__pthread_create_2_1": "pthread_create", "free": "free",
	} {
		assert.Equal(t, want, libc.PublicName(alias))
	}
	assert.Equal(t, "musl", libc.Unsupported("/lib/ld-musl-x86_64.so.1"))
	assert.Empty(t, libc.Unsupported("/lib64/ld-linux-x86-64.so.2"))
	assert.True(t, libc.CallerFrees("__GI___strdup"))
	assert.False(t, libc.CallerFrees("setlocale"))
}
