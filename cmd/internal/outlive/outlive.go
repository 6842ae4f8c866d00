// Package outlive keeps a command that has run out of memory or threads waiting for its program. If the command ended
// first, a shell would take the terminal back and a container would kill the program.
package outlive

/*
#cgo CFLAGS: -D_GNU_SOURCE -Wall -Wextra -Wno-unused-parameter
void outlive_program(int pid);
*/
import "C"

import "memtrack/internal/platform/exhaustion"

// Guard is [exhaustion.Guard] for a command that may start a program.
func Guard() { exhaustion.Guard(C.outlive_program) }
