package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"memtrack/internal/app"
	"memtrack/internal/app/live"
	"memtrack/internal/model"
	"memtrack/internal/report"
)

func newInventory() *cobra.Command {
	command := &cobra.Command{
		Use:   "inventory [flags] PID",
		Short: "Account for all of a running process's memory",
		Long: `Account for all of a running process's memory.

It sets the live bytes, their slop and the allocator's free memory against what
the allocator took from the system, and shows what does not add up. Beside that
come the program's own mappings, stacks and modules, and the sites that waste or
pin the most. The process must run under memtrack, and stands still while its
heap is read. For the same at exit, use collect run --inventory.`,
		Example: `  collect inventory 412
  collect inventory 412 --report json | jq '.processes[0].inventory.free_bytes'`,
	}
	load := addFlags(command)
	command.RunE = func(_ *cobra.Command, words []string) error {
		if len(words) != 1 {
			return errors.New("give one pid, as in `collect inventory 412`; " +
				"for a program's exit, use `collect run --inventory -- PROGRAM`")
		}
		pid, err := parsePID(words[0], "collect inventory 412")
		if err != nil {
			return err
		}
		settings, err := loadAndCheck(load)
		if err != nil {
			return err
		}
		request := live.Request{PID: pid, Inventory: true, Profile: app.NeedsProfile(settings.Reports)}
		run, err := settledInventory(func() (*model.Run, error) { return askInventory(settings.Socket, request) })
		if err != nil {
			return err
		}
		return report.WriteInventory(settings.Reports, run, settings.ReportOptions())
	}
	return command
}

// askInventory returns a run whose first process has an inventory.
func askInventory(socket string, request live.Request) (*model.Run, error) {
	answer, err := live.Ask(socket, request)
	if err != nil {
		return nil, err
	}
	if run := answer.Run; len(run.Processes) > 0 && run.Processes[0].Inventory != nil {
		return run, nil
	}
	return nil, withCauses(fmt.Errorf("process %d has no inventory", request.PID), answer.Run)
}

// settledInventory takes the inventory again while it is off by a new amount each time, and keeps the closest. If the
// process is stopped inside malloc or free, some memory is in neither of two rows, and the amount varies. Memory that
// it has taken past the hooks gives the same amount each time.
func settledInventory(look func() (*model.Run, error)) (*model.Run, error) {
	const maxLooks, pause, negligible = 5, 10 * time.Millisecond, 0.001
	off := func(run *model.Run) int64 {
		if unaccounted := run.Processes[0].Inventory.UnaccountedBytes; unaccounted != nil {
			return max(*unaccounted, -*unaccounted)
		}
		return 0
	}
	best, err := look()
	if err != nil {
		return nil, err
	}
	isOff := func() bool { return float64(off(best)) > negligible*float64(best.Processes[0].Inventory.SystemBytes) }
	for looks := 1; looks < maxLooks && isOff(); looks++ {
		time.Sleep(pause << looks)
		// The process may have ended since.
		next, err := look()
		if err != nil || off(next) == off(best) {
			break
		}
		if off(next) < off(best) {
			best = next
		}
	}
	return best, nil
}
