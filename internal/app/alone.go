package app

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"memtrack/collector"
	"memtrack/internal/app/options"
	"memtrack/internal/model"
	"memtrack/internal/platform/exhaustion"
	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/unixsock"
	"memtrack/internal/policy"
	"memtrack/internal/report"
	"memtrack/internal/symbol"
	"memtrack/wire"
)

// ServeAlone is the main function of a collector that a program has started for itself, with a socket to that program
// as standard input. It returns the collector's exit status.
func ServeAlone() int {
	exhaustion.Guard(nil)
	// The socket moves to another descriptor, and /dev/null takes its place.
	fd, err := unix.FcntlInt(0, unix.F_DUPFD_CLOEXEC, 3)
	root := unixsock.FromDescriptor(fd)
	var pid int
	if err == nil {
		_, pid, err = root.Peer()
	}
	// gVisor names the collector itself as the peer of every connection.
	if err == nil && pid == os.Getpid() {
		_, pid, err = root.Sender(time.Now().Add(time.Minute))
	}
	if err != nil {
		PrintError(errors.New("this is a library; use it as LD_PRELOAD=libmemtrack.so PROGRAM, " +
			"or run `collect run -- PROGRAM`"))
		return policy.StatusError
	}
	redirectToNull(0)
	if err := serveRoot(root, pid); err != nil {
		PrintError(fmt.Errorf("%w; the program runs, not checked", err))
		collector.Refuse(root, wire.RefusedEnded, gateOfRefused(pid))
		return policy.StatusError
	}
	return 0
}

// gateOfRefused reads only the options that the gate depends on, since any other may be what is wrong.
func gateOfRefused(pid int) uint16 {
	needed := []string{
		"MEMTRACK_FAIL_ON", "MEMTRACK_STRICT", "MEMTRACK_SAMPLE", "MEMTRACK_ERROR_EXITCODE", "MEMTRACK_ONLY", "MEMTRACK_SKIP",
	}
	settings, err := options.Load(func(name string) string {
		if !slices.Contains(needed, name) {
			return ""
		}
		return os.Getenv(name)
	}, nil)
	if err != nil {
		return wire.GateUnknown
	}
	rules, err := policy.New(settings.PolicyConfig())
	if err != nil {
		return wire.GateUnknown
	}
	return collector.Gate(rules, pid)
}

func serveRoot(root *unixsock.Conn, pid int) error {
	settings, err := options.Load(os.Getenv, nil)
	if err != nil {
		return err
	}
	config, wrapped := Config{Options: settings, Mode: policy.Alone, Fetcher: symbol.FindToolFetcher()}, &wrapper{}
	isWrapper := !isUsersProgram(settings, pid)
	if isWrapper {
		config.createRecording = wrapped.createRecording
	}
	a, err := New(config)
	if err != nil {
		return err
	}
	defer a.Collector.Close()
	publish := a.Publish
	if isWrapper {
		wrapped.start(a)
		publish = wrapped.publish
	}
	if !slices.ContainsFunc(settings.Reports, usesStdout) {
		redirectToNull(1)
	}
	return a.Collector.ServeRoot(root, pid, func(run *model.Run, status int) int {
		if settings.Explain {
			run.Warnings = append(run.Warnings, "MEMTRACK_EXPLAIN has no effect with the library alone, "+
				"which cannot run a program again; use `collect run --explain -- PROGRAM`")
		}
		publish(run, pid)
		// Whoever reads the root's output to its end must not have to wait for this process too.
		redirectToNull(1, 2)
		return a.Policy.GatedRootStatus(run, status)
	})
}

func isUsersProgram(settings *options.Options, pid int) bool {
	owners, err := policy.New(policy.Config{Only: settings.Only, Skip: settings.Skip})
	return err == nil && owners.OwnsModule(proc.Executable(pid))
}

func usesStdout(target report.Target) bool {
	return target.Path == "" && target.Format != report.Text ||
		slices.Contains([]string{"-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"}, target.Path)
}

// redirectToNull lets go of descriptors that came from the program, and keeps their numbers from being reused.
func redirectToNull(descriptors ...int) {
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	for _, fd := range descriptors {
		if err != nil || unix.Dup2(null, fd) != nil {
			_ = unix.Close(fd)
		}
	}
	_ = unix.Close(null)
}
