package install

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestActionKeepsInputsOutOfShellText(t *testing.T) {
	action, script := rig.ReadFile(t, rig.Repository("action.yml")), rig.ReadFile(t, rig.Repository("packaging", "action"))
	declared, _, _ := strings.Cut(action, "\nruns:")
	inputs := regexp.MustCompile(`(?m)^  ([a-z-]+):$`).FindAllStringSubmatch(declared, -1)
	require.NotEmpty(t, inputs)
	for _, input := range inputs {
		variable := "INPUT_" + strings.ToUpper(strings.ReplaceAll(input[1], "-", "_"))
		require.Contains(t, action, "\n        "+variable+": ${{ inputs."+input[1]+" }}\n")
		require.Contains(t, script, "${"+variable+":-")
	}
	require.Equal(t, len(inputs), strings.Count(action, "${{"), "no expression but those")
}

// checkAction runs the action's script with the variables that a runner gives it.
func checkAction(t *testing.T, checkout string) {
	testenv.Program(t, "bash")
	workspace, runner := rig.Directory(t), rig.Directory(t)
	project := workspace + "/my project"
	require.NoError(t, os.Mkdir(project, 0o755))
	require.NoError(t, os.WriteFile(project+"/steps.c", []byte(rig.ReadFile(t, rig.Repository("test", "c", "cli", "steps.c"))), 0o644))
	rig.Command{Argv: []string{"gcc", "-g", "steps.c", "-o", "steps"}, Dir: project}.Succeed(t)
	step := func(inputs ...string) rig.Result {
		return rig.Command{Argv: []string{checkout + "/packaging/action"}, Dir: workspace}.With(
			"GITHUB_ACTION_PATH="+checkout, "GITHUB_WORKSPACE="+workspace, "RUNNER_TEMP="+runner, "GITHUB_PATH="+runner+"/path",
			"GITHUB_STEP_SUMMARY="+runner+"/summary", "CC=the-projects-own-compiler",
			"INPUT_WORKING_DIRECTORY=my project", "INPUT_COMMAND=./steps say first\n./steps leak",
		).With(inputs...).Run(t)
	}
	requireStatus := func(status int, result rig.Result) {
		t.Helper()
		require.Equal(t, status, result.Status, "%s%s", result.Stdout, result.Stderr)
	}

	const odd = "$(touch obeyed) `touch obeyed` \"50%p\", x"
	result := step("INPUT_SARIF=" + odd)
	requireStatus(23, result)
	require.Contains(t, result.Stdout, "\n::error file=my project/steps.c,line=")
	require.Contains(t, rig.ReadFile(t, project+"/"+odd), "my%20project/steps.c")
	require.Contains(t, rig.ReadFile(t, runner+"/summary"), "lose")
	require.NoFileExists(t, project+"/obeyed")

	requireStatus(23, step("INPUT_EXPLAIN=true", "INPUT_FLAGS=--report json=explained.json"))
	require.NotNil(t, rig.ReadReport(t, project+"/explained.json").Leaks[0].LostAt)

	requireStatus(0, step("INPUT_FLAGS=--full-stacks\r\n\n  --write-baseline old leaks\n"))
	requireStatus(0, step("INPUT_BASELINE=old leaks"))
	require.NoError(t, os.WriteFile(project+"/a.supp", []byte("leak:other\n"), 0o644))
	require.NoError(t, os.WriteFile(project+"/b c.supp", []byte("leak:lose\n"), 0o644))
	requireStatus(23, step("INPUT_SUPPRESSIONS=a.supp\n"))
	requireStatus(0, step("INPUT_SUPPRESSIONS=a.supp\nb c.supp\n"))
	requireStatus(3, step("INPUT_COMMAND=./steps exit 3 | cat\n./steps"))
	for _, bad := range []string{"INPUT_COMMAND= ", "INPUT_FLAGS=true", "INPUT_FLAGS=--", "INPUT_EXPLAIN=yes",
		"INPUT_WORKING_DIRECTORY=absent"} {
		result := step(bad)
		requireStatus(125, result)
		require.Contains(t, result.Stdout, "::error title=memtrack::")
	}
	require.Equal(t, runner+"/memtrack/bin\n", rig.ReadFile(t, runner+"/path"), "it builds once")
}
