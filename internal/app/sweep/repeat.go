package sweep

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/base/lines"
	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/report/words"
	"memtrack/internal/tracee/inject"
)

// repeatedFlags are those of a sweep that decide what `collect run` finds.
var repeatedFlags = []string{"only", "skip", "strict", "fail-on", "suppressions", "allow-uid"}

// idleVariables start the names of those that memtrack, a shell, make or CTest sets for every program.
var idleVariables = []string{
	"MEMTRACK_", "LD_PRELOAD=", "ASAN_OPTIONS=", "_=", "PWD=", "OLDPWD=", "SHLVL=", "MAKE", "MFLAGS=", "CTEST_",
}

// repeat returns the line for a shell that fails the allocation of a trial again.
func (c *commands) repeat(ran *command, stack inject.Stack, failed *model.Injection) string {
	argv := programLine(ran)
	if argv == nil {
		ran, argv = c.whole, c.whole.Argv
	}
	target := inject.Target{Stack: stack.ID}
	if c.hasNumber(ran, stack, failed) {
		target = inject.Target{Thread: stack.Thread, Ordinal: stack.Ordinal}
	}
	line := []string{"collect", "run"}
	for _, setting := range c.Flags {
		if slices.Contains(repeatedFlags, setting.Name) {
			line = append(line, strings.TrimSuffix("--"+setting.Name+"="+setting.Value, "=true"))
		}
	}
	line = slices.Concat(line, []string{"--fail-allocation", target.String(), "--"}, argv)
	text := strings.Join(lists.Map(line, quote), " ")
	if input := c.First.InputFile(ran.Command); input != "" {
		text += " < " + quote(input)
	} else if ran.top == nil && c.First.HasReadPipe() {
		text += "  # with the same input"
	}
	return text
}

// quote keeps a word on one line, so that it can be pasted from any report.
func quote(word string) string {
	if lines.Printable(word) == word {
		return words.CommandLine([]string{word})
	}
	var escaped strings.Builder
	for _, b := range []byte(word) {
		if b >= ' ' && b <= '~' && b != '\'' && b != '\\' {
			escaped.WriteByte(b)
		} else {
			fmt.Fprintf(&escaped, `\%03o`, b)
		}
	}
	return "$'" + escaped.String() + "'"
}

// hasNumber reports whether a thread's number and an ordinal name the allocation, and nothing else. They must have been
// the same in two runs, and no other process may get that far.
func (c *commands) hasNumber(ran *command, stack inject.Stack, failed *model.Injection) bool {
	own := c.byImage[stack.Process]
	if failed.Thread != int(stack.Thread) || failed.Allocation != stack.Ordinal || !c.Policy.OwnsModule(own.Exe) {
		return false
	}
	for _, other := range c.processes {
		if other != own && other.Allocations >= stack.Ordinal && c.Policy.OwnsModule(other.Exe) && c.has(ran, other) {
			return false
		}
	}
	return true
}

// programLine returns the words that start a program from the user's directory. It returns nil for the whole command,
// and for a program that got variables of its own, since those may be secret.
func programLine(program *command) []string {
	v, usual := program.Invocation, os.Environ()
	isSpecial := func(assignment string) bool {
		return !slices.Contains(usual, assignment) && !hasAnyPrefix(assignment, idleVariables)
	}
	if v == nil || slices.ContainsFunc(v.Environment(), isSpecial) {
		return nil
	}
	argv := slices.Clone(v.Argv)
	argv[0] = pathFrom(v.Directory.Path, v.Executable.Path)
	if here, _ := os.Readlink("/proc/self/cwd"); here != v.Directory.Path {
		argv = append([]string{"env", "-C", pathFrom(here, v.Directory.Path)}, argv...)
	}
	return argv
}

// pathFrom returns an absolute path as it is, unless it lies below a directory.
func pathFrom(directory, path string) string {
	if relative, err := filepath.Rel(directory, path); err == nil && filepath.IsLocal(relative) {
		return "./" + relative
	}
	return path
}
