package serve

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"
)

// A reading is what the metrics of one program are made from.
type reading struct {
	name string
	counters
	level
}

// A series has one line for each program. Series of the same name are adjacent, and only the first has the help text.
type series struct {
	name, labels, help string
	value              func(*reading) uint64
}

var programSeries = []series{
	{"memtrack_processes", "", "Tracked processes that are running.",
		func(r *reading) uint64 { return r.processes }},
	{"memtrack_live_bytes", "", "Requested bytes that the running processes have not freed.",
		func(r *reading) uint64 { return r.liveBytes }},
	{"memtrack_live_blocks", "", "Blocks that the running processes have not freed.",
		func(r *reading) uint64 { return r.liveBlocks }},
	{"memtrack_peak_bytes", "", "The largest that the heap of any running process has been.",
		func(r *reading) uint64 { return r.peakBytes }},
	{"memtrack_allocations_total", "", "Blocks allocated.", func(r *reading) uint64 { return r.allocations }},
	{"memtrack_allocated_bytes_total", "", "Requested bytes allocated.",
		func(r *reading) uint64 { return r.allocatedBytes }},
	{"memtrack_frees_total", "", "Blocks freed.", func(r *reading) uint64 { return r.frees }},
	{"memtrack_leaked_bytes_total", "", "Bytes that were found lost when processes exited.",
		func(r *reading) uint64 { return r.leakedBytes }},
	{"memtrack_dropped_events_total", "", "Events that were dropped, and that the other figures leave out.",
		func(r *reading) uint64 { return r.droppedEvents }},
	{"memtrack_processes_ended_total", `,end="exit"`, "Tracked processes that have ended.",
		func(r *reading) uint64 { return r.exited }},
	{"memtrack_processes_ended_total", `,end="signal"`, "", func(r *reading) uint64 { return r.signaled }},
	{"memtrack_processes_ended_total", `,end="exec"`, "", func(r *reading) uint64 { return r.execed }},
}

func (s *Server) serveMetrics(w http.ResponseWriter, r *http.Request) error {
	var readings []reading
	read := func(p *program, l level) { readings = append(readings, reading{p.name, p.counters, l}) }
	if err := s.look(r.Context(), false, read); err != nil {
		return err
	}
	var out exposition
	// A program's name is printable, so it has no line break to escape.
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	for _, each := range programSeries {
		if each.help != "" {
			out.describe(each.name, each.help)
		}
		for i := range readings {
			fmt.Fprintf(&out.Buffer, "%s{program=\"%s\"%s} %d\n",
				each.name, escaper.Replace(readings[i].name), each.labels, each.value(&readings[i]))
		}
	}
	out.single("memtrack_sample_interval_bytes", "Mean bytes between samples. Above 1, the figures are estimates.",
		s.sampleInterval)
	out.ownCost()
	return send(w, "text/plain; version=0.0.4; charset=utf-8", out.Bytes())
}

// An exposition builds Prometheus's text format. Linking the client library would slow the start of every collect run.
type exposition struct{ bytes.Buffer }

func (e *exposition) describe(name, help string) {
	kind := "gauge"
	if strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	fmt.Fprintf(&e.Buffer, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
}

func (e *exposition) single(name, help string, value any) {
	e.describe(name, help)
	fmt.Fprintln(&e.Buffer, name, value)
}

// ownCost adds the listener's CPU time and resident size, under the names that all Prometheus exporters use.
func (e *exposition) ownCost() {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) == nil {
		used := time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		e.single("process_cpu_seconds_total", "CPU time that the listener has used.", used.Seconds())
	}
	var mapped, resident int
	if text, err := os.ReadFile("/proc/self/statm"); err == nil {
		if _, err := fmt.Sscan(string(text), &mapped, &resident); err == nil {
			e.single("process_resident_memory_bytes", "Resident size of the listener.", resident*os.Getpagesize())
		}
	}
}
