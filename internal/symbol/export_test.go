package symbol

import "memtrack/internal/symbol/elffile"

// FunctionName names the function at address from the module's own symbol tables alone, or returns "".
func (o *Object) FunctionName(address uint64) string {
	symbol, _ := o.own.symbolAt(elffile.Code, address)
	return displayName(symbol.Name)
}

// Discard closes an object at once, for tests that make more resolvers than there are descriptors.
func (o *Object) Discard() { o.close() }
