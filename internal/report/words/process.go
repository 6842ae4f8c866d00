package words

import (
	"fmt"
	"path/filepath"
	"strings"

	"memtrack/internal/model"
)

// Argv returns a process's arguments, or its executable if they are not known.
func Argv(process *model.Process) []string {
	if len(process.Argv) == 0 {
		return []string{process.Exe}
	}
	return process.Argv
}

// CommandLine quotes argv for a shell.
func CommandLine(argv []string) string {
	quoted := make([]string, len(argv))
	for i, word := range argv {
		if word == "" || strings.ContainsAny(word, " \t\n\"'`\\$&|;<>()[]{}*?!#~") {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}

// Command returns a process's command line, short enough for a headline.
func Command(process *model.Process) string {
	const maxLength = 60
	if len(process.Argv) == 0 {
		return Shorten(process.Exe, maxLength)
	}
	command := CommandLine(process.Argv)
	if len(command) > maxLength {
		command = CommandLine(append([]string{filepath.Base(process.Argv[0])}, process.Argv[1:]...))
	}
	return Shorten(command, maxLength)
}

// InProcess gives "in ./app --test (pid 412)".
func InProcess(process *model.Process) string {
	return fmt.Sprintf("in %s (pid %d)", Command(process), process.PID)
}
