package main

import (
	"fmt"
	"math"
)

// measureExplain prints what a rerun of --explain costs when it follows four leaks.
func (b *bench) measureExplain() error {
	w := b.programs.own("four_leaks")
	gating := []string{"--fail-on", "definite", "--error-exitcode", "0"}
	explaining := b.memtrack("--explain", append(gating, "--explain")...)
	alone, plain, explained := math.Inf(1), math.Inf(1), math.Inf(1)
	for range b.runs {
		alone = min(alone, b.measure(native, w).wall)
		plain = min(plain, b.measure(b.memtrack("exact", gating...), w).wall)
		explained = min(explained, b.measureWith(explaining, w, hooks{after: checkPlaced}).wall)
	}
	rerun := explained - plain
	b.print("A rerun of `--explain`", table{
		{"workload", "native", "`collect run`", "the rerun", "over native", "over `collect run`"},
		{w.name, seconds(alone), seconds(plain), seconds(rerun), ratio(rerun / alone), ratio(rerun / plain)},
	})
	return nil
}

// checkPlaced fails for a rerun that gave up early, which would look cheap.
func checkPlaced(j *job) error {
	const leaks = 4
	run, err := j.report()
	if err != nil {
		return err
	}
	placed := 0
	for i := range run.Leaks {
		if run.Leaks[i].LostAt.IsPlaced() {
			placed++
		}
	}
	if placed != leaks {
		return fmt.Errorf("it placed %d of %d leaks", placed, leaks)
	}
	return nil
}
