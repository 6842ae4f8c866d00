package collector

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"memtrack/internal/model"
	"memtrack/internal/platform/shm"
	"memtrack/internal/tracee"
)

// QueryMagic is "mtquery1". A command such as `collect top` sends it where a program's hello has its own magic.
const QueryMagic = 0x317972657571746d

// HeartbeatPrefix and the collector's id in hexadecimal make the name of its heartbeat page. That name shows in the
// memory map of each program, which is how a command finds the program's collector.
const HeartbeatPrefix = shm.RegionName + "-"

// QuerySocket returns the abstract socket name on which the collector with this id answers.
func QuerySocket(id uint64) string { return fmt.Sprintf(querySocketFormat, id) }

const querySocketFormat = "@/tmp/memtrack-%016x.sock"

// IsQuerySocket reports whether a name is the [QuerySocket] of any collector.
func IsQuerySocket(name string) bool {
	var id uint64
	_, err := fmt.Sscanf(name, querySocketFormat, &id)
	return err == nil && name == QuerySocket(id)
}

// ErrNotTracked says that the collector has no running process of the pid that was asked about.
var ErrNotTracked = errors.New("not tracked")

// Inspect describes the running process with this pid, or all if it is 0, and lets them go on. The run is not judged
// yet. The place is that of the query's address.
func (c *Collector) Inspect(pid int, query tracee.Query) (*model.Run, *model.Place, error) {
	c.mu.Lock()
	members := slices.Collect(maps.Values(c.running))
	// The pid that a shell gives for `collect run -- ./server &` is the collector's own.
	if pid == os.Getpid() && c.single != nil && c.single.rootPID != 0 {
		pid = c.single.rootPID
	}
	c.mu.Unlock()
	members = slices.DeleteFunc(members, func(m member) bool { return pid != 0 && m.tracee.ID.PID != pid })
	outcomes, failures := make([]*tracee.Outcome, len(members)), make([]error, len(members))
	var group sync.WaitGroup
	for i, m := range members {
		group.Go(func() { outcomes[i], failures[i] = m.tracee.Inspect(query) })
	}
	group.Wait()
	outcomes = slices.DeleteFunc(outcomes, func(o *tracee.Outcome) bool { return o == nil })
	run := c.config.Tracee.NewRun()
	tracee.AddOutcomes(run, outcomes)
	switch {
	case pid == 0:
		return run, nil, nil
	case len(outcomes) == 0:
		return nil, nil, cmp.Or(cmp.Or(failures...), ErrNotTracked)
	}
	// A system program that the user asks about by its pid counts as theirs, as it does if they run it by its name.
	run.Processes[0].Root = true
	return run, outcomes[0].Place, nil
}
