package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"memtrack/internal/analysis/holders"
	"memtrack/internal/app/live"
	"memtrack/internal/model"
	"memtrack/internal/report"
)

func newWhy() *cobra.Command {
	command := &cobra.Command{
		Use:   "why [flags] PID [FUNCTION|ADDRESS]",
		Short: "Say what keeps a running process's memory alive",
		Long: `Say what keeps a running process's memory alive.

It ranks the globals, stacks and other roots by the bytes that they alone keep
alive, and gives each allocation site its chain of pointers from a root.
FUNCTION keeps the sites with that function in their stack. ADDRESS, in
hexadecimal, asks about the block that it points into. The process must run
under memtrack, and stands still while its memory is read.`,
		Example: `  collect why 412
  collect why 412 Cache::insert
  collect why 412 0x55d0c8a412f0 --report json`,
	}
	load := addFlags(command)
	command.RunE = func(_ *cobra.Command, words []string) error {
		pid, text, err := readWhyWords(words)
		if err != nil {
			return err
		}
		subject, err := holders.ParseSubject(text)
		if err != nil {
			return err
		}
		settings, err := loadAndCheck(load)
		if err != nil {
			return err
		}
		answer, err := live.Ask(settings.Socket, live.Request{PID: pid, Scan: true, Reachable: true, Subject: text})
		if err != nil {
			return err
		}
		if err := explainNoHolders(answer.Run, pid, subject); err != nil {
			return err
		}
		return report.WriteWhy(settings.Reports, answer.Run, settings.ReportOptions())
	}
	return command
}

func readWhyWords(words []string) (pid int, subject string, err error) {
	if len(words) < 1 || len(words) > 2 {
		return 0, "", errors.New("give a pid and at most one function or address, as in `collect why 412 entry_new`")
	}
	if len(words) == 2 {
		subject = words[1]
	}
	pid, err = parsePID(words[0], "collect why 412")
	return pid, subject, err
}

// explainNoHolders returns an error if the run has nothing to say about the subject.
func explainNoHolders(run *model.Run, pid int, subject holders.Subject) error {
	blocks := "live block"
	if run.Sampled() {
		blocks = "sampled live block"
	}
	switch {
	case len(run.Processes) == 0 || !run.Processes[0].Scanned:
		return withCauses(fmt.Errorf("process %d could not be scanned", pid), run)
	case len(run.Leaks) > 0:
	case subject.Address != nil:
		return fmt.Errorf("%#x is in no %s of process %d; `collect whatis %[3]d %#[1]x` says what is there",
			*subject.Address, blocks, pid)
	case subject.Function != "":
		return fmt.Errorf("no %s of process %d has %q in its stack; `collect why %[2]d` lists the sites",
			blocks, pid, subject.Function)
	}
	return nil
}
