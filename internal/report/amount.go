package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"memtrack/internal/model"
)

// An amount is a sum of counts, or of a sampled run's estimates.
type amount struct {
	value uint64
	// Estimates are made from separate samples, so their distances to the ends of the interval add as squares.
	belowSquared, aboveSquared float64
}

// add takes a nil or zero interval for none.
func (a *amount) add(value uint64, interval *model.Interval) {
	a.value += value
	if interval != nil && interval.High > 0 {
		below, above := float64(value-min(value, interval.Low)), float64(max(value, interval.High)-value)
		a.belowSquared += below * below
		a.aboveSquared += above * above
	}
}

// interval words the 95% interval, or is empty if there is none.
func (a amount) interval(unit func(uint64) string) string {
	if a.belowSquared == 0 && a.aboveSquared == 0 {
		return ""
	}
	low := a.value - min(a.value, uint64(math.Round(math.Sqrt(a.belowSquared))))
	return unit(low) + " to " + unit(a.value+uint64(math.Round(math.Sqrt(a.aboveSquared))))
}

// A tally sums leaks.
type tally struct {
	bytes, blocks amount
	indirectBytes uint64
}

func (t *tally) add(leak *model.Leak) {
	t.bytes.add(leak.Bytes, leak.BytesInterval)
	t.blocks.add(leak.Blocks, leak.BlocksInterval)
	t.indirectBytes += leak.IndirectBytes
}

// words gives "96 B in 3 blocks".
func (t tally) words(sampled bool) string {
	return about(sampled) + size(t.bytes.value) + " in " + about(sampled) + plural(t.blocks.value, "block")
}

// intervals gives "95% interval: 1.0 MiB to 2.1 MiB, 10 to 21 blocks", or nothing if the sums are exact.
func (t tally) intervals() string {
	var parts []string
	if bytes := t.bytes.interval(size); bytes != "" {
		parts = append(parts, bytes)
	}
	if blocks := t.blocks.interval(commas); blocks != "" {
		parts = append(parts, blocks+" blocks")
	}
	if parts == nil {
		return ""
	}
	return "95% interval: " + strings.Join(parts, ", ")
}

func about(sampled bool) string {
	if sampled {
		return "~"
	}
	return ""
}

func commas(n uint64) string {
	digits := strconv.FormatUint(n, 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// size words a number of bytes: exactly while that is easy to read, since a small size names a struct.
func size(bytes uint64) string {
	if bytes < 10_000 {
		return commas(bytes) + " B"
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

// plural gives "1 block" or "1,200 blocks".
func plural[N int | uint64](n N, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	case strings.HasSuffix(noun, "y"):
		noun = strings.TrimSuffix(noun, "y") + "ies"
	default:
		noun += "s"
	}
	return commas(uint64(n)) + " " + noun
}
