// Package tutorial runs the commands of docs/tutorial.md as they are written, and checks the manual's links.
package tutorial

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

const leakStatus = 23

func TestMain(m *testing.M) { rig.Main(m) }

// codeBlocks returns the contents of a page's code blocks in one language, joined.
func codeBlocks(page, language string) string {
	var contents strings.Builder
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		contents.WriteString(match[1])
	}
	return contents.String()
}

// A step is one command of the tutorial, and the output that the page shows for it.
type step struct{ command, output string }

func stepsOf(transcript string) (steps []step) {
	for line := range strings.Lines(transcript) {
		if command, found := strings.CutPrefix(line, "$ "); found {
			steps = append(steps, step{command: command})
		} else {
			steps[len(steps)-1].output += line
		}
	}
	return steps
}

// pattern matches exactly the output that the page shows, where a line of three dots stands for any lines.
func (s step) pattern() string {
	pattern := `\A`
	for line := range strings.Lines(s.output) {
		if line == "...\n" {
			pattern += `(?:.*\n)+`
		} else {
			pattern += regexp.QuoteMeta(line)
		}
	}
	return pattern + `\z`
}

func (s step) status() int {
	if strings.Contains(s.output, "memtrack: FAIL") {
		return leakStatus
	}
	return 0
}

// shell runs a script with the products on its PATH. Stdout gets both output streams, as a terminal would.
func shell(t *testing.T, dir, script string) rig.Result {
	t.Helper()
	command := rig.Command{Argv: []string{"/bin/sh", "-c", "exec 2>&1\n" + script}, Dir: dir}
	return command.With("PATH=" + rig.Product("") + ":" + os.Getenv("PATH")).Run(t)
}

func TestTutorial(t *testing.T) {
	testenv.Program(t, "gcc")
	page := rig.ReadFile(t, rig.Repository("docs", "tutorial.md"))
	dir := rig.Directory(t)
	source := rig.ReadFile(t, rig.Repository("examples", "playlist.c"))
	rig.WriteFile(t, filepath.Join(dir, "playlist.c"), source, 0o644)

	steps := stepsOf(codeBlocks(page, "console"))
	require.NotEmpty(t, steps)
	status := 0
	for _, step := range steps {
		// Each command has a shell of its own, so $? is set to the previous command's status first.
		result := shell(t, dir, fmt.Sprintf("(exit %d)\n%s", status, step.command))
		if strings.Contains(step.command, "--explain") {
			t.Run("where the leaks were lost", func(t *testing.T) {
				testenv.Watchpoints(t)
				require.Regexp(t, step.pattern(), result.Stdout, step.command)
			})
		} else {
			require.Regexp(t, step.pattern(), result.Stdout, step.command)
		}
		require.Equal(t, step.status(), result.Status, step.command)
		status = result.Status
	}

	var workflow []struct{ Run string }
	require.NoError(t, yaml.Unmarshal([]byte(codeBlocks(page, "yaml")), &workflow))
	require.Len(t, workflow, 1)
	gate := "set -e\n" + workflow[0].Run

	failed := shell(t, dir, gate)
	require.Equal(t, leakStatus, failed.Status, failed.Stdout)
	annotations := regexp.MustCompile(`(?m)^::\w+ file=[^,]*,line=\d+`).FindAllString(failed.Stdout, -1)
	require.Equal(t, []string{"::error file=playlist.c,line=14"}, annotations)

	// Once the new leak is fixed, the gate passes although the old leak is still there.
	passed := shell(t, dir, "sed -i '/^int main/,$s/free(song);/song_free(song);/' playlist.c\n"+gate)
	require.Zero(t, passed.Status, passed.Stdout)
	require.Contains(t, passed.Stdout, "1 leak in the baseline")
}
