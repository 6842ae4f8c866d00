package symbol

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/hex"
	"hash/crc32"
	"iter"
	"path/filepath"
	"slices"

	"memtrack/internal/symbol/debugcache"
	"memtrack/internal/symbol/dwarfinfo"
	"memtrack/internal/symbol/elffile"
)

// A locator finds, checks and owns the files that hold one module's debug information.
type locator struct {
	config Config
	// module is the path that reports show.
	module string
	// holder is the file with the module's DWARF, from which the other links start.
	holder *elffile.File
	// whole has the debug files and supplements, which unlike a split file serve the whole module.
	whole []*elffile.File
	// splits holds the .dwo and .dwp files by path, with nil for those that are missing.
	splits map[string]*elffile.File
}

func (l *locator) close() {
	for _, file := range l.whole {
		file.Close()
	}
	for _, file := range l.splits {
		if file != nil {
			file.Close()
		}
	}
}

func (l *locator) overwritten() bool {
	return slices.ContainsFunc(l.whole, (*elffile.File).Overwritten)
}

// debugFile searches for the separate debug file where gdb does, in gdb's order. If no match has DWARF, it returns the
// first, for its symbol table. own is the module's file, or nil if that is gone.
func (l *locator) debugFile(own *elffile.File, buildID string) (best *elffile.File) {
	name, checksum := debugLink(own)
	matches := func(file *elffile.File) bool {
		// Comparing IDs spares reading the whole file, and survives dwz and compression.
		if id := file.BuildID(); id != "" && buildID != "" {
			return id == buildID
		}
		return name != "" && crc32.ChecksumIEEE(file.Bytes()) == checksum
	}
	var linked []string
	if name != "" {
		dir := filepath.Dir(l.module)
		linked = []string{filepath.Join(dir, name), filepath.Join(dir, ".debug", name)}
		for _, debugDir := range l.config.DebugDirs {
			linked = append(linked, filepath.Join(debugDir, dir, name))
		}
	}
	for file := range l.search(buildID, linked, matches) {
		if dwarfinfo.Present(file) {
			return file
		}
		best = cmp.Or(best, file)
	}
	return best
}

// search yields the files that match: by build ID, then among paths, then from the fetcher.
func (l *locator) search(buildID string, paths []string, matches func(*elffile.File) bool) iter.Seq[*elffile.File] {
	return func(yield func(*elffile.File) bool) {
		try := func(path string) (more bool) {
			file, err := elffile.Open(path)
			if err != nil {
				return true
			}
			matched := false
			elffile.Guard(func() { matched = matches(file) })
			if !matched {
				file.Close()
				return true
			}
			l.whole = append(l.whole, file)
			return yield(file)
		}
		var byID []string
		if debugcache.IsBuildID(buildID) {
			for _, dir := range l.config.DebugDirs {
				byID = append(byID, filepath.Join(dir, ".build-id", buildID[:2], buildID[2:]+".debug"))
			}
		}
		for _, path := range append(byID, paths...) {
			if !try(path) {
				return
			}
		}
		if l.config.Fetcher != nil && debugcache.IsBuildID(buildID) {
			if path, err := l.config.Fetcher.DebugFile(buildID); err == nil {
				try(path)
			}
		}
	}
}

// Supplement implements [dwarfinfo.Links].
func (l *locator) Supplement() *elffile.File {
	name, id := supplementLink(l.holder)
	if name == "" || id == "" {
		return nil
	}
	paths := []string{name}
	if !filepath.IsAbs(name) {
		paths[0] = filepath.Join(l.holderDir(), name)
	} else if rest, err := filepath.Rel(defaultDebugDir, name); err == nil && filepath.IsLocal(rest) {
		for _, dir := range l.config.DebugDirs {
			paths = append(paths, filepath.Join(dir, rest))
		}
	}
	for file := range l.search(id, paths, func(file *elffile.File) bool {
		_, checksum := standardSupplementLink(file)
		return file.BuildID() == id || checksum == id
	}) {
		return file
	}
	return nil
}

