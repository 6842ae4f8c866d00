package access

import (
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/arch/x86"
)

func newFinder(text arch.Text) arch.AccessFinder { return x86.NewCode(text) }
