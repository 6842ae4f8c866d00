package libc

import "regexp"

var variant = regexp.MustCompile(`^(?:__GI_)?__(\w+?)_(?:ss+e\d|avx|evex|erms)\w*$`)

// WithoutVariant returns the name by which programs call a function that glibc has once for each kind of processor:
// __memmove_avx_unaligned_erms is memmove. Any other name stays as it is.
func WithoutVariant(symbol string) string {
	if match := variant.FindStringSubmatch(symbol); match != nil {
		return match[1]
	}
	return symbol
}
