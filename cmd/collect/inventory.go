package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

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
			return errors.New("give one pid, as in `collect inventory 412`; for a program's exit, use `collect run --inventory -- PROGRAM`")
		}
		pid, err := strconv.Atoi(words[0])
		if err != nil || pid <= 0 {
			return fmt.Errorf("%q is not a pid; give that of a process that runs under memtrack, as in `collect inventory 412`", words[0])
		}
		settings, err := load()
		if err != nil {
			return err
		}
		if err := report.CheckAll(settings.Reports); err != nil {
			return err
		}
		request := live.Request{PID: pid, Inventory: true, Profile: slices.ContainsFunc(settings.Reports, func(t report.Target) bool {
			return t.Format.NeedsProfile()
		})}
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
	causes := []error{fmt.Errorf("process %d has no inventory", request.PID)}
	for _, line := range slices.Concat(answer.Run.Errors, answer.Run.Warnings) {
		causes = append(causes, errors.New(line))
	}
	return nil, errors.Join(causes...)
}

// settledInventory looks again while the books are off by a new amount each time, and keeps the closest. A process that
// is stopped inside malloc or free has memory on its way between two rows, whereas memory taken unseen stays put.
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
	for looks := 1; looks < maxLooks && float64(off(best)) > negligible*float64(best.Processes[0].Inventory.SystemBytes); looks++ {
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
