package collector

import (
	"maps"
	"slices"

	"memtrack/internal/analysis/access"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/internal/platform/perf"
	"memtrack/internal/report"
)

// accessLog is what the images of a collector share to sample accesses. Its methods take nil.
type accessLog struct {
	// session is nil if the kernel allows no source, and refusal says why.
	session     *perf.Session
	refusal     error
	file        *access.Log
	stopBeating func()
}

// openAccessLog is called by New. It returns nil if no accesses are to be sampled.
func (c *Collector) openAccessLog() (*accessLog, error) {
	path := c.Options.AccessLog
	if !c.Options.Accesses && path == "" {
		return nil, nil
	}
	l := new(accessLog)
	l.session, l.refusal = perf.Open(path != "")
	if path != "" {
		var err error
		if l.file, err = access.OpenLog(path, l.source()); err != nil {
			if l.session != nil {
				l.session.Close()
			}
			return nil, err
		}
	}
	// Any sample may be the first to need a module's debug information, while its program waits for room in a ring.
	l.stopBeating = c.life.KeepBeating()
	return l, nil
}

func (l *accessLog) source() model.AccessSource {
	if l.session == nil {
		return model.SourceNone
	}
	return l.session.Source()
}

// attach is called while a program waits for its welcome, so that it does nothing unseen. A failure recurs, and is
// reported, when its sampler starts.
func (l *accessLog) attach(pid int) {
	if l != nil && l.session != nil && pid != 0 {
		_ = l.session.Attach(pid)
	}
}

// finish is called once, after the last image has been reported and before the run is judged.
func (l *accessLog) finish(run *model.Run) {
	if l == nil {
		return
	}
	whole := &model.Accesses{Source: l.source()}
	if l.session == nil {
		run.Warnings = append(run.Warnings, "no accesses were sampled, because "+l.refusal.Error())
	} else {
		if whole.SharesOf = model.OfAccesses; whole.Source == model.SourceTimer {
			whole.SharesOf = model.OfTime
		}
		if lost := l.session.Close(); lost > 0 {
			whole.Unresolved = map[string]uint64{access.Dropped: lost}
		}
	}
	run.Accesses = report.MergeAccesses(whole, run.Accesses)
	if l.file != nil {
		if err := l.file.Close(); err != nil {
			run.Errors = append(run.Errors, err.Error())
		}
	}
	l.stopBeating()
}

// An accessSampler samples the loads and stores of one image. Its methods take nil.
type accessSampler struct {
	process *sampledProcess
	sampler *access.Sampler
}

// startAccessSampler is called on the image's goroutine before the first drain. It returns nil if there is none.
func (im *image) startAccessSampler() *accessSampler {
	l := im.collector.accessLog
	if l == nil || l.session == nil || im.pid == 0 && im.gone.Load() {
		return nil
	}
	if im.pid == 0 {
		im.warnings = appendNew(im.warnings, "the accesses of a process that the collector cannot see were not sampled; run both in one PID namespace")
		return nil
	}
	feed, err := l.session.Claim(im.pid, im.startedNs)
	if err != nil {
		im.warnings = appendNew(im.warnings, "the accesses of a process were not sampled, because "+err.Error())
		return nil
	}
	process := newSampledProcess(im)
	a := &accessSampler{process, access.NewSampler(process, feed, im.newMap(), l.file)}
	im.merger.Timeline = a.sampler
	return a
}

// drain takes the place of the merger's Drain in an image that has a sampler.
func (a *accessSampler) drain() (uint64, error) { return a.sampler.Drain(a.process.merger.Drain) }

// finish is called once at the image's end, while its books are still whole and its modules open.
func (a *accessSampler) finish() *model.Accesses {
	if a == nil {
		return nil
	}
	if a.process.merger.Timeline = nil; a.process.fault != "" {
		a.sampler.Stop()
		return nil
	}
	return report.MergeAccesses(nil, a.sampler.Finish(a.sitesByStack()))
}

// sitesByStack leaves out the objects of pools, since a sample is counted for the block that they lie in.
func (a *accessSampler) sitesByStack() [][]access.Site {
	if !a.process.IsOwn() {
		return nil
	}
	books, groups := a.process.books, map[stacks.Node][]access.Site{}
	for i, site := range books.Counters().Sites() {
		if number := books.Sites().At(i); site.Space == "" {
			node, _ := books.Sites().Stack(number)
			groups[node] = append(groups[node], access.Site{Number: number, PeakBytes: max(site.Peak.Bytes, site.Live.Bytes), LiveBytes: site.Live.Bytes})
		}
	}
	return slices.Collect(maps.Values(groups))
}

// close is called when the image is released.
func (a *accessSampler) close() {
	if a != nil {
		a.sampler.Close()
		a.process.opened.Close()
	}
}
