// Package proc looks at other processes through the kernel: their mappings, memory, threads and ends.
package proc

import (
	"bytes"
	"fmt"
	"sort"
	"strconv"
	"strings"

	"memtrack/internal/base/span"
)

// A Mapping is a line of /proc/PID/maps.
type Mapping struct {
	span.Range
	Readable, Writable, Executable, Shared bool
	Offset, Inode                          uint64
	// Path is empty for anonymous memory, or a name in brackets such as [heap].
	Path string
}

// Anonymous reports whether no file lies behind the mapping.
func (m *Mapping) Anonymous() bool { return !strings.HasPrefix(m.Path, "/") }

// PrivateAnonymous reports whether the mapping is plain private memory, whether or not it is accessible.
func (m *Mapping) PrivateAnonymous() bool {
	return !m.Shared && (m.Inode == 0 && m.Anonymous() || m.Path == "/anon_hugepage")
}

// IsZeroFilled reports whether the mapping's pages are blank until the process writes to them. The kernel's own, such
// as [vdso], are not.
func (m *Mapping) IsZeroFilled() bool {
	return m.PrivateAnonymous() && (!strings.HasPrefix(m.Path, "[") ||
		m.Path == "[heap]" || m.Path == "[stack]" || strings.HasPrefix(m.Path, "[anon:"))
}

// PrivateData reports whether the mapping is private, anonymous, readable and writable, as heaps and stacks are.
func (m *Mapping) PrivateData() bool { return m.Readable && m.Writable && m.PrivateAnonymous() }

// Find returns the mapping that holds an address, or nil. The mappings are in address order, as the kernel lists them.
func Find(mappings []Mapping, address uint64) *Mapping {
	i := sort.Search(len(mappings), func(i int) bool { return mappings[i].End > address })
	if i < len(mappings) && mappings[i].Contains(address) {
		return &mappings[i]
	}
	return nil
}

// Select returns the addresses of the mappings that pass a test.
func Select(mappings []Mapping, wanted func(*Mapping) bool) span.Set {
	var ranges []span.Range
	for i := range mappings {
		if wanted(&mappings[i]) {
			ranges = append(ranges, mappings[i].Range)
		}
	}
	return span.Of(ranges...)
}

// ParseMaps reads the text of /proc/PID/maps.
func ParseMaps(text []byte) ([]Mapping, error) {
	mappings := make([]Mapping, 0, bytes.Count(text, []byte("\n")))
	for line := range strings.Lines(string(text)) {
		m, ok := parseMapping(strings.TrimSuffix(line, "\n"))
		if !ok {
			return nil, fmt.Errorf("not a line of a memory map: %q", line)
		}
		mappings = append(mappings, m)
	}
	return mappings, nil
}

func parseMapping(line string) (m Mapping, ok bool) {
	ok = true
	field := func(separator string) (text string) {
		text, line, _ = strings.Cut(line, separator)
		return text
	}
	number := func(separator string, base int) uint64 {
		value, err := strconv.ParseUint(field(separator), base, 64)
		ok = ok && err == nil
		return value
	}
	m.Start, m.End = number("-", 16), number(" ", 16)
	mode := field(" ")
	m.Offset = number(" ", 16)
	field(" ")
	m.Inode = number(" ", 10)
	m.Path = TrimDeleted(strings.ReplaceAll(strings.TrimLeft(line, " "), `\012`, "\n"))
	if !ok || len(mode) != 4 {
		return m, false
	}
	m.Readable, m.Writable, m.Executable, m.Shared = mode[0] == 'r', mode[1] == 'w', mode[2] == 'x', mode[3] == 's'
	return m, true
}

// TrimDeleted removes the note that the kernel puts after the path of a file that has been unlinked.
func TrimDeleted(path string) string { return strings.TrimSuffix(path, " (deleted)") }
