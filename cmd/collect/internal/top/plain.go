package top

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/words"
)

const (
	plainLargest = 20
	plainGrowing = 5
)

// Print writes a screen of plain text at each interval until the process ends, or just one screen if once is set. The
// first screen comes after one interval, because rates need two answers. If there are several processes to choose from,
// it lists them and returns.
func Print(out io.Writer, c Config, once bool) error {
	h, processes, err := c.firstLook()
	if err != nil {
		return err
	}
	if h == nil {
		return printProcesses(out, processes)
	}
	for first := true; ; first = false {
		time.Sleep(c.Interval)
		run, err := c.askAgain(h.process.PID)
		var lines []string
		switch {
		case err == nil:
			h.update(run)
			lines = h.plainScreen()
		case !errors.Is(err, errEnded):
			return err
		case first:
			lines = append(h.plainScreen(), "")
			fallthrough
		default:
			return writeLines(out, append(lines, fmt.Sprintf("pid %d has ended", h.process.PID)))
		}
		if once {
			return writeLines(out, lines)
		}
		if err := writeLines(out, append(lines, "")); err != nil {
			return err
		}
	}
}

func printProcesses(out io.Writer, processes []model.Process) error {
	if len(processes) == 0 {
		return errors.New("no tracked process is running; " +
			"start one with `collect run`, or with LD_PRELOAD=libmemtrack.so")
	}
	titles, lines := processTable(processes)
	lines = append(lines, "", "`collect top PID` shows the sites of one.")
	return writeLines(out, append([]string{titles}, lines...))
}

// plainScreen has the largest rows, and then the fastest-growing of the others.
func (h *heap) plainScreen() []string {
	lines := []string{h.title(), h.totals()}
	if steady := h.steady(); steady != "" {
		lines = append(lines, steady)
	}
	for _, problem := range h.problems {
		lines = append(lines, "warning: "+words.Printable(problem))
	}
	shown := slices.Clone(h.rows[:min(len(h.rows), plainLargest)])
	for _, r := range h.sorted(byGrowth)[:min(len(h.rows), plainGrowing)] {
		if r.growth() > 0 && !slices.ContainsFunc(shown, func(other row) bool { return other.Key == r.Key }) {
			shown = append(shown, r)
		}
	}
	titles, rows := h.table(shown, byLive, math.MaxInt)
	lines = slices.Concat(lines, []string{"", titles}, rows)
	if rest := len(h.rows) - len(shown); rest > 0 {
		lines = append(lines, fmt.Sprintf("... %s more", units.Count(uint64(rest))))
	}
	return lines
}

func writeLines(out io.Writer, lines []string) error {
	_, err := io.WriteString(out, strings.Join(lines, "\n")+"\n")
	return err
}
