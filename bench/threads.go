package main

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"syscall"
	"time"

	"memtrack/bench/sharing"
	"memtrack/internal/platform/proc"
)

const (
	// manyArenas gives each thread an arena, as glibc does where there are many cores. Threads that shared one would
	// contend without any tool.
	manyArenas = "GLIBC_TUNABLES=glibc.malloc.arena_max=256"
	// windowEvents is how many calls of malloc and free are stepped through, up to eventsEach for each thread.
	windowEvents, eventsEach = 2000, 250
	// warmUpSeconds is the CPU time that churn gets first, so that the window shows a steady state.
	warmUpSeconds = 2.0
)

// measureThreads divides the same churn among more and more threads. An event is a call of malloc or of free.
func (b *bench) measureThreads() error {
	result := table{{
		"tool", "threads", "CPU per allocation, ns", "collector's CPU per event, ns",
		"program's instructions per event", "contended writes per 1,000 events",
	}}
	for _, t := range b.chosenTools {
		if t.slow {
			continue
		}
		t.argv = slices.Concat([]string{"env", manyArenas}, t.argv)
		for _, threads := range []int{1, 8, 64} {
			note("%d threads under %s", threads, t.name)
			allocations := b.programs.size(churnAllocations)
			c := b.typical(t, b.programs.churn(allocations, threads), b.runs)
			collector := unseen
			if t.reports {
				collector = cell("%.1f", c.firstCPU*1e9/float64(2*allocations))
			}
			instructions, contended := b.stepChurn(t, threads)
			result = append(result, []string{
				t.name, strconv.Itoa(threads), cell("%.0f", c.cpu*1e9/float64(allocations)), collector,
				cell("%.0f", instructions), cell("%.0f", 1000*contended),
			})
		}
	}
	b.print("Threads", result)
	return nil
}

// stepChurn returns the instructions and the contended writes per event.
func (b *bench) stepChurn(t tool, threads int) (instructions, contended float64) {
	// The shell keeps the program from being this process's child, which a tracer's waits would reap.
	t.argv = slices.Concat([]string{"sh", "-c", `"$@"; exit`, "sh"}, t.argv)
	w := b.programs.churn(math.MaxInt64, threads)
	window, err := b.watchWindow(t, w, threads)
	if err != nil {
		nothing := failed(t, w, err)
		return nothing.cpu, nothing.cpu
	}
	places := slices.SortedFunc(maps.Keys(window.Contended), func(a, b string) int {
		return cmp.Compare(window.Contended[b], window.Contended[a])
	})
	for _, place := range places[:min(len(places), 3)] {
		note("  %d contended writes in %d events at %s", window.Contended[place], window.Calls, place)
	}
	events := float64(window.Calls)
	return float64(window.Instructions) / events, float64(window.ContendedWrites()) / events
}

// pauseSoon stops a collector once it has had time to empty the rings. It would otherwise take a program that is being
// stepped for an idle one, and close its young table.
func pauseSoon(collector int) (resume func()) {
	paused := make(chan struct{})
	time.AfterFunc(300*time.Millisecond, func() {
		_ = syscall.Kill(collector, syscall.SIGSTOP)
		close(paused)
	})
	return func() {
		<-paused
		_ = syscall.Kill(collector, syscall.SIGCONT)
	}
}

func (b *bench) watchWindow(t tool, w workload, threads int) (sharing.Window, error) {
	j, err := b.newJob(t, w)
	defer j.remove()
	if err := errors.Join(err, j.start()); err != nil {
		return sharing.Window{}, err
	}
	// The program does not end by itself, so its exit status says nothing.
	defer func() { _ = j.command.Wait() }()
	for ; proc.Alive(j.pid()); time.Sleep(10 * time.Millisecond) {
		pid := findInTree(j.pid(), w.argv[0])
		if pid != 0 && proc.ThreadCount(pid) >= threads && cpuSeconds(pid) >= warmUpSeconds/float64(b.shrink) {
			if t.reports {
				defer pauseSoon(proc.ReadStat(pid).Parent)()
			}
			return sharing.Watch(pid, b.programs.size(min(windowEvents, eventsEach*threads)))
		}
	}
	return sharing.Window{}, errors.New("it ended before it could be stepped")
}
