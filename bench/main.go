// Command bench times the workloads natively, under memtrack and under the peers that are installed, and prints the
// tables of docs/performance.md. Run it from the top of the checkout, on a quiet machine.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func main() {
	build := flag.String("build", "build", "the `directory` with collect and libmemtrack.so")
	runs := flag.Int("runs", 5, "how often to run each; the lowest figure counts")
	tools := flag.String("tools", "", "only these `tools`, separated by commas")
	workloads := flag.String("workloads", "", "only these `workloads`, separated by commas")
	limits := flag.Bool("limits", true, "also measure recordings, reruns, memory, idleness and scaling")
	explain := flag.Bool("explain", false, "measure only the cost of --explain")
	flag.Parse()
	if err := run(*build, *runs, *tools, *workloads, *limits, *explain); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(build string, runs int, toolNames, workloadNames string, limits, onlyExplain bool) error {
	scratch, err := os.MkdirTemp("", "memtrack-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	collect, err := filepath.Abs(filepath.Join(build, "collect"))
	if err != nil {
		return err
	}
	s := setup{scratch: scratch, collect: collect}
	if onlyExplain {
		return s.measureExplain(runs)
	}
	workloads, err := s.workloads()
	if err == nil {
		workloads, err = choose(workloads, workloadNames)
	}
	if err != nil {
		return err
	}
	tools, err := choose(s.tools(), toolNames)
	if err != nil {
		return err
	}
	if err := compare(workloads, tools, runs); err != nil || !limits {
		return err
	}
	s.compareRecordings(workloads)
	if err := s.measureExplain(runs); err != nil {
		return err
	}
	return s.measureLimits()
}

func choose(all []command, names string) (chosen []command, err error) {
	if names == "" {
		return all, nil
	}
	for name := range strings.SplitSeq(names, ",") {
		at := slices.IndexFunc(all, func(c command) bool { return c.name == name })
		if at < 0 {
			return nil, fmt.Errorf("%s is unknown or not installed", name)
		}
		chosen = append(chosen, all[at])
	}
	return chosen, nil
}

// compare interleaves the tools, so that a slow minute on the machine affects them all alike.
func compare(workloads, tools []command, runs int) error {
	tools = append([]command{{name: "native"}}, tools...)
	header := []string{"workload"}
	for _, tool := range tools {
		header = append(header, tool.name)
	}
	wall, cpu, memory := table{header}, table{header}, table{header}
	for _, workload := range workloads {
		fmt.Fprintln(os.Stderr, "running", workload.name)
		best := make([]cost, len(tools))
		for run := range runs {
			for i, tool := range tools {
				if run == 0 || !tool.slow {
					best[i] = best[i].min(measure(slices.Concat(tool.argv, workload.argv), tool.slow))
				}
			}
		}
		native := best[0]
		if native.wall == 0 {
			return fmt.Errorf("%s fails without any tool", workload.name)
		}
		rows := [3][]string{{workload.name, seconds(native.wall)}, {workload.name, seconds(native.cpu)}, {workload.name}}
		for i, tool := range tools {
			if i > 0 {
				rows[0] = append(rows[0], ratio(best[i].wall, native.wall))
				rows[1] = append(rows[1], ratio(best[i].cpu, native.cpu))
			}
			// Watching memory takes time, so it gets a separate run, except where the tool's own time dwarfs that.
			if !tool.slow {
				best[i].memory = measure(slices.Concat(tool.argv, workload.argv), true).memory
			}
			rows[2] = append(rows[2], mebibytes(best[i].memory))
		}
		wall, cpu, memory = append(wall, rows[0]), append(cpu, rows[1]), append(memory, rows[2])
	}
	wall.print("Wall time over native")
	cpu.print("CPU time of all processes over native")
	memory.print("Peak memory of all processes, in MiB")
	return nil
}

type table [][]string

func (t table) print(title string) {
	fmt.Printf("\n%s:\n\n", title)
	for i, row := range t {
		fmt.Printf("| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Printf("|---%s|\n", strings.Repeat("|--:", len(row)-1))
		}
	}
}

func seconds(value float64) string { return fmt.Sprintf("%.2f s", value) }

func ratio(value, base float64) string {
	if value == 0 {
		return "failed"
	}
	return fmt.Sprintf("%.2f", value/base)
}

func mebibytes(bytes float64) string {
	if bytes == 0 {
		return "failed"
	}
	return fmt.Sprintf("%.0f", bytes/(1<<20))
}
