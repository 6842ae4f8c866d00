package serve

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"memtrack/internal/model"
	"memtrack/internal/report"
)

const (
	maxPrograms = 200
	maxStacks   = 15_000
	maxName     = 64
	// A full table forgets what no process has shown for that long, such as the stacks of an old release.
	retention = time.Hour

	otherPrograms = "(other)"
)

// A tally sums processes up by program, in bounded memory.
//
// Scrapers subtract one answer from the next, series by series and stack by stack. So what a process has done is added
// once, when it is first seen, and never moves: neither when the process ends, nor when a table fills up.
type tally struct {
	now func() time.Time

	mu       sync.Mutex // Guards the rest, and all that it leads to.
	programs map[string]*program
	// running holds the images that a look has seen and that have not ended.
	running map[uint64]*follower
	// endedMeanwhile holds the images that have ended during a look, whose answer may still have them. It is nil between looks.
	endedMeanwhile map[uint64]bool
	stacks         int
	lastSweep      time.Time
}

// A program is all the processes of one name, past and present.
type program struct {
	name, exe string
	counters
	followers int
	lastSeen  time.Time
	histories map[sampleKey]*history
	// unkept is what was allocated at stacks that have no history.
	unkept model.Amount
}

type counters struct {
	allocations, frees, allocatedBytes, droppedEvents uint64
	exited, signaled, execed, leakedBytes             uint64
}

// A sampleKey has no pid or thread, since those come and go without bound.
type sampleKey struct {
	stack stack
	actor string
}

type history struct {
	allocated model.Amount
	lastSeen  time.Time
}

// A follower is what has been added of one image so far. Its sites are by their indexes.
type follower struct {
	program *program
	counted counters
	sites   []model.Amount
}

// A level is a program's state at one look.
type level struct {
	processes, liveBytes, liveBlocks, peakBytes uint64
	live                                        map[sampleKey]model.Amount
}

func newTally() *tally {
	return &tally{now: time.Now, programs: map[string]*program{}, running: map[uint64]*follower{}}
}

// programName is the name that a process was started by, which for one executable with many links is the telling one.
func programName(process *model.Process) string {
	path := process.Exe
	// With a space in it, the first word may be a title that has the arguments too.
	if len(process.Argv) > 0 && process.Argv[0] != "" && !strings.Contains(process.Argv[0], " ") {
		path = process.Argv[0]
	}
	runes := []rune(report.PrintableWords(filepath.Base(path)))
	return string(runes[:min(len(runes), maxName)])
}

// ended adds the rest of an image, and forgets it.
func (t *tally) ended(process *model.Process) {
	keys := sampleKeys(process.Profile)
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.add(process, keys)
	switch process.End {
	case model.Exited:
		p.exited++
	case model.Signaled:
		p.signaled++
	case model.Execed:
		p.execed++
	}
	for i := range keys {
		p.leakedBytes += process.Profile.Sites[i].Leaked.Bytes
	}
	p.followers--
	delete(t.running, process.Image)
	if t.endedMeanwhile != nil {
		t.endedMeanwhile[process.Image] = true
	}
}

