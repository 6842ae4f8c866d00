package replay

import (
	"context"
	"time"
)

// A TimeoutError is the cause with which a context of [WithAwakeTimeout] ends.
type TimeoutError struct{ Limit time.Duration }

func (TimeoutError) Error() string { return "the rerun took too long" }

// WithAwakeTimeout returns a context that ends after a time. It leaves out the time for which this process is
// stopped, as by Ctrl-Z, since the rerun then waits for its collector.
func WithAwakeTimeout(parent context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	const tick = 100 * time.Millisecond
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		// However long a stop lasts, it counts as one tick.
		for left := timeout; left > 0 && ctx.Err() == nil; left -= tick {
			time.Sleep(tick)
		}
		cancel(TimeoutError{timeout})
	}()
	return ctx, func() { cancel(nil) }
}
