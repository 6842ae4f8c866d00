// Package arch holds what the collector must know of the processor that it shares with the programs.
package arch

import "os"

// PageSize is the kernel's page size. It is unrelated to wire.Page, the unit in which shared memory is laid out.
var PageSize = uint64(os.Getpagesize())
