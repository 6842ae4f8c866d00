package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A workload is a command. It runs in an empty directory.
type workload struct {
	name string
	argv []string
	// children is the least number of further programs that it starts.
	children int
	// files are written to the directory first, by name.
	files map[string]string
	// client runs beside the workload. It is not under the tool, and its cost does not count.
	client []string
}

func (w workload) String() string { return w.name }

// programs builds the project's own workloads.
type programs struct {
	sources, products string
	// shrink divides their sizes.
	shrink int
}

func (p programs) source(name string) string { return filepath.Join(p.sources, name) }

func (p programs) product(name string) string { return filepath.Join(p.products, name) }

func (p programs) size(full int) int { return max(1, full/p.shrink) }

func (p programs) compile(file string, flags ...string) error {
	name, language, _ := strings.Cut(file, ".")
	compiler := map[string]string{"c": "gcc", "cc": "g++"}[language]
	arguments := append([]string{"-O2", "-g", "-pthread", p.source(file), "-o", p.product(name)}, flags...)
	output, err := exec.Command(compiler, arguments...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("compile %s: %w\n%s", file, err, output)
	}
	return nil
}

func (p programs) compileAll() error {
	for name := range strings.FieldsSeq("bigheap churn crowd four_leaks idle load server stacks test_tree untouched") {
		if err := p.compile(name + ".c"); err != nil {
			return err
		}
	}
	return nil
}

// own returns a workload that runs one of the programs that compileAll has made.
func (p programs) own(name string, arguments ...any) workload {
	w := workload{name: name, argv: []string{p.product(name)}}
	for _, argument := range arguments {
		w.argv = append(w.argv, fmt.Sprint(argument))
	}
	return w
}

// The full sizes of churn and bigheap.
const churnAllocations, bigheapBlocks = 20_000_000, 10_000_000

// churn divides the allocations among the threads.
func (p programs) churn(allocations, threads int) workload {
	w := p.own("churn", allocations/threads, threads)
	if threads > 1 {
		w.name = fmt.Sprintf("churn-%d-threads", threads)
	}
	return w
}

func processes(count int) workload {
	loop := fmt.Sprintf("i=0; while [ $i -lt %d ]; do /bin/true; i=$((i + 1)); done", count)
	return workload{name: "200-processes", argv: []string{"sh", "-c", loop}, children: count}
}

func (p programs) server() workload {
	const socket, clients, requests = "socket", 16, 50_000
	w := p.own("server", socket, clients)
	w.client = p.own("load", socket, clients, p.size(requests)).argv
	return w
}

// suite has ten cases for each of its programs. Those are copies, so that a tool cannot reuse what it has learnt about
// one file for the others.
func (p programs) suite() (workload, error) {
	const tests, cases = 200, 10
	if err := p.compile("test_index.cc"); err != nil {
		return workload{}, err
	}
	count := max(2, p.size(tests))
	var list strings.Builder
	for i := range count {
		original := p.product([]string{"test_tree", "test_index"}[i%2])
		program := original + strconv.Itoa(i/2/cases)
		number := 1 + i/2%cases
		if number == 1 {
			code, err := os.ReadFile(original)
			if err := errors.Join(err, os.WriteFile(program, code, 0o755)); err != nil {
				return workload{}, err
			}
		}
		fmt.Fprintf(&list, "add_test(test%d [==[%s]==] %d)\n", i, program, number)
	}
	files := map[string]string{"CTestTestfile.cmake": list.String()}
	return workload{name: "ctest", argv: []string{"ctest", "-j2"}, children: count, files: files}, nil
}

func (p programs) allWorkloads() []workload {
	all := []workload{
		{name: "sqlite3", argv: []string{"sqlite3", ":memory:", ".read '" + p.source("index.sql") + "'"}},
		{name: "perl", argv: []string{"perl", p.source("hashes.pl")}},
		{name: "python3", argv: []string{"/usr/bin/python3", p.source("objects.py")}},
		{name: "g++", argv: []string{"g++", "-O2", "-c", p.source("containers.cc"), "-o", "containers.o"}, children: 2},
	}
	if suite, err := p.suite(); err != nil {
		note("leaving out ctest: %v", err)
	} else {
		all = append(all, suite)
	}
	all = append(all, p.server(), p.churn(p.size(churnAllocations), 1), p.churn(p.size(churnAllocations), 2),
		p.own("bigheap", p.size(bigheapBlocks)), processes(p.size(200)))
	return slices.DeleteFunc(all, func(w workload) bool { return isMissing(w.name, w.argv[0]) })
}
