package symbol

import (
	"sync"

	"memtrack/internal/model"
	"memtrack/internal/symbol/elffile"
)

// An Object is one build of one executable or library. It is safe for concurrent use.
type Object struct {
	resolver   *Resolver
	key        objectKey
	handle     *elffile.Handle
	references int

	mu     sync.Mutex
	tables *tables
}

// Release gives up the reference that Open returned.
func (o *Object) Release() { o.resolver.release(o).close() }

func (o *Object) close() {
	if o == nil || o.handle == nil {
		return
	}
	o.handle.Close()
	if o.tables != nil {
		o.tables.file.Close()
	}
}

// Frames returns the functions at address, innermost first.
func (o *Object) Frames(address uint64) []model.Frame {
	return []model.Frame{{Function: o.FunctionName(address), Module: o.key.path, Address: model.Address(address)}}
}

// FunctionName names the function at address from the module's own symbol tables.
func (o *Object) FunctionName(address uint64) string {
	symbol, _ := o.find(elffile.Code, address)
	return displayName(symbol.Name)
}

// DataSymbol names the variable that holds address.
func (o *Object) DataSymbol(address uint64) (name string, offset uint64, ok bool) {
	symbol, ok := o.find(elffile.Data, address)
	return displayName(symbol.Name), address - symbol.Address, ok
}

func (o *Object) find(class elffile.Class, address uint64) (symbol elffile.Symbol, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	elffile.Guard(func() {
		if o.tables == nil && o.handle != nil {
			if file, err := o.handle.Map(); err == nil {
				o.tables = newTables(file)
			}
		}
		if o.tables != nil {
			symbol, ok = o.tables.find(class, address)
		}
	})
	return symbol, ok
}
