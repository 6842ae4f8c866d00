package libc

import "strings"

// WithoutVariant returns the name by which programs call a function that glibc has once for each kind of processor:
// __memmove_avx_unaligned_erms is memmove. Any other name stays as it is.
func WithoutVariant(symbol string) string {
	name, isInternal := strings.CutPrefix(strings.TrimPrefix(symbol, "__GI_"), "__")
	for _, processor := range []string{"_sse", "_ssse", "_avx", "_evex", "_erms"} {
		if function, _, isVariant := strings.Cut(name, processor); isVariant && isInternal && function != "" {
			return function
		}
	}
	return symbol
}
