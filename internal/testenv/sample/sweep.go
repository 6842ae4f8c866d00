package sample

import (
	"fmt"
	"syscall"

	"memtrack/internal/model"
)

// CleanSweep has tried every stack, and found nothing.
func CleanSweep() *model.Run {
	run := RunOf(model.Clean)
	run.Sweep = &model.Sweep{Stacks: 412, Tried: 412, Unreached: 3, Seconds: 9.12}
	plain := &run.Processes[0]
	plain.Allocations, plain.Frees, plain.AllocatedBytes, plain.PeakBytes = 900, 900, 40_960, 2048
	return run
}

// AddSweptRun adds the process of a run that failed an allocation, and returns the fields that tie a finding to it.
func AddSweptRun(run *model.Run, allocation uint64, runs int, stack ...model.Frame) (id int, _ *model.Injection) {
	id = len(run.Processes) + 1
	injected := &model.Injection{
		Thread: 1, Allocation: allocation, Stack: stack, Runs: runs,
		Command: fmt.Sprintf("collect run --fail-allocation 1:%d -- ./mailq --selftest", allocation),
	}
	process := Exited(id, exe, "./mailq", "--selftest")
	process.Parent, process.Swept, process.Injected, process.Status = nil, true, injected, new(1)
	process.Allocations, process.AllocatedBytes, process.PeakBytes = allocation, 1<<20, 1<<20
	run.Processes = append(run.Processes, process)
	return id, injected
}

// Sweep has a leak and a crash that two tests each reach, a hang without a stack, and a block that a test abandoned.
func Sweep() *model.Run {
	run := CleanSweep()
	run.Verdict, run.Sweep.Unchecked = model.Leaks, 2
	run.Sweep.Abandoned = model.Abandoned{Runs: 12, Bytes: 1200, Blocks: 30}
	for i, test := range []string{"test_send", "test_requeue"} {
		at := func(function string, line int) []model.Frame {
			caller := Own(test, "test/queue.c", 40+10*i)
			return []model.Frame{Hook("malloc"), Own(function, "src/peer.c", line), caller, Own("main", "test/queue.c", 90)}
		}
		peer := Gating(fmt.Sprintf("52d4f6e0a1b2c3d%d", i), 96, 1, at("peer_open", 19)...)
		peer.Process, peer.Injected = AddSweptRun(run, uint64(7+100*i), 3-i, at("peer_open", 24)...)
		peer.HolderID, peer.IndirectBytes, peer.FirstThread = 1, 32, 1
		name := peer
		name.Kind, name.Bytes, name.Stack = model.Indirect, 32, at("peer_open", 20)
		name.HolderID, name.IndirectBytes, name.LostWith = 0, 0, []model.Portion{{HolderID: 1, Bytes: 32, Blocks: 1}}
		run.Leaks = append(run.Leaks, peer, name)

		crash := Defect(model.Crash, fmt.Sprintf("c1000000000000c%d", i), at("peer_copy", 52)[1:]...)
		crash.Signal, crash.Access, crash.Address = int(syscall.SIGSEGV), "write", 8
		crash.Process, crash.Injected = AddSweptRun(run, uint64(9+100*i), 1, at("peer_copy", 51)...)
		process := &run.Processes[crash.Process-1]
		process.End, process.Status, process.Signal, process.Scanned = model.Signaled, nil, crash.Signal, false
		run.Defects = append(run.Defects, crash)
	}
	hang := Defect(model.Hang, "4a00000000000000")
	hang.Seconds = 3.14
	hang.Process, hang.Injected = AddSweptRun(run, 300, 1, Hook("calloc"), Own("spool_lock", "src/spool.c", 8))
	run.Defects = append(run.Defects, hang)

	fixture := Gating("ab00000000000000", 40, 1, Hook("malloc"), Own("test_parse", "test/queue.c", 12))
	fixture = Allowed(model.Definite, model.AbandonedByTest, fixture)
	fixture.Process, fixture.Injected = AddSweptRun(run, 400, 12, Hook("malloc"), Own("parse", "src/header.c", 30))
	run.Leaks = append(run.Leaks, fixture)
	return run
}
