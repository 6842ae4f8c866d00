package main

import (
	"errors"
	"fmt"
	"time"

	"memtrack/internal/platform/proc"
)

// measureIdle prints what exact mode costs a program that has nothing to do.
func (b *bench) measureIdle() error {
	const threads = 200
	alone, err1 := b.idleness(native, 0)
	aloneTracked, err2 := b.idleness(b.exact(), 0)
	many, err3 := b.idleness(native, threads)
	manyTracked, err4 := b.idleness(b.exact(), threads)
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return err
	}
	perThread := (manyTracked.resident - many.resident - (aloneTracked.resident - alone.resident)) / threads
	// A run this short needs more repeats than the others.
	empty := b.typical(b.exact(), workload{name: "true", argv: []string{"true"}}, 10*b.runs)
	b.print("Fixed costs", table{
		{"exact mode", "figure"},
		{"CPU time and wall time of `collect run -- true`",
			cell("%.1f", empty.cpu*1e3) + " / " + cell("%.1f ms", empty.wall*1e3)},
		{"resident memory added to a single-threaded program while it allocates",
			cell("%.0f KiB", (aloneTracked.busy-alone.busy)/1024)},
		{"resident memory added for each idle thread that was once busy", cell("%.0f KiB", perThread/1024)},
		{"collector's CPU time per second, with 200 idle threads", cell("%.2f ms", manyTracked.cpu*1e3)},
	})
	return nil
}

type idleness struct {
	// busy is the program's resident bytes as its threads finish allocating, and resident is the same two seconds later.
	busy, resident float64
	// cpu is the seconds that the first process ran during the last of those two seconds.
	cpu float64
}

func (b *bench) idleness(t tool, threads int) (result idleness, err error) {
	j, err := b.newJob(t, b.programs.own("idle", threads))
	defer j.remove()
	input, _ := j.command.StdinPipe()
	output, _ := j.command.StdoutPipe()
	if err := errors.Join(err, j.start()); err != nil {
		return result, err
	}
	var pid int
	_, err = fmt.Fscan(output, &pid)
	result.busy = float64(proc.ResidentSize(pid))
	time.Sleep(time.Second)
	before := cpuSeconds(j.pid())
	time.Sleep(time.Second)
	result.resident, result.cpu = float64(proc.ResidentSize(pid)), cpuSeconds(j.pid())-before
	return result, errors.Join(err, input.Close(), j.command.Wait())
}
