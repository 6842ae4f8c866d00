// Command bench runs the workloads natively, under memtrack and under the peers that are installed, and prints the
// tables of docs/performance.md in Markdown. Run it from the top of the checkout, on a quiet machine.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// options are the flags. An empty list of names means all.
type options struct {
	build                           string
	parts, tools, workloads, series string
	runs, cores, shrink             int
}

// A bench is one invocation, with what its flags have chosen.
type bench struct {
	options
	out              io.Writer
	programs         programs
	scratch, collect string
	// chosenTools starts with native.
	chosenTools     []tool
	chosenWorkloads []workload
	chosenSeries    []series
}

// A part prints some of the tables.
type part struct {
	name    string
	measure func(*bench) error
}

var parts = []part{
	{"time", (*bench).compareTimes},
	{"memory", (*bench).compareMemory},
	{"threads", (*bench).measureThreads},
	{"scaling", (*bench).measureScaling},
	{"blocks", (*bench).measureBlocks},
	{"idle", (*bench).measureIdle},
	{"recordings", (*bench).compareRecordings},
	{"explain", (*bench).measureExplain},
}

func main() {
	var o options
	flag.StringVar(&o.build, "build", "build", "the `directory` with collect and libmemtrack.so")
	flag.StringVar(&o.parts, "parts", "", "only these `parts`, separated by commas: "+strings.Join(names(parts), ","))
	flag.StringVar(&o.tools, "tools", "", "only these `tools`")
	flag.StringVar(&o.workloads, "workloads", "", "only these `workloads`")
	flag.StringVar(&o.series, "series", "", "only these `series` of the part scaling")
	flag.IntVar(&o.runs, "runs", 5, "how often to measure each time")
	flag.IntVar(&o.cores, "cores", 1, "measure CPU time on this many cores at once")
	flag.IntVar(&o.shrink, "shrink", 1, "divide the sizes of our own workloads by this, to try a change to bench")
	flag.Parse()
	if err := run(o, filepath.Join("bench", "workloads"), os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(o options, sources string, out io.Writer) error {
	if min(o.runs, o.cores, o.shrink) < 1 {
		return errors.New("-runs, -cores and -shrink must be at least 1")
	}
	chosen, err := choose(parts, o.parts)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "memtrack-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	b := &bench{options: o, out: out, scratch: scratch}
	if err := b.prepare(sources); err != nil {
		return err
	}
	for _, p := range chosen {
		start := time.Now()
		if err := p.measure(b); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		note("%s took %.0f s", p.name, time.Since(start).Seconds())
	}
	return nil
}

func (b *bench) prepare(sources string) error {
	var failures [5]error
	// Each run has a working directory of its own.
	sources, failures[0] = filepath.Abs(sources)
	b.programs = programs{sources: sources, products: b.scratch, shrink: b.shrink}
	b.collect, failures[1] = filepath.Abs(filepath.Join(b.build, "collect"))
	if _, err := os.Stat(b.collect); err != nil {
		return fmt.Errorf("%w; run make, or name the products' directory with -build", err)
	}
	if err := b.programs.compileAll(); err != nil {
		return err
	}
	b.chosenTools, failures[2] = choose(b.allTools(), b.tools)
	b.chosenTools = slices.Insert(b.chosenTools, 0, native)
	b.chosenWorkloads, failures[3] = choose(b.programs.allWorkloads(), b.workloads)
	b.chosenSeries, failures[4] = choose(b.allSeries(), b.series)
	return errors.Join(failures[:]...)
}

func (p part) String() string { return p.name }

func names[T fmt.Stringer](all []T) (list []string) {
	for _, each := range all {
		list = append(list, each.String())
	}
	return list
}

func choose[T fmt.Stringer](all []T, list string) (chosen []T, err error) {
	if list == "" {
		return all, nil
	}
	for name := range strings.SplitSeq(list, ",") {
		at := slices.Index(names(all), name)
		if at < 0 {
			return nil, fmt.Errorf("%q is unknown or not installed; choose from %s", name, strings.Join(names(all), ","))
		}
		chosen = append(chosen, all[at])
	}
	return chosen, nil
}

// note keeps progress and failures out of the tables.
func note(format string, arguments ...any) { fmt.Fprintf(os.Stderr, format+"\n", arguments...) }
