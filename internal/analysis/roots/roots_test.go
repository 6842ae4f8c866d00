package roots_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/analysis/roots"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
	"memtrack/internal/testenv/libctest"
	"memtrack/wire"
)

func processOf(s *libctest.Subject) *roots.Process {
	table := heap.New()
	table.Add(s.Value("small"), 20, 1, 1, false)
	// The block is shorter than its chunk, as after realloc has shrunk it.
	table.Add(s.Value("mapped"), 1<<20-8, 2, 1, false)
	p := &roots.Process{
		Memory: s.Memory, Mappings: s.Mappings, Layout: s.Layout, Libc: libc.Of(&s.Layout),
		Blocks: table.Index(), Threaded: true,
	}
	for _, name := range []string{"main", "running"} {
		p.Threads = append(p.Threads, proc.Thread{ThreadPointer: s.Value(name + ".tp"), StackPointer: s.Value(name + ".sp")})
	}
	return p
}

// Each case changes one thing about the process, and names the memory that thereby becomes a root or stops being one.
// All the other memory must stay as it is in the plain case.
func TestFind(t *testing.T) {
	s := libctest.Start(t)
	// The program prints only the start of the mapped block, and of the record that holds a thread's result.
	derived := map[string]uint64{"mapped.tail": s.Value("mapped") + 1<<20 - 8, "finished.record": s.Value("finished.tp") + 0x400}
	at := func(name string) uint64 {
		if address, ok := derived[name]; ok {
			return address
		}
		return s.Value(name)
	}
	word := func(name string) span.Range { return span.Range{Start: at(name), End: at(name) + 8} }
	plainRoots := []string{
		"data", "bss", "relocated", "argv", "main.local", "main.tls", "running.local", "running.tls", "finished.record",
		"anonymous.written", "protected.written", "file.written", "shared.written", "shared.unwritten",
	}
	plainHoles := []string{
		"constant", "code", "main.dead", "running.dead", "finished.local", "finished.tls", "joined.local", "joined.tls",
		"joined.tp", "anonymous.unwritten", "file.unwritten", "inaccessible.written", "rings.written",
		"small", "mapped", "mapped.tail", "binned", "arena", "running.block", "sbrk",
	}
	for name, tc := range map[string]struct {
		change       func(p *roots.Process)
		gained, lost []string
	}{
		"plain": {change: func(*roots.Process) {}},
		"memtrack's own memory": {
			change: func(p *roots.Process) {
				p.Layout.Library = word("data")
				p.Claims[wire.OwnerMemtrack] = span.Of(word("anonymous.written"))
			},
			lost: []string{"data", "anonymous.written"},
		},
		"another allocator's memory": {
			change: func(p *roots.Process) {
				p.Allocator = word("bss")
				p.Claims[wire.OwnerAllocator] = span.Of(word("anonymous.written"))
			},
			lost: []string{"bss", "anonymous.written"},
		},
		"the program's part of the break": {
			change: func(p *roots.Process) { p.Claims[wire.OwnerProgram] = span.Of(word("sbrk")) },
			gained: []string{"sbrk"},
		},
		"registered ranges count if they are readable": {
			change: func(p *roots.Process) {
				p.Registered = span.Of(word("small"), word("constant"), word("inaccessible.written"))
			},
			gained: []string{"small", "constant"},
		},
		"a heap with unknown blocks": {
			change: func(p *roots.Process) { p.WholeHeap = true },
			gained: []string{"mapped.tail", "binned", "running.block", "sbrk"},
		},
		"a sampled heap": {
			change: func(p *roots.Process) { p.Sampled = true },
			gained: []string{"small", "mapped", "mapped.tail", "binned", "running.block", "sbrk"},
		},
		"a thread that may have frames below its stack pointer": {
			change: func(p *roots.Process) { p.Threads[1].WholeStack = true },
			gained: []string{"running.dead"},
		},
		"a thread that runs on another stack": {
			change: func(p *roots.Process) { p.Threads[0].StackPointer = at("anonymous.unwritten") },
			gained: []string{"main.dead"},
		},
		"the main thread has exited": {
			change: func(p *roots.Process) { p.Threads = p.Threads[1:] },
			lost:   []string{"main.local"},
		},
		"a fork keeps its parent's threads, unless they were joined": {
			change: func(p *roots.Process) { p.Threads, p.Forked = p.Threads[1:], true },
			gained: []string{"main.dead", "finished.local", "finished.tls"},
		},
		"threads and their heaps are looked for only if there may be some": {
			change: func(p *roots.Process) { p.Threaded = false },
			gained: []string{"finished.local", "finished.tls", "joined.local", "joined.tls", "joined.tp", "running.block"},
		},
		"without pagemap": {
			change: func(p *roots.Process) { p.Memory = &proc.Memory{Files: proc.NoFiles(), TID: s.Memory.TID} },
			gained: []string{"anonymous.unwritten", "file.unwritten"},
			lost:   []string{"relocated"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := processOf(s)
			tc.change(p)
			found := roots.Find(p)
			for _, name := range slices.Concat(plainRoots, plainHoles) {
				want := slices.Contains(tc.gained, name) || slices.Contains(plainRoots, name) && !slices.Contains(tc.lost, name)
				assert.Equal(t, want, found.Contains(at(name)), "whether %s is a root", name)
			}
		})
	}
}

func TestSurveyAndConstant(t *testing.T) {
	s := libctest.Start(t)
	marks := roots.Survey(processOf(s))
	var pointers []uint64
	for _, thread := range []string{"main", "running", "finished", "joined"} {
		pointers = append(pointers, s.Value(thread+".tp"))
	}
	require.ElementsMatch(t, pointers, marks.ThreadPointers)

	sets := map[string]span.Set{
		"break": marks.Break, "heaps": span.Of(marks.Heaps...), "stacks": marks.Stacks, "constant": roots.Constant(s.Mappings),
	}
	for name, want := range map[string]string{
		"small": "break", "running.block": "heaps", "constant": "constant", "relocated": "constant",
		"main.dead": "stacks", "running.local": "stacks", "finished.local": "stacks", "joined.local": "stacks",
		"mapped": "", "bss": "", "anonymous.written": "", "protected.written": "",
	} {
		for kind, set := range sets {
			assert.Equal(t, kind == want, set.Contains(s.Value(name)), "whether %s is in %s", name, kind)
		}
	}
}

func TestDevicesAreNotRead(t *testing.T) {
	for path, want := range map[string]bool{
		"/dev/zero": true, "/dev/shm/queue": true, "/dev/hugepages/pool": true, "/home/data": true,
		"/dev/dri/card0": false, "/sys/bus/pci/resource0": false, "anon_inode:[io_uring]": false, "[vvar]": false,
	} {
		mapping := proc.Mapping{Range: span.Range{Start: 0x10000, End: 0x20000}, Readable: true, Writable: true, Path: path}
		found := roots.Find(&roots.Process{
			Memory: &proc.Memory{Files: proc.NoFiles()}, Mappings: []proc.Mapping{mapping}, Libc: libc.Glibc,
			Blocks: heap.New().Index(),
		})
		assert.Equal(t, want, found.Contains(mapping.Start), path)
	}
}
