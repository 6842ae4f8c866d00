package recording

import (
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model/diff"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestGoToolPprofReadsTheProfile(t *testing.T) {
	w := newWorkplace(t)
	w.collect(23, "run --record a.mtrk --report json=a.json ./known")
	w.collect(0, "report a.mtrk --report pprof=recorded.pb.gz")
	w.collect(0, "report a.json --report pprof=leaks.pb.gz")
	require.Equal(t, 23, rig.Alone(t, w.path("known")).With("MEMTRACK_REPORT=pprof="+w.path("direct.pb.gz")).Run(t).Status)

	top := func(arguments ...string) string {
		pprof := exec.Command(testenv.Program(t, "go"), append([]string{"tool", "pprof", "-top", "-unit=B", "-nodefraction=0"}, arguments...)...)
		pprof.Dir = w.directory
		output, err := pprof.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	for _, file := range []string{"direct.pb.gz", "recorded.pb.gz"} {
		require.Regexp(t, `^File: known\nBuild ID: [0-9a-f]+\nType: peak_space\n(?s:.*) of 104120B total\n.*\n +100000B .* load_rows\n`, top(file))
	}
	require.Regexp(t, ` 5000B .* churn\n`, top("-sample_index=temporary_space", "recorded.pb.gz"))
	require.Regexp(t, `Type: inuse_space\n(?s:.*) of 24B total\n.*\n +24B .* lose\n`, top("leaks.pb.gz"))
}

func TestFolded(t *testing.T) {
	w := newWorkplace(t)
	require.Regexp(t, `^\S*main;build_index;calloc 4096\n\S*main;load_rows;malloc 100000\n\S*main;lose;malloc 24\n$`,
		w.collect(23, "run --report folded ./known").Stdout)
}

func TestDiff(t *testing.T) {
	w := newWorkplace(t)
	w.collect(23, "run --record old.mtrk --report json=old.json ./known 100")
	w.collect(23, "run --record new.mtrk --report json=new.json "+rig.Compile(t, "recording/known.c", "-O0")+" 150")

	text := w.collect(23, "diff old.mtrk new.mtrk --max-growth 48").Stdout
	require.Contains(t, text, "memtrack: FAIL  peak +49 KiB (+48.0%), over --max-growth 48%")
	require.Regexp(t, `Grew: 1 site\n\n\[1\] \+49 KiB at the peak, 98 KiB -> 146 KiB .*\n    allocated \+49 KiB, allocations \+50\n.*\n  > load_rows `, text)
	require.NotContains(t, text, "Shrank")
	require.Contains(t, w.collect(0, "diff old.mtrk new.mtrk --max-growth 49%").Stdout, "memtrack: PASS")
	require.Contains(t, w.collect(0, "diff new.mtrk old.mtrk --max-growth 0").Stdout, "Shrank: 1 site")
	require.Contains(t, w.collect(0, "diff old.mtrk old.mtrk").Stdout, "No site changed.")
	require.Contains(t, w.collect(23, "diff old.json new.json --max-growth 10").Stdout, "sites: of leaks only")

	var c diff.Comparison
	result := w.collect(0, "diff old.mtrk new.mtrk --report json --report folded=both.folded --report html=diff.html")
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &c))
	require.Equal(t, diff.Change{Old: 104_120, New: 154_120, Change: 50_000}, c.Totals.Peak)
	require.Len(t, c.Sites, 1)
	require.Equal(t, diff.Change{Old: 100, New: 150, Change: 50}, c.Sites[0].Allocations)
	require.Contains(t, string(w.read("both.folded")), "main;load_rows;malloc 100000 150000\n")
	require.Contains(t, string(w.read("diff.html")), "<html")

	whole := w.read("old.mtrk")
	w.write("cut.mtrk", whole[:len(whole)-1])
	require.Contains(t, w.collect(125, "diff new.mtrk cut.mtrk --max-growth 10").Stdout, `error: "cut.mtrk" is cut short`)
	require.Contains(t, w.collect(0, "diff new.mtrk cut.mtrk").Stdout, "warning: new run: the recording is cut short")
}