// look adds the running processes that inspect returns, and has read go through the programs in the order of their
// names. Looks must not overlap.
func (t *tally) look(inspect func() ([]model.Process, error), read func(*program, level)) error {
	t.mu.Lock()
	t.endedMeanwhile = map[uint64]bool{}
	t.mu.Unlock()
	processes, err := inspect()
	keys := make([][]sampleKey, len(processes))
	for i := range processes {
		keys[i] = sampleKeys(processes[i].Profile)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	defer func() { t.endedMeanwhile = nil }()
	if err != nil {
		return err
	}
	levels := map[*program]level{}
	for i := range processes {
		if process := &processes[i]; !t.endedMeanwhile[process.Image] {
			p := t.add(process, keys[i])
			levels[p] = levels[p].with(process, keys[i])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.programs)) {
		read(t.programs[name], levels[t.programs[name]])
	}
	return nil
}

// sampleKeys returns the key of each site. A pool's objects lie inside blocks that are counted, and get the zero key.
func sampleKeys(p *model.Profile) []sampleKey {
	if p == nil {
		return nil
	}
	stackOf, keys := stacksOf(p), make([]sampleKey, len(p.Sites))
	for i, site := range p.Sites {
		if site.Space != "" {
			continue
		}
		keys[i].stack = stackOf(site.Call)
		if at := int(site.Actor); at >= 0 && at < len(p.Actors) && !p.Actors[at].Thread {
			keys[i].actor = p.Actors[at].Name
		}
	}
	return keys
}

func (l level) with(process *model.Process, keys []sampleKey) level {
	l.processes++
	l.liveBytes += process.LiveBytes
	l.liveBlocks += process.LiveBlocks
	l.peakBytes = max(l.peakBytes, process.PeakBytes)
	if l.live == nil {
		l.live = map[sampleKey]model.Amount{}
	}
	for i, key := range keys {
		if live := process.Profile.Sites[i].Live; live.Blocks > 0 && key != (sampleKey{}) {
			live.Add(l.live[key])
			l.live[key] = live
		}
	}
	return l
}

// advance raises counted to value, and returns by how much.
func advance(counted *uint64, value uint64) uint64 {
	gain := value - min(value, *counted)
	*counted += gain
	return gain
}

// add takes what is new about an image, and returns its program.
func (t *tally) add(process *model.Process, keys []sampleKey) *program {
	now := t.now()
	t.sweep(now)
	f := t.running[process.Image]
	if f == nil {
		f = &follower{program: t.programOf(process)}
		t.running[process.Image] = f
		f.program.followers++
	}
	p := f.program
	p.exe, p.lastSeen = process.Exe, now
	p.allocations += advance(&f.counted.allocations, process.Allocations)
	p.frees += advance(&f.counted.frees, process.Frees)
	p.allocatedBytes += advance(&f.counted.allocatedBytes, process.AllocatedBytes)
	p.droppedEvents += advance(&f.counted.droppedEvents, process.DroppedEvents)
	if len(keys) > 0 {
		t.addSites(f, process.Profile.Sites, keys, now)
	}
	return p
}

func (t *tally) addSites(f *follower, sites []model.Site, keys []sampleKey, now time.Time) {
	type arrival struct {
		key  sampleKey
		gain model.Amount
	}
	var arrivals []arrival
	f.sites = append(f.sites, make([]model.Amount, max(0, len(sites)-len(f.sites)))...)
	for i, key := range keys {
		gain := model.Amount{Bytes: advance(&f.sites[i].Bytes, sites[i].Allocated.Bytes), Blocks: advance(&f.sites[i].Blocks, sites[i].Allocated.Blocks)}
		if h := f.program.histories[key]; h != nil {
			h.allocated.Add(gain)
			h.lastSeen = now
		} else if key != (sampleKey{}) && gain != (model.Amount{}) {
			arrivals = append(arrivals, arrival{key, gain})
		}
	}
	// What room there is goes to the largest.
	slices.SortFunc(arrivals, func(a, b arrival) int { return cmp.Compare(b.gain.Bytes, a.gain.Bytes) })
	for _, a := range arrivals {
		if h := f.program.histories[a.key]; h != nil {
			h.allocated.Add(a.gain)
		} else if t.stacks < maxStacks {
			f.program.histories[a.key] = &history{a.gain, now}
			t.stacks++
		} else {
			f.program.unkept.Add(a.gain)
		}
	}
}

func (t *tally) programOf(process *model.Process) *program {
	name := programName(process)
	if t.programs[name] == nil && len(t.programs) >= maxPrograms {
		name = otherPrograms
	}
	if t.programs[name] == nil {
		t.programs[name] = &program{name: name, histories: map[sampleKey]*history{}}
	}
	return t.programs[name]
}

// sweep makes room in a table that is full.
func (t *tally) sweep(now time.Time) {
	fullOfPrograms, fullOfStacks := len(t.programs) >= maxPrograms, t.stacks >= maxStacks
	if !fullOfPrograms && !fullOfStacks || now.Sub(t.lastSweep) < time.Minute {
		return
	}
	t.lastSweep, t.stacks = now, 0
	maps.DeleteFunc(t.programs, func(_ string, p *program) bool {
		return fullOfPrograms && p.followers == 0 && now.Sub(p.lastSeen) > retention
	})
	for _, p := range t.programs {
		maps.DeleteFunc(p.histories, func(_ sampleKey, h *history) bool { return fullOfStacks && now.Sub(h.lastSeen) > retention })
		t.stacks += len(p.histories)
	}
}
