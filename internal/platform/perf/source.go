package perf

import (
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Each period gives a few thousand samples a second. None is a round number, so that it does not keep step with a
// program's loops or timers.
const (
	tickPeriod = 499 * time.Microsecond
	pebsPeriod = 200003
	ibsPeriod  = 65521 * 16 // The hardware ignores the low four bits.
)

// A source is a way to sample.
type source struct {
	name   string
	fields uint64
	groups []group
}

// A group is events that must be on a CPU together, the leader first.
type group struct {
	// cpus is nil for all.
	cpus   []int
	events []unix.PerfEventAttr
}

func (g *group) runsOn(cpu int) bool { return g.cpus == nil || slices.Contains(g.cpus, cpu) }

const userOnly = unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv

func software(config, period uint64) unix.PerfEventAttr {
	return unix.PerfEventAttr{Type: unix.PERF_TYPE_SOFTWARE, Config: config, Sample: period, Bits: userOnly}
}

// open opens an event. It uses CLOCK_MONOTONIC, which the library's sequence numbers follow while accesses are sampled.
func open(attributes unix.PerfEventAttr, tid, cpu, leader int) (int, error) {
	attributes.Size, attributes.Clockid = uint32(unsafe.Sizeof(attributes)), unix.CLOCK_MONOTONIC
	attributes.Bits |= unix.PerfBitUseClockID | unix.PerfBitSampleIDAll
	return unix.PerfEventOpen(&attributes, tid, cpu, leader, unix.PERF_FLAG_FD_CLOEXEC)
}

// sources lists the sources that are worth trying, the best first. devices is /sys/bus/event_source/devices.
func sources(devices fs.FS) []source {
	tick := software(unix.PERF_COUNT_SW_CPU_CLOCK, uint64(tickPeriod))
	timer := source{"timer", tickFields, []group{{events: []unix.PerfEventAttr{tick}}}}
	return slices.Concat(pebs(devices, "cpu"), pebs(devices, "cpu_core", "cpu_atom"), ibs(devices), []source{timer})
}

// pebs returns Intel's precise sampling if all the units offer it. A hybrid processor has one unit for each kind of
// core, and a thread may run on either.
func pebs(devices fs.FS, units ...string) []source {
	found := source{name: "pebs", fields: preciseFields}
	for _, name := range units {
		u := unit{devices, name}
		loads, hasLoads := u.event(u.read("events/mem-loads"))
		stores, hasStores := u.event(u.read("events/mem-stores"))
		if !hasLoads || !hasStores {
			return nil
		}
		for _, event := range []*unix.PerfEventAttr{&loads, &stores} {
			event.Sample, event.Bits = pebsPeriod, userOnly|unix.PerfBitPreciseIPBit2
		}
		cpus, events := parseList(u.read("cpus")), []unix.PerfEventAttr{loads}
		// From Sapphire Rapids and Alder Lake on, loads have a data source only in a group that this event leads.
		if auxiliary, needed := u.event(u.read("events/mem-loads-aux")); needed {
			auxiliary.Bits = userOnly
			events = []unix.PerfEventAttr{auxiliary, loads}
		}
		found.groups = append(found.groups, group{cpus, events}, group{cpus, []unix.PerfEventAttr{stores}})
	}
	return []source{found}
}

// ibs returns AMD's precise sampling, set to count operations and not cycles. The hardware cannot leave out the
// kernel's operations. Newer kernels filter them in software; on older ones, the event needs privileges.
func ibs(devices fs.FS) (found []source) {
	u := unit{devices, "ibs_op"}
	for _, way := range []struct {
		terms string
		bits  uint64
	}{{"cnt_ctl=1,swfilt=1", unix.PerfBitExcludeKernel}, {"cnt_ctl=1", 0}} {
		if event, ok := u.event(way.terms); ok {
			event.Sample, event.Bits = ibsPeriod, way.bits
			found = append(found, source{"ibs", preciseFields, []group{{events: []unix.PerfEventAttr{event}}}})
		}
	}
	return found
}

// A unit is a performance monitoring unit, as sysfs describes it.
type unit struct {
	devices fs.FS
	name    string
}

func (u unit) read(file string) string {
	text, _ := fs.ReadFile(u.devices, u.name+"/"+file)
	return strings.TrimSpace(string(text))
}

// event encodes terms such as "event=0xcd,umask=0x1,ldlat=3" by the unit's formats, such as "config1:0-15".
func (u unit) event(terms string) (event unix.PerfEventAttr, ok bool) {
	number, err := strconv.ParseUint(u.read("type"), 10, 32)
	if err != nil || terms == "" {
		return event, false
	}
	event.Type = uint32(number)
	words := map[string]*uint64{"config": &event.Config, "config1": &event.Ext1, "config2": &event.Ext2}
	for term := range strings.SplitSeq(terms, ",") {
		name, digits, hasValue := strings.Cut(term, "=")
		if !hasValue {
			digits = "1"
		}
		value, err := strconv.ParseUint(digits, 0, 64)
		word, places, _ := strings.Cut(u.read("format/"+name), ":")
		if err != nil || words[word] == nil {
			return event, false
		}
		for _, place := range parseList(places) {
			*words[word] |= value & 1 << place
			value >>= 1
		}
		if value != 0 {
			return event, false
		}
	}
	return event, true
}

// parseList reads a list such as "0-7,32".
func parseList(text string) (numbers []int) {
	for item := range strings.SplitSeq(strings.TrimSpace(text), ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		low, lowErr := strconv.ParseUint(from, 10, 16)
		high, highErr := strconv.ParseUint(to, 10, 16)
		for n := low; n <= high && lowErr == nil && highErr == nil; n++ {
			numbers = append(numbers, int(n))
		}
	}
	return numbers
}
