// Package units formats sizes and counts for people. The HTML page's format.js follows the same rules.
package units

import (
	"fmt"
	"strconv"
	"strings"
)

// Count gives "1,200".
func Count(n uint64) string {
	digits := strconv.FormatUint(n, 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Size gives "96 B" or "1.2 MiB". Small sizes are exact, because an exact size often identifies a struct.
func Size(bytes uint64) string {
	if bytes < 10_000 {
		return Count(bytes) + " B"
	}
	units := []string{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	value := float64(bytes) / 1024
	for value >= 999.5 {
		value /= 1024
		units = units[1:]
	}
	if value < 9.95 {
		return fmt.Sprintf("%.1f %s", value, units[0])
	}
	return fmt.Sprintf("%.0f %s", value, units[0])
}

// Plural gives "1 block" or "1,200 blocks".
func Plural[N int | uint64](n N, noun string) string {
	if n != 1 {
		noun = Many(noun)
	}
	return Count(uint64(n)) + " " + noun
}

// Many returns the plural of a noun.
func Many(noun string) string {
	switch {
	case strings.HasSuffix(noun, "s"), strings.HasSuffix(noun, "sh"):
		return noun + "es"
	case strings.HasSuffix(noun, "y"):
		return strings.TrimSuffix(noun, "y") + "ies"
	}
	return noun + "s"
}

// Share returns part divided by whole, or 0 if whole is 0.
func Share(part, whole uint64) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// Percent gives "12.5%".
func Percent(part, whole uint64) string { return fmt.Sprintf("%.1f%%", 100*Share(part, whole)) }

// A Mark is put in front of a figure: "~" for an estimate, and nothing for an exact one.
type Mark string

// MarkIf returns the mark for figures that are estimated or not.
func MarkIf(estimated bool) Mark {
	if estimated {
		return "~"
	}
	return ""
}

// Count is [Count] with the mark.
func (m Mark) Count(n uint64) string { return string(m) + Count(n) }

// Size is [Size] with the mark.
func (m Mark) Size(bytes uint64) string { return string(m) + Size(bytes) }

// Plural is [Plural] with the mark.
func (m Mark) Plural(n uint64, noun string) string { return string(m) + Plural(n, noun) }

// Blocks gives "96 B in 3 blocks".
func (m Mark) Blocks(bytes, blocks uint64) string {
	return m.Size(bytes) + " in " + m.Plural(blocks, "block")
}
