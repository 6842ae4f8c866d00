package tracee

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"memtrack/internal/base/lines"
	"memtrack/internal/model"
	"memtrack/wire"
)

// switchablePools are recognised by a function of their module. Once a pool is switched off, that module maps no memory
// for it, and so is not among the ledger's PoolModules.
var switchablePools = []struct{ function, hint string }{
	{"PyObject_Malloc", model.PoolHint("Python keeps small objects in a pool", "set PYTHONMALLOC=malloc")},
	{"zend_mm_startup", model.PoolHint("PHP keeps what emalloc gives in a pool", "set USE_ZEND_ALLOC=0")},
}

var slicesHint = model.PoolHint("GLib keeps a pointer to every slice", "take debug-blocks out of G_SLICE")

// staticAllocators are recognised by a text that every version has, whatever prefix its functions were given.
var staticAllocators = []struct{ name, text string }{
	{"mimalloc", "mimalloc: error: "},
	{"jemalloc", "<jemalloc>: "},
	{"tcmalloc", "TCMALLOC_RELEASE_RATE"},
}

// pools is what is known of the allocators that a process has besides those that the library hooks.
type pools struct {
	// examined counts the ledger's PoolModules that the other fields account for.
	examined int
	hints    []string
	// allocator names one that is linked into a module of the user's, or is "". module is that module's path.
	allocator, module string
}

func (p *program) examinePools() {
	paths := p.ledger.Program().PoolModules
	for _, path := range paths[p.pools.examined:] {
		if path == "" {
			path = p.executable()
		}
		p.examinePool(p.config.Files.RealPath(path))
	}
	p.pools.examined = len(paths)
}

func (p *program) examinePool(path string) {
	p.notePath(path)
	object := p.config.Files.Resolver.Open(path, "", path, p.procDirectory()+"root"+path)
	defer object.Release()
	// These come first, because Python has a mimalloc linked into it that it does not use.
	for _, pool := range switchablePools {
		if _, found := object.FunctionAddress(pool.function); found {
			p.pools.hints = append(p.pools.hints, pool.hint)
			return
		}
	}
	for _, allocator := range staticAllocators {
		if p.config.Policy.OwnsModule(path) && object.HasConstant(allocator.text) {
			p.pools.allocator, p.pools.module = allocator.name, path
		}
	}
}

// describePools adds a hint for each pool that the user could switch off. An allocator of the user's that no hook sees
// keeps an exact run from being clean. What was seen still holds, because that allocator's memory counts as roots.
func (p *program) describePools(o *Outcome) {
	p.examinePools()
	o.Process.Hints = slices.Clone(p.pools.hints)
	if p.process.hasFlag(wire.FlagDebugsSlices) {
		o.Process.Hints = append(o.Process.Hints, slicesHint)
	}
	if p.pools.allocator == "" {
		return
	}
	const format = "%s uses a %s that is linked into %s, whose blocks were not checked; " +
		"link that allocator as a shared library, or name that file in --skip"
	problem := fmt.Sprintf(format, p.name(), p.pools.allocator, lines.Printable(filepath.Base(p.pools.module)))
	if p.config.sampled() {
		o.Warn(problem)
	} else {
		o.Process.Fault = cmp.Or(o.Process.Fault, problem)
	}
}
