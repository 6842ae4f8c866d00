// Package supervise runs one program under a collector, as transparently as a wrapper can.
package supervise

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"memtrack/collector"
	"memtrack/internal/model"
	"memtrack/internal/platform/program"
	"memtrack/internal/platform/sleep"
	"memtrack/internal/policy"
)

// An Ending is a finished run.
type Ending struct {
	// Run is not judged yet.
	Run    *model.Run
	PID    int
	Status unix.WaitStatus

	// The rest is for reruns.
	path string
	argv []string
	// arrivals are the signals that come after the run, and interruptedBy is one that came during it and ends reruns.
	arrivals      <-chan arrival
	interruptedBy unix.Signal
}

// A Failure says why the program was not started.
type Failure struct {
	error
	// Status is the one to exit with.
	Status int
}

func (f *Failure) Unwrap() error { return f.error }

// Run starts a program, passes signals on to it, and returns when it and the rest of the user's processes have ended.
// Its errors are of type *Failure.
func Run(c *collector.Collector, argv []string) (*Ending, error) {
	defer c.Close()
	path, err := program.Find(argv[0])
	if err != nil {
		return nil, &Failure{err, program.ExitStatus(err)}
	}
	library, cleanup, err := findLibrary()
	if err != nil {
		return nil, &Failure{err, policy.StatusError}
	}
	defer cleanup()
	obstacle := program.Inspect(path)
	// A report that cannot be written must give an error message, and not kill this process.
	signal.Ignore(unix.SIGPIPE, unix.SIGXFSZ)
	arrivals, err := catchSignals()
	if err != nil {
		return nil, &Failure{err, policy.StatusError}
	}
	c.OnHeartbeatPage(announceStopsIn)
	ending := &Ending{path: path, argv: argv}
	tree, err := c.Start(func() (int, error) {
		environment := os.Environ()
		if !program.RejectsLibrary(path) {
			environment = withLibrary(environment, library, c.RunValue())
		}
		ending.PID, err = spawn(withSlash(path), argv, environment)
		if err != nil {
			return 0, &Failure{fmt.Errorf("cannot run %s: %w", argv[0], err), program.ExitStatus(err)}
		}
		return ending.PID, nil
	})
	if failure := (*Failure)(nil); errors.As(err, &failure) {
		return nil, failure
	} else if err != nil {
		return nil, &Failure{err, policy.StatusError}
	}
	ending.arrivals = stopScansOn(tree, arrivals)
	ending.await(tree)
	ending.Run = tree.Conclude(&ending.Status)
	if obstacle != "" {
		ending.Run.Errors = append(ending.Run.Errors, obstacle)
	}
	if len(argv) > 1 && program.StartsRun(path, argv[1]) {
		ending.Run.Warnings = append(ending.Run.Warnings, model.NestedRunWarning)
	}
	return ending, nil
}

// findLibrary returns the library as [program.PreloadPath] does.
func findLibrary() (path string, cleanup func(), err error) {
	path, err = program.FindLibrary()
	if err != nil {
		return "", nil, err
	}
	return program.PreloadPath(path)
}

func withSlash(path string) string {
	if strings.Contains(path, "/") {
		return path
	}
	return "./" + path
}

// withLibrary puts the library before whatever is preloaded already, so that it sees calls before another allocator.
func withLibrary(environment []string, library, runValue string) []string {
	preload, options := []string{library}, valueIn(environment, "ASAN_OPTIONS")
	isSeparator := func(r rune) bool { return r == ' ' || r == ':' }
	for entry := range strings.FieldsFuncSeq(valueIn(environment, "LD_PRELOAD"), isSeparator) {
		if !strings.HasPrefix(filepath.Base(entry), "libmemtrack.so") {
			preload = append(preload, entry)
		}
	}
	environment = slices.DeleteFunc(environment, func(assignment string) bool {
		name, _, _ := strings.Cut(assignment, "=")
		return name == "LD_PRELOAD" || name == "MEMTRACK_RUN" || name == "MEMTRACK_SOCKET" || name == "ASAN_OPTIONS"
	})
	// AddressSanitizer aborts a program if another library is loaded before it. The library turns that check off in
	// __asan_default_options, but a program may define that function itself.
	sanitizer := strings.TrimSuffix("verify_asan_link_order=0:"+options, ":")
	return append(environment, "LD_PRELOAD="+strings.Join(preload, ":"), "MEMTRACK_RUN="+runValue,
		"ASAN_OPTIONS="+sanitizer)
}

func valueIn(environment []string, name string) string {
	for _, assignment := range environment {
		if value, found := strings.CutPrefix(assignment, name+"="); found {
			return value
		}
	}
	return ""
}

// stopScansOn cuts long scans short when the user interrupts the run, and passes all arrivals on. It does not wait for
// their reader, which may itself be waiting for a scan.
func stopScansOn(tree *collector.Tree, arrivals <-chan arrival) <-chan arrival {
	const maxWaiting = 1024
	passed := make(chan arrival, maxWaiting)
	go func() {
		for a := range arrivals {
			if a.interrupts() {
				tree.StopScans()
			}
			select {
			case passed <- a:
			default:
			}
		}
	}()
	return passed
}

// whenEnded returns a channel that is closed once a child has ended. It neither reaps the child nor takes a stop away
// from a debugger.
func whenEnded(pid int) <-chan struct{} {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for {
			// While the collector traces the program, its stops are reported here too.
			var info unix.Siginfo
			_, errno := sleep.Syscall(unix.SYS_WAITID, unix.P_PID, uintptr(pid), uintptr(unsafe.Pointer(&info)),
				unix.WEXITED|unix.WNOWAIT, 0)
			const trapped, stopped = 4, 5
			if errno != unix.EINTR && (errno != 0 || info.Code != trapped && info.Code != stopped) {
				return
			}
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 1e6}, nil)
		}
	}()
	return ended
}

// await sets the program's status. It reaps the program only when no more signals will be sent to its pid.
func (e *Ending) await(tree *collector.Tree) {
	for ended := whenEnded(e.PID); ; {
		select {
		case a := <-e.arrivals:
			if a.endsReruns() {
				e.interruptedBy = a.signal
			}
			if a.reachedProgram() {
				continue
			}
			if a.signal == unix.SIGTERM || a.signal == unix.SIGINT {
				tree.ScanRunning()
			}
			_ = unix.Kill(e.PID, a.signal)
		case <-ended:
			_, _ = unix.Wait4(e.PID, &e.Status, 0, nil)
			return
		}
	}
}

// reachedProgram reports whether the kernel has sent the program the same signal. Two of its signals reach only
// this process: a terminal's hang-up if this is the session's leader, and an alarm that was set before it started.
func (a arrival) reachedProgram() bool {
	session, _ := unix.Getsid(0)
	return a.fromKernel && a.signal != unix.SIGALRM && (a.signal != unix.SIGHUP || session != os.Getpid())
}
