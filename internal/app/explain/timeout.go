package explain

import (
	"context"
	"errors"
	"time"
)

var errTimeout = errors.New("the rerun took too long")

// withAwakeTimeout returns a context that ends with errTimeout. It leaves out the time for which this process is
// stopped, as by Ctrl-Z, since the rerun then waits for its collector.
func withAwakeTimeout(parent context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	const tick = 100 * time.Millisecond
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		// However long a stop lasts, it counts as one tick.
		for left := timeout; left > 0 && ctx.Err() == nil; left -= tick {
			time.Sleep(tick)
		}
		cancel(errTimeout)
	}()
	return ctx, func() { cancel(nil) }
}
