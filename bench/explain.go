package main

import (
	"fmt"
	"os"
	"slices"

	"memtrack/internal/model"
)

// measureExplain prints what a rerun of --explain costs when it follows four leaks.
func (s setup) measureExplain(runs int) error {
	const name, leaks = "four_leaks", 4
	if err := s.compile(name); err != nil {
		return err
	}
	workload := []string{s.product(name)}
	gating := []string{"--fail-on", "definite", "--error-exitcode", "0"}
	var native, plain, explained cost
	for range runs {
		native = native.min(measure(workload, false))
		plain = plain.min(measure(slices.Concat(s.exact(gating...), workload), false))
		explained = explained.min(measure(slices.Concat(s.exact(append(gating, "--explain")...), workload), false))
	}
	placed, err := countPlaced(s.product("report.json"))
	if err != nil {
		return err
	}
	// A rerun that gives up early would look cheap.
	if placed != leaks || plain.wall == 0 {
		fmt.Fprintf(os.Stderr, "leaving out --explain: it placed %d of %d leaks\n", placed, leaks)
		return nil
	}
	rerun := explained.wall - plain.wall
	table{
		{"workload", "native", "`collect run`", "the rerun", "over native", "over `collect run`"},
		{
			name, seconds(native.wall), seconds(plain.wall), seconds(rerun),
			ratio(rerun, native.wall), ratio(rerun, plain.wall),
		},
	}.print("Wall time of a rerun that follows four leaks")
	return nil
}

func countPlaced(report string) (placed int, err error) {
	file, err := os.Open(report)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	run, err := model.Read(file)
	if err != nil {
		return 0, err
	}
	for i := range run.Leaks {
		if run.Leaks[i].LostAt.IsPlaced() {
			placed++
		}
	}
	return placed, nil
}