// holderDir returns the directory that the holder is really in. The entries of .build-id are often symbolic links.
func (l *locator) holderDir() string {
	if l.holder.Path == "" {
		return filepath.Dir(l.module)
	}
	if target, err := filepath.EvalSymlinks(l.holder.Path); err == nil {
		return filepath.Dir(target)
	}
	return filepath.Dir(l.holder.Path)
}

// SplitFiles implements [dwarfinfo.Links].
func (l *locator) SplitFiles(name, compDir string) iter.Seq[*elffile.File] {
	paths := []string{l.module + ".dwp"}
	if l.holder.Path != "" {
		paths = append(paths, l.holder.Path+".dwp")
	}
	if filepath.IsAbs(name) {
		paths = append(paths, name)
	} else {
		paths = append(paths, filepath.Join(compDir, name), filepath.Join(filepath.Dir(l.module), name))
	}
	paths = append(paths, filepath.Join(filepath.Dir(l.module), filepath.Base(name)))
	return func(yield func(*elffile.File) bool) {
		for _, path := range paths {
			file, tried := l.splits[path]
			if !tried {
				file, _ = elffile.Open(path) // Most of the paths do not exist.
				l.splits[path] = file
			}
			if file != nil && !yield(file) {
				return
			}
		}
	}
}

// debugLink reads .gnu_debuglink: a name, padding, and the CRC of the file of that name.
func debugLink(file *elffile.File) (name string, checksum uint32) {
	if file == nil {
		return "", 0
	}
	c := file.Section(".gnu_debuglink").At(0)
	name = string(c.Text())
	c.Skip(-c.Pos % 4)
	checksum = uint32(c.Fixed(4))
	if c.Failed {
		return "", 0
	}
	return name, checksum
}

// supplementLink reads .gnu_debugaltlink, a path and then a build ID, or its standard successor.
func supplementLink(file *elffile.File) (name, id string) {
	if path, rawID, ok := bytes.Cut(file.Section(".gnu_debugaltlink").Bytes(), []byte{0}); ok {
		return string(path), hex.EncodeToString(rawID)
	}
	return standardSupplementLink(file)
}

// standardSupplementLink reads .debug_sup. A supplement has that section too, with the same checksum and no name.
func standardSupplementLink(file *elffile.File) (name, checksum string) {
	c := file.Section(".debug_sup").At(3) // After the version and the is_supplementary flag.
	path, id := c.Text(), c.Bytes(c.ULEB())
	if c.Failed {
		return "", ""
	}
	return string(path), hex.EncodeToString(id)
}

// debugInfo is a module's DWARF, and the symbol table of its separate debug file. Either may be nil.
type debugInfo struct {
	files   locator
	dwarf   *dwarfinfo.Data
	symbols *elffile.Table
	// embedded is set when the DWARF is in the module's own file.
	embedded bool
}

// load finds the files and reads none of their DWARF. own is the module's file, or nil if that is gone.
func (d *debugInfo) load(own *elffile.File, buildID string) {
	holder := own
	d.embedded = own != nil && dwarfinfo.Present(own)
	if !d.embedded {
		holder = d.files.debugFile(own, buildID)
		if holder == nil {
			return
		}
		d.symbols = holder.Table(elf.SHT_SYMTAB)
	}
	d.files.holder = holder
	d.dwarf = dwarfinfo.New(holder, &d.files)
}

// read calls a function with the DWARF inside a guard, unless there is none.
func (d *debugInfo) read(read func(*dwarfinfo.Data)) {
	if d.dwarf != nil {
		elffile.Guard(func() { read(d.dwarf) })
	}
}

// symbolAt returns the debug file's symbol that covers an address.
func (d *debugInfo) symbolAt(class elffile.Class, address uint64) (symbol elffile.Symbol, ok bool) {
	elffile.Guard(func() { symbol, ok = d.symbols.Find(class, address) })
	return symbol, ok
}
