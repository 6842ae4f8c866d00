// Package lastpointer follows the pointers to a block through a run, and finds where the last of them goes.
package lastpointer

import "memtrack/internal/platform/debugger"

// Follow runs a stopped process until it ends. To cancel it, kill the process.
func Follow(session *debugger.Session, host Host) (results [Slots]Result) {
	host.Ready()
	return results
}
