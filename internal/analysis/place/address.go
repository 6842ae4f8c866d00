package place

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// ParseAddress reads an address as printf, gdb and /proc/PID/maps write it: "0x4052a8", "(nil)", "004052a8", or
// "$1 = (struct node *) 0x4052a8 <pool+8>".
func ParseAddress(text string) (uint64, error) {
	words := strings.Fields(strings.ToLower(text))
	digits := strings.Join(words, " ")
	if digits == "(nil)" {
		return 0, nil
	}
	// gdb puts an @ before the address of a reference, and a colon after one whose contents follow.
	isHex := func(word string) bool { return strings.HasPrefix(strings.TrimPrefix(word, "@"), "0x") }
	if i := slices.IndexFunc(words, isHex); i >= 0 {
		// A symbol or contents may follow, but not arithmetic, which would make it another address.
		if i+1 == len(words) || strings.Trim(words[i+1][:1], "+-") != "" || strings.HasSuffix(words[i], ":") {
			digits = strings.TrimRight(strings.TrimPrefix(words[i], "@")[len("0x"):], ":,")
		}
	} else if number, err := strconv.ParseUint(digits, 10, 64); err == nil && number != 0 && digits[0] != '0' {
		return 0, fmt.Errorf("address %s could be decimal or hexadecimal; write %#x or 0x%[1]s", digits, number)
	}
	address, err := strconv.ParseUint(digits, 16, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not an address; write 0x and up to 16 hexadecimal digits, as printf(\"%%p\") does", text)
	}
	return address, nil
}
