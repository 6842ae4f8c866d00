package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
)

// compareRecordings prints the size of each workload's recording beside heaptrack's.
func (b *bench) compareRecordings() error {
	const name = "recording"
	recorders := slices.DeleteFunc([]tool{
		b.memtrack("--record", "--record", name),
		b.memtrack("--record-events", "--record", name, "--record-events"),
		heaptrack(name),
	}, func(t tool) bool { return isMissing(t.name, t.argv[0]) })
	b.print("Size of a recording, in KiB", b.tabulate(recorders, func(t tool, w workload) string {
		size := math.NaN()
		b.measureWith(t, w, hooks{after: func(j *job) error {
			// heaptrack adds a suffix to the name.
			paths, _ := filepath.Glob(filepath.Join(j.directory, name+"*"))
			if len(paths) != 1 {
				return fmt.Errorf("it wrote %d recordings", len(paths))
			}
			info, err := os.Stat(paths[0])
			if err == nil {
				size = float64(info.Size())
			}
			return err
		}})
		return cell("%.0f", size/1024)
	}))
	return nil
}
