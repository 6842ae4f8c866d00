package libc

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAVariantHasItsFunctionsName(t *testing.T) {
	for symbol, want := range map[string]string{
		"__memmove_avx_unaligned_erms": "memmove", "__strlen_evex": "strlen", "__strcasecmp_l_sse42": "strcasecmp_l",
		"__GI___strchr_sse2": "strchr", "__vfprintf_internal": "__vfprintf_internal", "": "",
	} {
		assert.Equal(t, want, WithoutVariant(symbol))
	}
}
