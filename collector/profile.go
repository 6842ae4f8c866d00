package collector

import (
	"math"
	"slices"
	"time"

	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/report"
)

// fineStep is the first distance between the moments of a timeline that somebody will look at.
const fineStep = 4 * time.Millisecond

// A sketch is a profile whose stacks have no names yet. It shares nothing that the image goes on changing.
type sketch struct {
	profile *model.Profile
	reader  *stackReader
	table   *callTable
	// unnamed holds the sites from the first one that no earlier profile had.
	unnamed []unnamedSite
	named   *[]namedSite
}

type unnamedSite struct {
	node     stacks.Node
	function uint32
}

type namedSite struct {
	call        int32
	fingerprint string
}

// keepsProfiles reports whether each image's profile is needed once the run has ended.
func (c *Collector) keepsProfiles() bool {
	return slices.ContainsFunc(c.Options.Reports, func(target report.Target) bool { return target.Format.NeedsProfile() })
}

// needsProfiles reports whether each image's profile is needed when it ends.
func (c *Collector) needsProfiles() bool {
	return c.keepsProfiles() || c.recorder != nil || c.OnEnd != nil
}

func (im *image) age() time.Duration { return time.Since(im.start) }

func (im *image) resident() uint64 {
	if im.pid == 0 || im.ended() {
		return 0
	}
	return proc.ResidentSize(im.pid)
}

// startClock counts from the image's own start, unless a time namespace makes that nonsense.
func (im *image) startClock() {
	const believable = time.Minute
	im.start = time.Now()
	if late := time.Duration(monotonicNs() - im.startedNs); late > 0 && late < believable {
		im.start = im.start.Add(-late)
	}
	if c := im.collector; c.keepsProfiles() || c.recorder != nil {
		im.books.Timeline().Refine(fineStep)
	}
}

// closeTimeline notes the last moment at which the process can be asked for its size.
func (im *image) closeTimeline() { im.lastAge, im.lastResident = im.age(), im.resident() }

func (im *image) sketch() *sketch {
	books, age, resident := im.books, im.lastAge, im.lastResident
	if age == 0 {
		age, resident = im.age(), im.resident()
	}
	s := &sketch{
		profile: &model.Profile{Sites: books.Counters().Sites(), Actors: books.Threads().Owners(), Sizes: books.Counters().Sizes(), Start: im.start, Elapsed: age},
		reader:  im.newStackReader(), table: im.callTable(), named: &im.namedSites,
	}
	s.profile.Timeline, s.profile.PeakTime = books.Timeline().Moments(age, resident)
	for _, growth := range books.Timeline().Growth() {
		s.profile.Sites[books.Sites().Index(growth.Site)].Growth = uint64(math.Ceil(growth.Rate))
	}
	for i, loaded := range books.Stacks().Modules {
		if module := (model.Module{Path: im.modules.announced[i].path, BuildID: loaded.BuildID}); !slices.Contains(s.profile.Modules, module) {
			s.profile.Modules = append(s.profile.Modules, module)
		}
	}
	for i := len(im.namedSites); i < len(s.profile.Sites); i++ {
		node, function := books.Sites().Stack(books.Sites().At(i))
		s.unnamed = append(s.unnamed, unnamedSite{node, function})
	}
	return s
}

// finish reads symbols, which can take long. Until it returns, nobody else may use the image's call table.
func (s *sketch) finish() *model.Profile {
	defer s.reader.release()
	for _, site := range s.unnamed {
		call := s.table.callOf(s.reader, site.node, site.function)
		*s.named = append(*s.named, namedSite{call, s.table.marker.Fingerprint(call)})
	}
	for i, site := range *s.named {
		s.profile.Sites[i].Call, s.profile.Sites[i].Fingerprint = site.call, site.fingerprint
	}
	s.profile.Frames, s.profile.Calls = slices.Clip(s.table.frames), slices.Clip(s.table.calls)
	return s.profile
}

// addProfile gives an outcome the image's profile as it is now, with the leaks that the outcome lists.
func (im *image) addProfile(o *outcome) {
	o.process.Profile = im.sketch().finish()
	for site, leaked := range o.leaked {
		o.process.Profile.Sites[im.books.Sites().Index(site)].Leaked = leaked
	}
}
