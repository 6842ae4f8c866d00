package recording

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"unsafe"
)

var (
	errTooLarge = errors.New("it would take far more memory than its size warrants")
	errShort    = errors.New("a chunk holds less than it says")
)

// A budget limits the memory that reading may take. It grows with the file's size, so that a small damaged file cannot
// cause a huge allocation.
type budget struct{ spent, allowed int64 }

func (b *budget) allowFor(fileSize int64) {
	const minBytes, perByte, maxBytes = 256 << 20, 1024, 8 << 30
	b.allowed = min(minBytes+perByte*fileSize, maxBytes)
}

func (b *budget) left() int64 { return b.allowed - b.spent }

// A decoder reads the contents of a chunk. It remembers its first error, and returns zeros from then on.
type decoder struct {
	data   []byte
	names  []string
	budget *budget
	err    error
}

func (d *decoder) fail(err error) {
	d.err = cmp.Or(d.err, err)
	d.data = nil
}

// spend charges the budget for count items of a size, and reports whether reading may go on.
func (d *decoder) spend(count int, size uintptr) bool {
	d.budget.spent += int64(count) * int64(size)
	if d.budget.left() < 0 {
		d.fail(errTooLarge)
	}
	return d.err == nil
}

func (d *decoder) number() uint64 {
	value, size := binary.Uvarint(d.data)
	if size <= 0 {
		d.fail(errShort)
		return 0
	}
	d.data = d.data[size:]
	return value
}

func (d *decoder) signed() int64 {
	zigzag := d.number()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (d *decoder) changed(from uint64) uint64 { return from + uint64(d.signed()) }

// below reads an index that must be less than limit. The error calls the indexed item what.
func (d *decoder) below(limit int, what string) int {
	return d.within(int64(d.number()), 0, limit, what)
}

// within returns value if it is at least low and under limit, and else fails.
func (d *decoder) within(value int64, low, limit int, what string) int {
	if value < int64(low) || value >= int64(limit) {
		d.fail(fmt.Errorf("it refers to %s that it does not have", what))
		return 0
	}
	return int(value)
}

// count reads the length of a list whose entries each take a byte or more.
func (d *decoder) count() int {
	count := d.number()
	if count > uint64(len(d.data)) {
		d.fail(errShort)
		return 0
	}
	return int(count)
}

// extend adds count zero values to a list, if the budget has room for them.
func extend[T any](d *decoder, list []T, count int) []T {
	var value T
	if count <= 0 || !d.spend(count, unsafe.Sizeof(value)) {
		return list
	}
	return append(list, make([]T, count)...)
}

func (d *decoder) bytes() []byte {
	count := d.count()
	data := d.data[:count]
	d.data = d.data[count:]
	return data
}

func (d *decoder) name() string {
	if number := d.below(len(d.names)+1, "a string"); number > 0 {
		return d.names[number-1]
	}
	text := d.bytes()
	if !d.spend(1, uintptr(len(text))+unsafe.Sizeof("")) {
		return ""
	}
	d.names = append(d.names, string(text))
	return d.names[len(d.names)-1]
}

// unmarshal decodes JSON. It first charges for each element of each array, because two bytes of JSON can make the
// decoder allocate a large struct.
func (d *decoder) unmarshal(data []byte, value any) {
	const perElement = 256
	if !d.spend(countElements(data), perElement) {
		return
	}
	if err := json.Unmarshal(data, value); err != nil {
		d.fail(errors.New("its JSON is not that of a report"))
	}
}

func countElements(document []byte) (count int) {
	var open []byte
	for i, quoted := 0, false; i < len(document); i++ {
		switch c := document[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[':
			count++
			open = append(open, c)
		case c == '{':
			open = append(open, c)
		case len(open) == 0:
		case c == ']' || c == '}':
			open = open[:len(open)-1]
		case c == ',' && open[len(open)-1] == '[':
			count++
		}
	}
	return count
}
