package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/app/options"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestHelp(t *testing.T) {
	t.Parallel()
	overview := collect("--help").Succeed(t).Stdout
	for _, command := range []string{"run", "listen", "report", "merge"} {
		require.Contains(t, overview, "\n  "+command+" ")
		help := collect(command, "--help").Succeed(t).Stdout
		require.Equal(t, help, collect("help", command).Succeed(t).Stdout)
		require.Contains(t, help, "Examples:\n  collect "+command+" ")
		for _, flag := range options.Flags() {
			require.Equal(t, flag.TakenBy(command), strings.Contains(help, "   --"+flag.Name+" "), "%s --%s", command, flag.Name)
		}
	}
	require.Equal(t, rig.Result{Status: 125, Stderr: overview}, collect().Run(t), "no command checks nothing")
	require.Regexp(t, `^collect version \S+\n$`, collect("--version").Succeed(t).Stdout)
}

func TestManPage(t *testing.T) {
	t.Parallel()
	page := collect("manual").Succeed(t).Stdout
	for _, flag := range options.Flags() {
		require.Contains(t, page, ".B "+strings.ReplaceAll("--"+flag.Name, "-", `\-`))
		require.Contains(t, page, flag.Variable())
	}
	t.Run("mandoc reads it", func(t *testing.T) {
		result := rig.Command{Argv: []string{testenv.Program(t, "mandoc"), "-Werror", "-Tutf8", "-Owidth=200"}, Stdin: page}.Succeed(t)
		require.Empty(t, result.Stderr)
		require.Contains(t, result.Stdout, "collect run --baseline leaks.baseline -- make check")
	})
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	directory := rig.Directory(t)
	rig.WriteFile(t, directory+"/out/leaks.json", "", 0o644)
	inShell := func(t *testing.T, shell ...string) []string {
		command := rig.Command{Argv: shell, Dir: directory}.With("PATH="+rig.Product("")+":/usr/bin:/bin", "HOME="+rig.Directory(t), "XDG_CONFIG_HOME=", "XDG_DATA_HOME=")
		var offers []string
		for line := range strings.Lines(command.Succeed(t).Stdout) {
			offers = append(offers, strings.Fields(line)[0])
		}
		return offers
	}
	t.Run("fish", func(t *testing.T) {
		fish := testenv.Program(t, "fish")
		for line, offers := range map[string][]string{
			"collect me":          {"merge"},
			"collect run --write": {"--write-baseline"},
			"collect run --show definite,indirect,": {"definite,indirect,possible", "definite,indirect,reachable", "definite,indirect,unfreed",
				"definite,indirect,bad-free", "definite,indirect,bad-access", "definite,indirect,descriptor",
				"definite,indirect,mapping", "definite,indirect,thread", "definite,indirect,abandoned"},
			"collect run --report git":                  {"github", "gitlab"},
			"collect run --baseline out/":               {"out/leaks.json"},
			"collect merge out/":                        {"out/leaks.json"},
			"collect run --seed ":                       nil,
			"collect run --fail-on none -- ./app --sam": nil,
		} {
			require.ElementsMatch(t, offers, inShell(t, fish, "-N", "-c", "collect completion fish | source; complete -C $argv[1]; true", line), line)
		}
	})
	t.Run("bash", func(t *testing.T) {
		library := testenv.File(t, "bash-completion", "/usr/share/bash-completion/bash_completion")
		const script = `. "$1"; . <(collect completion bash); shift
			COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*"; COMP_POINT=${#COMP_LINE}
			$(complete -p collect | sed 's/.*-F \([^ ]*\).*/\1/') 2>/dev/null; printf '%s\n' "${COMPREPLY[@]}"`
		require.Equal(t, []string{"sarif"}, inShell(t, "bash", "-c", script, "bash", library, "collect", "run", "--report", "sa"))
	})
	t.Run("zsh", func(t *testing.T) {
		const script = `collect completion zsh >$HOME/_collect; fpath=($HOME $fpath); autoload -U compinit; compinit -u -D
			zsh -n $HOME/_collect && print $_comps[collect]`
		require.Equal(t, []string{"_collect"}, inShell(t, testenv.Program(t, "zsh"), "-fc", script))
	})
	t.Run("a path after a format", func(t *testing.T) {
		for typed, offer := range map[string]string{"json=o": "json=out/\n:", "json=out/": "json=out/leaks.json\n:"} {
			require.Contains(t, collect("__complete", "run", "--report", typed).In(directory).Succeed(t).Stdout, offer)
		}
	})
}
