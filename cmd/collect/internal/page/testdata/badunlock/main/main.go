// Command main takes a bad unlock through judging, saving and merging, and writes each format into a directory.
package main

import (
	"bytes"
	"fmt"
	"os"

	"memtrack/cmd/collect/internal/page"
	"memtrack/internal/model"
	"memtrack/internal/policy"
	"memtrack/internal/report"
	"memtrack/internal/report/valgrind"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func stack(hook, function string, line int) []model.Frame {
	return []model.Frame{
		{Function: hook, Module: "/lib/libmemtrack.so"},
		{Function: function, Module: "/src/app", File: "/src/app.c", Line: line},
	}
}

func main() {
	check(os.Chdir(os.Args[1]))
	process := model.Process{ID: 1, PID: 70, Exe: "/src/app", Root: true, End: model.Exited, Scanned: true}
	run := &model.Run{SampleInterval: 1, Processes: []model.Process{process}}

	// This is what an analysis would return.
	found := &model.BadUnlock{Bytes: 24, AllocatedAt: stack("malloc", "open_cart", 3)}
	found.Stack = stack("pthread_mutex_unlock", "close_cart", 9)
	run.AddFinding(found, process.ID, process.PID)
	found.Stack, found.SuppressedBy = stack("pthread_mutex_unlock", "hushed", 12), "known"
	run.AddFinding(found, process.ID, process.PID)

	rules := must(policy.New(policy.Config{}))
	rules.Judge(run, policy.Alone)
	fmt.Println(run.Verdict, rules.ExitStatus(run, 0), rules.RootStatus(run, 0))

	var saved bytes.Buffer
	check(report.Write(&saved, report.JSON, run, report.Options{}))
	merged := must(model.Merge([]*model.Run{run, must(model.Read(&saved))}))
	for _, each := range merged.BadUnlocks {
		fmt.Println(each.Process, each.PID, each.Own, each.Gating, len(each.Fingerprint))
	}

	var targets []report.Target
	for _, format := range report.Formats() {
		targets = append(targets, report.Target{Format: format, Path: string(format)})
	}
	check(os.Setenv("GITHUB_STEP_SUMMARY", "summary"))
	check(report.WriteAll(targets, merged, report.Options{SourceRoot: "/src", HTML: page.Write}))
	second, standIn := &merged.Processes[1], valgrind.DefaultOptions()
	check(os.WriteFile("stand-in.log", []byte(valgrind.Text(merged, second, standIn)), 0o666))
	var document bytes.Buffer
	check(valgrind.WriteXML(&document, merged, []*model.Process{second}, standIn))
	check(os.WriteFile("stand-in.xml", document.Bytes(), 0o666))
}
