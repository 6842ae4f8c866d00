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

func keyOf(s *model.Site) (siteKey, bool) { return siteKey{s.Fingerprint, s.Space}, true }

type sum struct {
	Figures
	// profile and call are the stack to show: the heaviest of the new run, or failing that of the old one.
	profile  *model.Profile
	call     int32
	side     side
	heaviest values
}

// values are in the order of [Figures.Ranked].
type values [5]uint64

func (v values) exceed(other values) bool { return slices.Compare(v[:], other[:]) > 0 }

// add adds values to one side. A sum stops at the largest signed value, so that a difference cannot overflow.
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
		leaked := profile.HeapTotal().Leaked.Bytes
		totals := values{process.PeakBytes, live(process.LiveBytes), leaked, process.AllocatedBytes, process.Allocations}
		if process.Swept {
			totals = values{0, 0, leaked, 0, 0}
		}
		t.totals.add(to, totals)
		valuesOf := func(s *model.Site) values {
			return values{s.Peak.Bytes, live(s.Live.Bytes), s.Leaked.Bytes, s.Allocated.Bytes, s.Allocated.Blocks}
		}
		heavier := func(a, b *model.Site) bool { return valuesOf(a).exceed(valuesOf(b)) }
		for _, group := range model.SumSites(profile.Sites, keyOf, heavier) {
			if t.sites[group.Key] == nil {
				t.sites[group.Key] = &sum{}
			}
			s, heaviest := t.sites[group.Key], valuesOf(group.Example)
			s.add(to, valuesOf(&group.Site))
			if s.profile == nil || to > s.side || heaviest.exceed(s.heaviest) {
				s.profile, s.call, s.side, s.heaviest = profile, group.Example.Call, to, heaviest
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
