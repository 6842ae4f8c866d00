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
	"memtrack/internal/report/words"
)

const (
	maxPrograms = 200
	maxStacks   = 15_000
	maxName     = 64
	// A full table drops the entries that have not been seen for this long, such as the stacks of an old release.
	retention = time.Hour

	otherPrograms = "(other)"
)

// A tally sums processes up by program, in bounded memory.
//
// Scrapers subtract one answer from the next, series by series and stack by stack, so a total must never fall. Each
// allocation is therefore added once, when it is first seen, and stays under the same key even when its process ends or
// a table fills up.
//
// A look is one inspection of the running processes, for one request.
type tally struct {
	now func() time.Time

	mu       sync.Mutex // Guards the fields below, and everything that they point to.
	programs map[string]*program
	// running holds, by Process.Image, the processes that a look has seen and that have not ended.
	running map[uint64]*follower
	// endedMeanwhile holds the processes that ended during the current look. Its answer may still list them, and they must
	// not be added again. It is nil between looks.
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
	// unkept is what was allocated at the stacks that got no history because the table was full.
	unkept model.Amount
}

type counters struct {
	allocations, frees, allocatedBytes, droppedEvents uint64
	exited, signaled, execed, leakedBytes             uint64
}

// A sampleKey identifies a sample of a profile. It has no pid or thread, since their number grows without bound.
type sampleKey struct {
	stack stack
	actor string
}

type history struct {
	allocated model.Amount
	lastSeen  time.Time
}

// A follower holds what has been added for one process so far. sites has the same indexes as its profile's sites.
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

// programName returns the name by which a process was started. That tells apart the links to one executable.
func programName(process *model.Process) string {
	path := process.Exe
	// If argv[0] has a space, it may be a process title that includes the arguments.
	if len(process.Argv) > 0 && process.Argv[0] != "" && !strings.Contains(process.Argv[0], " ") {
		path = process.Argv[0]
	}
	runes := []rune(words.Printable(filepath.Base(path)))
	return string(runes[:min(len(runes), maxName)])
}

// ended adds what a process did after the last look, and forgets the process.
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

// look adds the running processes that inspect returns, and then calls read for each program, in the order of their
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

// sampleKeys returns the key of each site. A pool's sites get the zero key, because its objects lie inside blocks that
// are counted already.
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

// add adds what a process has done since it was last added, and returns its program.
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
		counted, total := &f.sites[i], sites[i].Allocated
		gain := model.Amount{Bytes: advance(&counted.Bytes, total.Bytes), Blocks: advance(&counted.Blocks, total.Blocks)}
		if h := f.program.histories[key]; h != nil {
			h.allocated.Add(gain)
			h.lastSeen = now
		} else if key != (sampleKey{}) && gain != (model.Amount{}) {
			arrivals = append(arrivals, arrival{key, gain})
		}
	}
	// If the table cannot take all the new stacks, the largest go in.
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

// sweep drops old entries from the tables that are full. It runs at most once a minute.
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
		maps.DeleteFunc(p.histories, func(_ sampleKey, h *history) bool {
			return fullOfStacks && now.Sub(h.lastSeen) > retention
		})
		t.stacks += len(p.histories)
	}
}
