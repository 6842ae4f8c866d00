package leak

import (
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
)

// Memory is proc.AddressSpace.
//
//go:fix inline
type Memory = proc.AddressSpace

// These are the values of libc.Slop.
//
//go:fix inline
const (
	GlibcSlop   = libc.ChunkSlop
	UnknownSlop = libc.SizeClassSlop
)
