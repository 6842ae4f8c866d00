package main

import (
	"slices"
)

// times are the figures of each run of one workload under one tool.
type times struct {
	wall []float64
	// cpu is in seconds for native, and a multiple of that for a tool.
	cpu []float64
}

// compareTimes prints CPU time beside wall time, both as multiples of native.
func (b *bench) compareTimes() error {
	all := make([][]times, len(b.chosenWorkloads))
	var shared []func()
	for row, w := range b.chosenWorkloads {
		note("wall time of %s", w.name)
		all[row] = b.takeTurns(w)
		for i, t := range b.chosenTools {
			if i == 0 || t.slow || !t.sees(w) {
				continue
			}
			for run := range b.runs {
				shared = append(shared, func() { all[row][i].cpu[run] = b.cpuRatio(t, w) })
			}
		}
	}
	note("CPU time")
	if err := onCores(b.cores, shared); err != nil {
		return err
	}
	result := table{append([]string{"workload"}, names(b.chosenTools)...)}
	for row, w := range b.chosenWorkloads {
		wall := slices.Min(all[row][0].wall)
		cells := []string{w.name, ratio(median(all[row][0].cpu)) + " / " + seconds(wall)}
		for _, each := range all[row][1:] {
			text := unseen
			if each.wall != nil {
				text = ratio(median(each.cpu)) + " / " + ratio(slices.Min(each.wall)/wall)
			}
			cells = append(cells, text)
		}
		result = append(result, cells)
	}
	b.print("CPU time and wall time", result)
	return nil
}

// takeTurns runs the tools alone, one after another, so that a slow minute on the machine affects them all alike.
func (b *bench) takeTurns(w workload) []times {
	all := make([]times, len(b.chosenTools))
	for run := range b.runs {
		for i, t := range b.chosenTools {
			if !t.sees(w) || t.slow && run > 0 {
				continue
			}
			c := b.measure(t, w)
			all[i].wall, all[i].cpu = append(all[i].wall, c.wall), append(all[i].cpu, c.cpu)
		}
	}
	for i, t := range b.chosenTools {
		if t.slow && t.sees(w) {
			all[i].cpu[0] /= median(all[0].cpu)
		}
	}
	return all
}

func (b *bench) compareMemory() error {
	b.print("Peak memory of all processes, in MiB", b.tabulate(b.chosenTools, func(t tool, w workload) string {
		return mebibytes(b.watchMemory(t, w).memory)
	}))
	return nil
}

// tabulate has a row for each workload, and a column for each of the tools.
func (b *bench) tabulate(tools []tool, measure func(tool, workload) string) table {
	result := table{append([]string{"workload"}, names(tools)...)}
	for _, w := range b.chosenWorkloads {
		row := []string{w.name}
		for _, t := range tools {
			text := unseen
			if t.sees(w) {
				text = measure(t, w)
			}
			row = append(row, text)
		}
		result = append(result, row)
	}
	return result
}
