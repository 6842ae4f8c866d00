package diff

import (
	"math"
	"slices"

	"memtrack/internal/model"
)

type side int

const (
	oldSide side = iota
	newSide
)

// A tally sums the figures of both runs.
type tally struct {
	totals Figures
	sites  map[siteKey]*sum
}

type siteKey struct{ fingerprint, space string }

type sum struct {
	Figures
	// The stack to show is the call of this profile. Its rank is its side and then its figures.
	profile *model.Profile
	call    int32
	rank    [6]uint64
}

// values are in the order of [Figures.Ranked].
type values [5]uint64

// add stops at the largest signed value, so that a difference cannot overflow.
func (f *Figures) add(to side, v values) {
	for i, change := range f.Ranked() {
		figure := &change.Old
		if to == newSide {
			figure = &change.New
		}
		*figure += min(v[i], math.MaxInt64-*figure)
		change.Change = int64(change.New) - int64(change.Old)
	}
}

func (t *tally) add(run *model.Run, to side) {
	for i, profile := range run.Profiles() {
		process := &run.Processes[i]
		// An exec leaves nothing live.
		live := func(bytes uint64) uint64 {
			if process.End == model.Execed {
				return 0
			}
			return bytes
		}
		t.totals.add(to, values{process.PeakBytes, live(process.LiveBytes), 0, process.AllocatedBytes, process.Allocations})
		for _, site := range profile.Sites {
			if site.Space == "" {
				t.totals.add(to, values{2: site.Leaked.Bytes})
			}
			key := siteKey{site.Fingerprint, site.Space}
			if t.sites[key] == nil {
				t.sites[key] = &sum{}
			}
			s, v := t.sites[key], values{site.Peak.Bytes, live(site.Live.Bytes), site.Leaked.Bytes, site.Allocated.Bytes, site.Allocated.Blocks}
			s.add(to, v)
			rank := [6]uint64{uint64(to)}
			if copy(rank[1:], v[:]); s.profile == nil || slices.Compare(rank[:], s.rank[:]) > 0 {
				s.profile, s.call, s.rank = profile, site.Call, rank
			}
		}
	}
}

func (t *tally) result() (Figures, []Site) {
	sites := []Site{}
	for key, s := range t.sites {
		if s.Leading() >= 0 {
			site := Site{Fingerprint: key.fingerprint, Space: key.space, Figures: s.Figures}
			site.Stack, site.StackCut = s.profile.Stack(s.call)
			sites = append(sites, site)
		}
	}
	slices.SortFunc(sites, compareSites)
	return t.totals, sites
}
