package explain

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"memtrack/internal/base/lines"
	terminal "memtrack/internal/base/progress"
	"memtrack/internal/base/units"
)

// logInterval is the least time between two lines of progress where there is no terminal, as in a CI log.
const logInterval = 10 * time.Second

// A progress tells the user of reruns that take a while. A nil one tells nothing.
type progress struct {
	file    *os.File
	display *terminal.Display
	// lastLine is when the reruns began, or the last line was written.
	lastLine time.Time
}

func newProgress(file *os.File) *progress {
	if file == nil {
		return nil
	}
	return &progress{file: file, display: terminal.On(file), lastLine: time.Now()}
}

// begin shows a rerun until end is called. It takes the first run's time for the whole.
func (p *progress) begin(c *command, leaks int) (end func()) {
	const refresh, almost = 100 * time.Millisecond, 0.99
	if p == nil {
		return func() {}
	}
	label := fmt.Sprintf("running %s again, with %s left to explain",
		lines.Printable(filepath.Base(c.Argv[0])), units.Plural(leaks, "leak"))
	bar, start := p.display.Start(label), time.Now()
	ending, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		defer bar.End()
		for logged := false; ; {
			if p.display == nil && !logged && time.Since(p.lastLine)+c.Duration >= logInterval {
				_, _ = fmt.Fprintln(p.file, "memtrack:", label)
				p.lastLine, logged = time.Now(), true
			}
			select {
			case <-ending:
				return
			case <-time.After(refresh):
				bar.Update(int(min(time.Since(start), time.Duration(almost*float64(c.Duration)))), int(c.Duration))
			}
		}
	}()
	return func() {
		close(ending)
		<-ended
	}
}
