package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A command is a workload, or the words that a tool puts in front of one.
type command struct {
	name string
	argv []string
	// slow marks a tool that is timed once, since its cost dwarfs any noise.
	slow bool
}

type setup struct{ scratch, collect string }

func source(name string) string { return filepath.Join("bench", "workloads", name) }

func (s setup) product(name string) string { return filepath.Join(s.scratch, name) }

func (s setup) compile(name string, flags ...string) error {
	arguments := append([]string{"-O2", "-g", "-pthread", source(name + ".c"), "-o", s.product(name)}, flags...)
	output, err := exec.Command("gcc", arguments...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("compile %s: %w\n%s", name, err, output)
	}
	return nil
}

func manyProcesses(count int) []string {
	return []string{"sh", "-c", fmt.Sprintf("i=0; while [ $i -lt %d ]; do /bin/true; i=$((i + 1)); done", count)}
}

func installed(commands []command) []command {
	return slices.DeleteFunc(commands, func(c command) bool {
		_, err := exec.LookPath(c.argv[0])
		if err != nil {
			fmt.Fprintf(os.Stderr, "leaving out %s: %s is not installed\n", c.name, c.argv[0])
		}
		return err != nil
	})
}

func (s setup) workloads() ([]command, error) {
	for _, name := range []string{"churn", "bigheap"} {
		if err := s.compile(name); err != nil {
			return nil, err
		}
	}
	return installed([]command{
		{name: "sqlite3", argv: []string{"sqlite3", ":memory:", ".read " + source("index.sql")}},
		{name: "perl", argv: []string{"perl", source("hashes.pl")}},
		{name: "g++", argv: []string{"g++", "-O2", "-c", source("containers.cc"), "-o", s.product("containers.o")}},
		{name: "python3", argv: []string{"/usr/bin/python3", source("objects.py")}},
		{name: "churn", argv: []string{s.product("churn")}},
		{name: "churn-2-threads", argv: []string{s.product("churn"), "10000000", "2"}},
		{name: "bigheap", argv: []string{s.product("bigheap")}},
		{name: "200-processes", argv: manyProcesses(200)},
	}), nil
}

func (s setup) exact(flags ...string) []string {
	run := []string{s.collect, "run", "--fail-on", "none", "--report", "json=" + s.product("report.json")}
	return slices.Concat(run, flags, []string{"--"})
}

func (s setup) tools() []command {
	tools := []command{
		{name: "exact", argv: s.exact()}, {name: "sampled", argv: s.exact("--sample", "512K")},
		{name: "recorded", argv: s.exact("--record", s.product("run.mtrk"))}, {name: "accesses", argv: s.exact("--accesses")},
	}
	if s.compile("start_lsan", "-shared", "-fPIC", "-llsan") == nil {
		preload := "LD_PRELOAD=liblsan.so.0:" + s.product("start_lsan")
		const options = "LSAN_OPTIONS=exitcode=0"
		tools = append(tools,
			command{name: "lsan", argv: []string{"env", preload, options}},
			command{name: "lsan-full", argv: []string{"env", preload, options + ":fast_unwind_on_malloc=0"}, slow: true})
	}
	tools = append(tools,
		command{name: "heaptrack", argv: []string{"heaptrack", "-o", s.product("heaptrack")}, slow: true},
		command{name: "valgrind", argv: []string{"valgrind", "--leak-check=full", "--trace-children=yes"}, slow: true})
	if path, _ := exec.Command("gcc", "-print-file-name=libjemalloc.so.2").Output(); filepath.IsAbs(string(path)) {
		// jemalloc is faster than glibc by itself, so compare its profiler with the plain jemalloc column.
		preload := "LD_PRELOAD=" + strings.TrimSpace(string(path))
		profiling := "MALLOC_CONF=prof:true,prof_final:true,prof_prefix:" + s.product("jeprof")
		tools = append(tools,
			command{name: "jemalloc", argv: []string{"env", preload}},
			command{name: "jemalloc-prof", argv: []string{"env", preload, profiling}})
	}
	return installed(tools)
}
