package explain

import (
	"errors"
	"fmt"

	"memtrack/internal/analysis/lastpointer"
	"memtrack/internal/platform/debugger"
)

// follow is the debugger of one process.
func follow(pid int, host lastpointer.Host) (results [lastpointer.Slots]lastpointer.Result, err error) {
	err = debugger.Run(pid, func(session *debugger.Session) (err error) {
		// The debugger reads whatever a program and its files hold. A slip there must not cost the first run's report.
		defer func() {
			if slip := recover(); slip != nil {
				err = fmt.Errorf("a bug in memtrack: %v", slip)
			}
		}()
		defer host.Resume()
		// Any address will do to learn whether this machine has watchpoints.
		const word = 8
		probe, err := session.Watch(host.TrapAddress()&^(word-1), word)
		if err != nil {
			return err
		}
		session.Unwatch(probe)
		results, err = lastpointer.Follow(session, host)
		return err
	})
	if errors.Is(err, debugger.ErrEnded) {
		err = nil
	}
	return results, err
}

func describeFailure(err error) string {
	var refusal *debugger.RefusedError
	switch {
	case !errors.As(err, &refusal):
		return "the process could not be debugged: " + err.Error()
	case refusal.What == "ptrace":
		return err.Error() + "; a seccomp filter, kernel.yama.ptrace_scope or another debugger can forbid it"
	}
	return err.Error() + "; some virtual machines and sandboxes have none"
}
