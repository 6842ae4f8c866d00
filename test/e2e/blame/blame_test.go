// Package blame tests which frame of a stack the reports mark.
package blame

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/report/recording"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

var blamedName = regexp.MustCompile(`blamed_\w+`)

// expected returns the functions that a program of test/c/blame wants marked.
func expected(t *testing.T, source string) []string {
	t.Helper()
	return lists.Distinct(blamedName.FindAllString(rig.ReadFile(t, rig.Repository("test", "c", source)), -1))
}

// marked returns the function at each leak's "blame" in a JSON report. One that should not be marked is given with its
// whole stack.
func marked(t *testing.T, path string) (functions []string) {
	t.Helper()
	var report struct {
		Leaks []struct {
			Blame int
			Stack []model.Frame
		}
	}
	require.NoError(t, json.Unmarshal([]byte(rig.ReadFile(t, path)), &report))
	for _, leak := range report.Leaks {
		name := blamedName.FindString(leak.Stack[leak.Blame].Function)
		if name == "" {
			names := lists.Map(leak.Stack, func(f model.Frame) string { return f.Function })
			name = strings.Join(slices.Insert(names, leak.Blame, ">"), " ")
		}
		functions = append(functions, name)
	}
	return lists.Distinct(functions)
}

func TestTheFunctionThatKeepsOrDropsTheBlockIsMarked(t *testing.T) {
	for compiler, source := range map[string]string{
		"gcc": "blame/handovers.c", "clang": "blame/handovers.c",
		"g++": "blame/factories.cc", "clang++": "blame/factories.cc",
	} {
		for _, flags := range []string{
			"-O0 -g", "-O2 -g", "-O2 -g -DINLINED", "-O0", "-O2", "-Os -g -no-pie -fno-pie",
			"-O3 -g -fstack-protector-all -fcf-protection -fno-plt",
		} {
			t.Run(compiler+" "+flags, func(t *testing.T) {
				t.Parallel()
				command := rig.Collect(t, rig.CompileWith(t, compiler, source, strings.Fields(flags+" -fno-builtin")...))
				result := command.Run(t)
				require.Equal(t, 23, result.Status, result.Stderr)
				assert.ElementsMatch(t, expected(t, source), marked(t, command.Report))
			})
		}
	}
}

func TestEveryFormatOfALiveOrSavedRunMarksTheSameFunction(t *testing.T) {
	const source = "blame/handovers.c"
	program := rig.CompileWith(t, "gcc", source, "-O0", "-g", "-fno-builtin")
	recorded := filepath.Join(rig.Directory(t), "run.mtrk")
	command := rig.Collect(t, "--max-entries", "all", "--report", "text", "--record", recorded, program)
	live := command.Run(t)
	require.NoError(t, os.Remove(program), "a saved run needs no code")

	requireMarks := func(pattern, text string) {
		t.Helper()
		var functions []string
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			functions = append(functions, match[1])
		}
		require.ElementsMatch(t, expected(t, source), lists.Distinct(functions), text)
	}
	const inText = `(?m)^  > ([a-z]\w+)`
	requireMarks(inText, live.Stderr)
	for _, saved := range []string{command.Report, recorded} {
		for format, pattern := range map[string]string{
			"text": inText, "gitlab": `allocated in (\w+)`, "sarif": `allocated in (\w+)`, "junit": `Leak in (\w+)`,
		} {
			path := filepath.Join(rig.Directory(t), "out")
			rig.Subcommand("report", "--max-entries", "all", "--report", format+"="+path, saved).Run(t)
			requireMarks(pattern, rig.ReadFile(t, path))
		}
	}
}

func TestAProfilesSitesAreNamedByTheSameRule(t *testing.T) {
	const source = "blame/handovers.c"
	path := filepath.Join(rig.Directory(t), "run.mtrk")
	rig.Collect(t, "--record", path, rig.CompileWith(t, "gcc", source, "-O2", "-g", "-fno-builtin")).Run(t)
	saved, err := recording.Read(strings.NewReader(rig.ReadFile(t, path)))
	require.NoError(t, err)
	var functions []string
	for _, origin := range saved.Run.Processes[0].Profile.Largest(1).Origins(0) {
		if origin.Live.Blocks > 0 {
			functions = append(functions, origin.Frames[0].Function)
		}
	}
	assert.ElementsMatch(t, expected(t, source), lists.Distinct(functions))
}

func TestAChainIsNamedByTheConstructorAndNotByItsWrapper(t *testing.T) {
	program := rig.CompileWith(t, "gcc", "blame/chain.c", "-O0", "-g")
	result := rig.Collect(t, "--show", "all", program).Run(t)
	assert.Regexp(t, `held by global head -> node_new \(chain.c:\d+\)`, result.Stderr)
	assert.Contains(t, result.Stderr, "> main ")
}
