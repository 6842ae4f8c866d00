package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// unseen is the cell of a tool that would not see all of a workload's programs.
const unseen = "–"

// A table's first row is its header.
type table [][]string

func (b *bench) print(title string, t table) {
	text := fmt.Sprintf("\n## %s\n\n", title)
	for i, row := range t {
		text += fmt.Sprintf("| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			text += fmt.Sprintf("|---%s|\n", strings.Repeat("|--:", len(row)-1))
		}
	}
	_, _ = fmt.Fprint(b.out, text)
}

// cell formats a figure. One that comes from a failed run is NaN.
func cell(format string, value float64) string {
	if math.IsNaN(value) {
		return "failed"
	}
	return fmt.Sprintf(format, value)
}

func seconds(value float64) string { return cell("%.2f s", value) }

func ratio(value float64) string { return cell("%.2f", value) }

func mebibytes(bytes float64) string { return cell("%.0f", bytes/(1<<20)) }

// median is NaN if any value is.
func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	if math.IsNaN(sorted[0]) {
		return math.NaN()
	}
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
