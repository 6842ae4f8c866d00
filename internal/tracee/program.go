package tracee

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"memtrack/internal/analysis"
	"memtrack/internal/base/lines"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol"
	"memtrack/wire"
)

// A program is the files that a process runs, and whether they are the user's.
type program struct {
	config  *Config
	process *process
	ledger  *ledger.Ledger
	// own is set once the process is known to have loaded a module of the user's. Any goroutine may read it.
	own atomic.Bool
	// ofRoot is set for the root and its forks, which count as the user's if no other program runs in the tree.
	ofRoot bool
	// paths holds the real path of each module that the process is known to have loaded.
	paths map[string]bool
	// modules has the file of each module in the ledger's stacks.
	modules []analysis.Module
	pools   pools
}

func (p *program) mayBeOwn() bool { return p.ofRoot || p.own.Load() }

// executable returns a real path, or "" before the process has sent it.
func (p *program) executable() string {
	path := p.ledger.Program().Executable
	if path == "" {
		return ""
	}
	return p.config.Files.RealPath(proc.TrimDeleted(path))
}

// library returns the path of memtrack's own library in the process.
func (p *program) library() string {
	if libraries := p.ledger.Program().Libraries; len(libraries) > 0 {
		return p.config.Files.RealPath(libraries[0].Path)
	}
	return "libmemtrack.so"
}

// name is how messages call the process.
func (p *program) name() string {
	return fmt.Sprintf("%s (pid %d)", lines.Printable(filepath.Base(p.executable())), p.process.shownPID())
}

func (p *program) notePath(path string) {
	if !p.paths[path] && filepath.IsAbs(path) {
		p.paths[path] = true
		if !p.own.Load() && p.config.Policy.OwnsModule(path) {
			p.own.Store(true)
		}
	}
}

// noteStartup notes the executable and the libraries that were loaded with it.
func (p *program) noteStartup() {
	executable := p.executable()
	p.notePath(executable)
	// An executable with AddressSanitizer's runtime linked in may keep that out of the symbols that the library sees.
	if p.process.hasFlag(wire.FlagOwnMalloc) {
		object := p.config.Files.Resolver.Open(executable, "", executable)
		if _, found := object.FunctionAddress("__asan_init"); found {
			p.process.impliedFlags |= wire.FlagSanitizer
		}
		object.Release()
	}
	libraries := p.ledger.Program().Libraries
	for _, library := range libraries[min(1, len(libraries)):] {
		p.notePath(p.config.Files.RealPath(library.Path))
	}
}

// noteMappings notes the libraries that were opened later and have never allocated.
func (p *program) noteMappings(mappings []proc.Mapping) {
	for i := range mappings {
		m := &mappings[i]
		// Generated code is often mapped from a memfd or a scratch file, which is nobody's module.
		isLibrary := m.Executable && !m.Shared && strings.Contains(filepath.Base(m.Path), ".so")
		if isLibrary && !p.process.layout.Library.Contains(m.Start) {
			p.notePath(m.Path)
		}
	}
}

func (p *program) procDirectory() string { return fmt.Sprintf("/proc/%d/", proc.Listed(p.process.pid)) }

// openModule opens a module's file as soon as its record arrives, before the program can delete it.
func (p *program) openModule(loaded stacks.Module) {
	directory := p.procDirectory()
	var path string
	var fallbacks []string
	switch descriptor, isDescriptor := strings.CutPrefix(loaded.Name, "/proc/self/"); {
	case isDescriptor:
		path, fallbacks = loaded.Name, []string{directory + descriptor}
	case loaded.Name != "":
		path = p.config.Files.RealPath(loaded.Name)
	case loaded.BuildID != "":
		path, fallbacks = p.executable(), []string{directory + "exe"}
	default:
		// Without a build ID, nothing would show that /proc's link leads to a program that the process has run since.
		path = p.executable()
	}
	candidates := append([]string{path, directory + "root" + path}, fallbacks...)
	object := p.config.Files.Resolver.Open(path, loaded.BuildID, candidates...)
	p.modules = append(p.modules, analysis.Module{Path: path, Object: object})
	if !p.process.layout.Library.Contains(loaded.Start) {
		p.notePath(path)
	}
}

// openMapped opens the file that a mapping was made from, and not another that has since taken its name.
func (p *program) openMapped(mapping *proc.Mapping) *symbol.Object {
	loaded := p.ledger.Stacks().Modules
	for i, module := range slices.Backward(p.modules) {
		if module.Path == mapping.Path && span.Pages(loaded[i].Range).Start == mapping.Start {
			return module.Object.Retain()
		}
	}
	directory := p.procDirectory()
	for _, candidate := range []string{
		mapping.Path, directory + "root" + mapping.Path, directory + "exe",
		fmt.Sprintf("%smap_files/%x-%x", directory, mapping.Start, mapping.End),
	} {
		var stat unix.Stat_t
		isFile := unix.Stat(candidate, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG
		// An overlay file system may put a number of its own in an inode's high bits.
		if isFile && uint32(stat.Ino) == uint32(mapping.Inode) {
			return p.config.Files.Resolver.Open(mapping.Path, "", candidate)
		}
	}
	return p.config.Files.Resolver.Open(mapping.Path, "", "")
}

// executableFunction returns the address of a function in the executable, or 0.
func (p *program) executableFunction(name string) uint64 {
	for i, loaded := range p.ledger.Stacks().Modules {
		if loaded.Name == "" {
			if address, found := p.modules[i].Object.FunctionAddress(name); found {
				return loaded.Bias + address
			}
		}
	}
	return 0
}

func (p *program) closeModules() {
	for _, module := range p.modules {
		module.Object.Release()
	}
	p.modules = nil
}
