package sweep

import (
	"fmt"
	"os"
	"strings"
	"time"

	"memtrack/internal/base/progress"
	"memtrack/internal/base/units"
)

const (
	// logInterval is the time between two lines of progress where there is no terminal, as in a CI log.
	logInterval = 30 * time.Second
	barWidth    = 16
)

// showProgress tells how many of a number of trials are over, until end is called. maxTime is 0 for no limit.
func showProgress(file *os.File, r *results, total int, maxTime time.Duration) (end func()) {
	started := time.Now()
	describe := func(hasBar bool) string {
		tried, failing := r.progress()
		text := fmt.Sprintf("%s of %s", units.Count(uint64(tried)), units.Plural(total, "stack"))
		if hasBar {
			done := barWidth * tried / max(total, 1)
			text = "[" + strings.Repeat("#", done) + strings.Repeat(".", barWidth-done) + "] " + text
		}
		if failing > 0 {
			text += ", " + units.Count(uint64(failing)) + " bad"
		}
		if tried == 0 {
			return text
		}
		spent := time.Since(started)
		left := spent / time.Duration(tried) * time.Duration(total-tried)
		if maxTime > 0 {
			left = min(left, max(maxTime-spent, 0))
		}
		return fmt.Sprintf("%s, %v left", text, left.Round(time.Second))
	}
	if display := progress.On(file); display != nil {
		return display.Show(func() string { return describe(true) }).End
	}
	ending, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		for ticks := time.Tick(logInterval); ; {
			select {
			case <-ending:
				return
			case <-ticks:
				_, _ = fmt.Fprintln(file, "memtrack: swept", describe(false))
			}
		}
	}()
	return func() {
		close(ending)
		<-ended
	}
}
