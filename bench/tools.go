package main

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// reportName is memtrack's JSON report, in the directory of a run.
const reportName = "report.json"

// A tool is the words that go in front of a workload.
type tool struct {
	name string
	argv []string
	// slow marks a tool that runs once and alone, since its cost dwarfs any noise.
	slow bool
	// firstOnly marks a tool that does not follow a program's children.
	firstOnly bool
	// reports marks memtrack, whose report shows what it has seen.
	reports bool
}

var native = tool{name: "native"}

func (t tool) String() string { return t.name }

func (t tool) sees(w workload) bool { return !t.firstOnly || w.children == 0 }

func (b *bench) memtrack(name string, flags ...string) tool {
	run := []string{b.collect, "run", "--fail-on", "none", "--report", "json=" + reportName}
	return tool{name: name, argv: slices.Concat(run, flags, []string{"--"}), reports: true}
}

func (b *bench) exact() tool { return b.memtrack("exact") }

func heaptrack(file string) tool {
	return tool{name: "heaptrack", argv: []string{"heaptrack", "-o", file}, slow: true, firstOnly: true}
}

func (b *bench) allTools() []tool {
	// The report does not fail the run, though a workload may leave a descriptor open.
	guarded := []string{"--show", "bad-free,bad-access,descriptor,mapping,thread"}
	tools := []tool{
		b.exact(), b.memtrack("sampled", "--sample", "512K"),
		b.memtrack("strict", guarded...), b.memtrack("sampled-strict", append(guarded, "--sample", "512K")...),
		b.memtrack("recorded", "--record", "run.mtrk"), b.memtrack("accesses", "--accesses"),
	}
	if b.programs.compile("start_lsan.c", "-shared", "-fPIC", "-llsan") == nil {
		preload := "LD_PRELOAD=liblsan.so.0:" + b.programs.product("start_lsan")
		const options = "LSAN_OPTIONS=exitcode=0"
		tools = append(tools,
			tool{name: "lsan", argv: []string{"env", preload, options}},
			tool{name: "lsan-full", argv: []string{"env", preload, options + ":fast_unwind_on_malloc=0"}, slow: true})
	}
	tools = append(tools, heaptrack("heaptrack"),
		tool{name: "valgrind", argv: []string{"valgrind", "--leak-check=full", "--trace-children=yes"}, slow: true})
	if path, _ := exec.Command("gcc", "-print-file-name=libjemalloc.so.2").Output(); filepath.IsAbs(string(path)) {
		// jemalloc is faster than glibc by itself, so compare its profiler with the plain jemalloc column.
		preload := "LD_PRELOAD=" + strings.TrimSpace(string(path))
		tools = append(tools,
			tool{name: "jemalloc", argv: []string{"env", preload}},
			tool{name: "jemalloc-prof", argv: []string{"env", preload, "MALLOC_CONF=prof:true,prof_final:true"}})
	}
	return slices.DeleteFunc(tools, func(t tool) bool { return isMissing(t.name, t.argv[0]) })
}

func isMissing(name, program string) bool {
	_, err := exec.LookPath(program)
	if err != nil {
		note("leaving out %s: %s is not installed", name, program)
	}
	return err != nil
}
