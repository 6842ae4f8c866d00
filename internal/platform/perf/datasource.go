package perf

// A DataSource is the kernel's union perf_mem_data_src: what the hardware says of one access.
type DataSource uint64

// Hardware is a DataSource in words. A field is empty if the processor does not report it.
type Hardware struct {
	// Level is the last place where the data was looked for, such as "L1", "LFB" or "RAM". Result is "hit" or "miss".
	Level  string `json:"level,omitempty"`
	Result string `json:"result,omitempty"`
	Remote bool   `json:"remote,omitempty"`
	// TLB is "hit" or "miss", at the levels in TLBLevels.
	TLB       string   `json:"tlb,omitempty"`
	TLBLevels []string `json:"tlb_levels,omitempty"`
	Snoop     []string `json:"snoop,omitempty"`
	Locked    bool     `json:"locked,omitempty"`
	Latency   uint64   `json:"latency,omitempty"`
}

// The fields of the union. In those that are sets, bit 0 means "not available".
func (d DataSource) operation() uint64   { return d.field(0, 5) }
func (d DataSource) levels() uint64      { return d.field(5, 14) }
func (d DataSource) snoop() uint64       { return d.field(19, 5) }
func (d DataSource) lock() uint64        { return d.field(24, 2) }
func (d DataSource) tlb() uint64         { return d.field(26, 7) }
func (d DataSource) levelNumber() uint64 { return d.field(33, 4) }
func (d DataSource) remote() uint64      { return d.field(37, 1) }
func (d DataSource) moreSnoop() uint64   { return d.field(38, 2) }

func (d DataSource) field(shift, width int) uint64 { return uint64(d) >> shift & (1<<width - 1) }

const load, store = 1 << 1, 1 << 2

// IsAccess reports whether the operation was a load or a store.
func (d DataSource) IsAccess() bool { return d.operation()&(load|store) != 0 }

// IsStore reports whether the operation wrote.
func (d DataSource) IsStore() bool { return d.operation()&store != 0 }

// Decode puts the source into words.
func (d DataSource) Decode() Hardware {
	const remoteLevels, locked = 0xf << 8, 1 << 1
	numbered := [16]string{
		1: "L1", "L2", "L3", "L4", "L2 MHB", "MSC", 8: "uncached", "CXL", "IO", "cache", "LFB", "RAM", "PMEM",
	}
	h := Hardware{
		Level: numbered[d.levelNumber()], Result: last(named(d.levels()>>1, "hit", "miss")),
		Remote: d.remote() != 0 || d.levels()&remoteLevels != 0, Locked: d.lock()&locked != 0,
		TLB: last(named(d.tlb()>>1, "hit", "miss")), TLBLevels: named(d.tlb()>>3, "L1", "L2", "walker", "OS"),
		Snoop: append(named(d.snoop()>>1, "none", "hit", "miss", "hitm"), named(d.moreSnoop(), "forward", "peer")...),
	}
	// Older kernels and processors give only the set of levels, and no level number.
	if h.Level == "" {
		h.Level = last(named(d.levels()>>3,
			"L1", "LFB", "L2", "L3", "RAM", "RAM", "RAM", "cache", "cache", "IO", "uncached"))
	}
	return h
}

// Served names the level that served the access, such as "L2", "L1 miss" or "remote RAM", or returns "".
func (h *Hardware) Served() string {
	name := h.Level
	if name != "" && h.Remote {
		name = "remote " + name
	}
	if name != "" && h.Result == "miss" {
		name += " miss"
	}
	return name
}

// named returns the names of the bits that are in the set.
func named(set uint64, names ...string) (present []string) {
	for bit, name := range names {
		if set>>bit&1 != 0 {
			present = append(present, name)
		}
	}
	return present
}

func last(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return names[len(names)-1]
}
