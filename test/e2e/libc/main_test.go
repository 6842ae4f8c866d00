// Package libc tests how a process's memory is read, in the ways that depend on its C library and its kernel.
package libc

import (
	"strconv"
	"testing"

	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// ask returns a subcommand of collect about a running process.
func ask(subcommand string, pid int, arguments ...string) rig.Command {
	return rig.Subcommand(append([]string{subcommand, strconv.Itoa(pid)}, arguments...)...)
}
