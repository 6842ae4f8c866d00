package report

import "memtrack/internal/model"

// These let a view outside this package word things as the reports do.

// SizeWords gives "96 B" or "1.2 MiB".
func SizeWords(bytes uint64) string { return size(bytes) }

// CountWords gives "1,200".
func CountWords(n uint64) string { return commas(n) }

// CommandWords returns a process's command line, shortened and printable.
func CommandWords(process *model.Process) string { return printable(commandOf(process)) }

// PrintableWords makes any text one line that no terminal obeys.
func PrintableWords(text string) string { return printable(text) }

// TallyWords lists counts by name, the largest first.
func TallyWords(counts map[string]uint64) string { return countWords(counts, commas) }
