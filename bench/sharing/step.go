package sharing

import (
	"errors"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
)

const (
	longestInstruction = 15
	// patience is how long the process may take from one call to the next.
	patience = 10 * time.Second
)

type thread struct {
	id int
	// inKernel is set during a step over a system call, which may not end before another thread has gone on.
	inKernel bool
	// signal is one that the thread was about to get when it stopped.
	signal unix.Signal
}

// stepAll gives each thread of a process one step in turn until the observer has seen that many calls, and then kills
// the process.
func stepAll(pid int, o *observer, calls int) error {
	result := make(chan error)
	go func() {
		// The kernel takes requests only from the thread that attached. This one is never unlocked, so no other
		// goroutine inherits its affinity.
		runtime.LockOSThread()
		threads, err := seize(pid)
		for called := time.Now(); err == nil && o.window.Calls < calls; {
			before := o.window.Calls
			err = stepEach(threads, o)
			if o.window.Calls > before {
				called = time.Now()
			} else if time.Since(called) > patience {
				err = errors.New("the process has stopped calling its libraries")
			}
		}
		kill(pid, threads)
		result <- err
	}()
	return <-result
}

func seize(pid int) (threads []*thread, err error) {
	var cores, core unix.CPUSet
	if err := unix.SchedGetaffinity(0, &cores); err != nil {
		return nil, err
	}
	// A step is several times quicker if it need not wake another core.
	for i := 0; core.Count() == 0; i++ {
		if cores.IsSet(i) {
			core.Set(i)
		}
	}
	for _, tid := range proc.Threads(pid) {
		if err := errors.Join(unix.PtraceSeize(tid), unix.PtraceInterrupt(tid)); err != nil {
			return threads, fmt.Errorf("ptrace: %w", err)
		}
		threads = append(threads, &thread{id: tid})
	}
	for _, t := range threads {
		if err := errors.Join(t.wait(0), unix.SchedSetaffinity(t.id, &core)); err != nil {
			return threads, err
		}
	}
	return threads, unix.SchedSetaffinity(0, &core)
}

// kill waits for the threads, as their tracer must before their parent can. The first thread is the last to end.
func kill(pid int, threads []*thread) {
	_ = unix.Kill(pid, unix.SIGKILL)
	for _, first := range []bool{false, true} {
		for _, t := range threads {
			for (t.id == pid) == first && t.wait(0) == nil {
				continue
			}
		}
	}
}

func stepEach(threads []*thread, o *observer) error {
	for _, t := range threads {
		if err := t.step(o); err != nil {
			return fmt.Errorf("step thread %d: %w", t.id, err)
		}
	}
	return nil
}

func (t *thread) step(o *observer) error {
	if t.inKernel {
		return t.wait(unix.WNOHANG)
	}
	state, err := arch.ReadStopped(t.id)
	if err != nil {
		return err
	}
	isSyscall, err := o.see(t.id, state)
	if err != nil {
		return err
	}
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SINGLESTEP, uintptr(t.id), 0, uintptr(t.signal), 0, 0)
	if errno != 0 {
		return errno
	}
	// A thread that was seized in a system call goes back into it.
	_, wasInSyscall := state.Syscall()
	t.inKernel = isSyscall || wasInSyscall
	if t.inKernel {
		return nil
	}
	return t.wait(0)
}

// wait takes note of the thread's next stop.
func (t *thread) wait(options int) error {
	var status unix.WaitStatus
	stopped, err := unix.Wait4(t.id, &status, options|unix.WALL, nil)
	switch {
	case errors.Is(err, unix.EINTR):
		return t.wait(options)
	case err != nil || stopped == 0:
		return err
	case !status.Stopped():
		return errors.New("it has ended")
	}
	t.inKernel, t.signal = false, status.StopSignal()
	if t.signal == unix.SIGTRAP {
		t.signal = 0
	}
	return nil
}

func codeAt(tid int, pc uint64) []byte {
	code := make([]byte, longestInstruction)
	count, _ := unix.PtracePeekText(tid, uintptr(pc), code)
	return code[:count]
}
