package rerun

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheBlockIsFoundAgain(t *testing.T) {
	for name, c := range map[string]struct {
		argv []string
		loss string
		runs int
	}{
		"one among thousands, by its ordinal":         {[]string{"live"}, "among live", 2},
		"as its stack's nth, if the ordinals change":  {[]string{"shift", "live"}, "among live", 3},
		"the same in a busy process, one rerun later": {[]string{"busy", "shift", "live"}, "among live", 4},
		"as any, if its stack's blocks are all lost":  {[]string{"shift", "one"}, "one", 2},
		"in turn, if each run loses another":          {[]string{"roam"}, "among freed", 4},
		"in a thread that gets another number":        {[]string{"pool"}, "in a pool", 2},
		"while threads run, and the program is asked": {[]string{"threads"}, "among threads", 2},
	} {
		t.Run(name, func(t *testing.T) {
			p := newDebuggedProject(t)
			requireLosses(t, p.explain(append([]string{"./runs"}, c.argv...)...).Run(t), c.loss)
			for _, runs := range p.runs() {
				require.Equal(t, c.runs, runs)
			}
		})
	}
}

func TestFourLeaksShareARerun(t *testing.T) {
	p := newDebuggedProject(t)
	requireLosses(t, p.explain("./runs", "six").Run(t), "six 1", "six 2", "six 3", "six 4", "six 5", "six 6")
	require.Equal(t, map[string]int{"six": 3}, p.runs())
}

func TestABlockThatTheRerunFreesHasNoPlace(t *testing.T) {
	p := newDebuggedProject(t)
	requireUnknown(t, p.explain("./runs", "first").Run(t), 1, "does not repeat: .* did not lose the block")
	require.Equal(t, map[string]int{"first": 2}, p.runs())
}

func TestABlockThatCannotBeCaughtHasNoPlace(t *testing.T) {
	p := newDebuggedProject(t)
	requireUnknown(t, p.explain("./runs", "scatter").Run(t), 1, "does not repeat: each run loses other blocks")
	require.Equal(t, map[string]int{"scatter": 4}, p.runs())
}

func TestEachForkHasItsOwnPlace(t *testing.T) {
	p := newDebuggedProject(t)
	result := p.explain("./runs", "forks").Run(t)
	// The leaks are alike, so they are in the order of their processes.
	require.Equal(t, []string{"odd", "even"}, losses(t, result))
	require.Equal(t, map[string]int{"forks": 2}, p.runs())
}

func TestEachTestCaseHasItsOwnPlace(t *testing.T) {
	for name, argv := range map[string][]string{
		"the ordinals repeat": {"./runs", "cases"}, "they change": {"./runs", "shift", "cases"},
	} {
		t.Run(name, func(t *testing.T) {
			result := newDebuggedProject(t).explain(argv...).Run(t)
			requireLosses(t, result, "even", "odd")
			for i, loss := range losses(t, result) {
				require.Equal(t, "an "+loss+" case", result.Report.Leaks[i].Test)
			}
		})
	}
}

func TestOneStackInManyProcesses(t *testing.T) {
	t.Run("the same command line is run once more", func(t *testing.T) {
		p := newDebuggedProject(t)
		requireLosses(t, p.script("./runs one; ./runs one; ./runs one").Run(t), "one", "one", "one")
		require.Equal(t, map[string]int{"script": 1, "one": 4}, p.runs())
	})
	for name, script := range map[string]string{
		"two pipes":                      "echo 1 | ./runs digit; echo 2 | ./runs digit",
		"two files":                      "echo 1 >a; echo 2 >b; ./runs digit <a; ./runs digit <b",
		"one file that is written again": "echo 1 >a; ./runs digit <a; echo 22 >a; ./runs digit <a",
	} {
		t.Run("not with another input: "+name, func(t *testing.T) {
			require.Equal(t, []string{"odd", "even"}, losses(t, newDebuggedProject(t).script(script).Run(t)))
		})
	}
	t.Run("those that cannot be told apart must agree", func(t *testing.T) {
		result := newDebuggedProject(t).script("echo 1 | ./runs digit $$; echo 2 | ./runs digit $$").Run(t)
		requireUnknown(t, result, 2, "its processes lose this block in different places")
	})
	t.Run("three that agree speak for the rest", func(t *testing.T) {
		p := newDebuggedProject(t)
		requireLosses(t, p.script("for n in 1 3 5 7; do ./runs parity=$n; done").Run(t), "odd", "odd", "odd", "odd")
		require.Equal(t, map[string]int{"script": 1, "parity=1": 2, "parity=3": 2, "parity=5": 2, "parity=7": 1}, p.runs())
	})
	t.Run("three that disagree do not", func(t *testing.T) {
		p := newDebuggedProject(t)
		require.Equal(t, []string{
			"odd", "even", "odd", "unknown: other processes lost it in different places, and only 3 are followed",
		}, losses(t, p.script("for n in 1 2 3 4; do ./runs parity=$n; done").Run(t)))
	})
}
