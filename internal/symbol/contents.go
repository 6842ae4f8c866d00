package symbol

import (
	"bytes"

	"memtrack/internal/symbol/elffile"
)

// HasConstant reports whether the module's read-only data contains a text. That shows what code a stripped module has.
func (o *Object) HasConstant(text string) (found bool) {
	o.own.read(func(file *elffile.File) { found = bytes.Contains(file.Section(".rodata").Bytes(), []byte(text)) })
	return found
}
