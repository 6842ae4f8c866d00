package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// compareRecordings prints the size of each workload's recording beside heaptrack's.
func (s setup) compareRecordings(workloads []command) {
	file := s.product("recording")
	recorders := installed([]command{
		{name: "--record", argv: s.exact("--record", file)},
		{name: "--record-events", argv: s.exact("--record", file, "--record-events")},
		{name: "heaptrack", argv: []string{"heaptrack", "-o", file}},
	})
	sizes := table{{"workload"}}
	for _, recorder := range recorders {
		sizes[0] = append(sizes[0], recorder.name)
	}
	for _, workload := range workloads {
		row := []string{workload.name}
		for _, recorder := range recorders {
			measure(slices.Concat(recorder.argv, workload.argv), false)
			row = append(row, takeKibibytes(file))
		}
		sizes = append(sizes, row)
	}
	sizes.print("Size of a recording, in KiB")
}

// takeKibibytes removes the file, to whose name heaptrack adds a suffix.
func takeKibibytes(prefix string) string {
	paths, _ := filepath.Glob(prefix + "*")
	if len(paths) != 1 {
		return "failed"
	}
	defer func() { _ = os.Remove(paths[0]) }()
	info, err := os.Stat(paths[0])
	if err != nil {
		return "failed"
	}
	return fmt.Sprintf("%.0f", float64(info.Size())/1024)
}
