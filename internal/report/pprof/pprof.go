// Package pprof renders heap profiles for other tools: in pprof's protocol buffer, and as folded stacks.
package pprof

import (
	"bytes"
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
)

// The sample types that a viewer can be told to show first.
const (
	AllocSpace = "alloc_space"
	InuseSpace = "inuse_space"
	PeakSpace  = "peak_space"
)

// The field numbers of pprof's Profile message. Those of nested messages are given where the messages are written.
const (
	sampleTypeField        = 1
	sampleField            = 2
	mappingField           = 3
	locationField          = 4
	functionField          = 5
	stringField            = 6
	timeField              = 9
	durationField          = 10
	periodTypeField        = 11
	periodField            = 12
	defaultSampleTypeField = 14
)

// Each of the measures has two sample types, objects and space. The first two measures are Go's, in Go's order.
var measures = [...]string{"alloc", "inuse", "peak", "leaked", "temporary"}

// Render writes the profiles of the user's processes as one gzipped pprof profile.
func Render(out *bytes.Buffer, run *model.Run, o view.Options) error {
	if o.Colour {
		return errors.New("it is not text, so not for a terminal; name a file, as in --report pprof=heap.pb.gz")
	}
	run = run.Unswept().OfUser()
	defaultType := InuseSpace
	if showsPeak(run) {
		defaultType = PeakSpace
	}
	_, err := out.Write(encodeRun(run, defaultType))
	return err
}

// showsPeak reports whether to show the heap at its peak instead of at the end. It does once every process has ended,
// because a program frees most of its heap before it exits.
func showsPeak(run *model.Run) bool {
	return slices.ContainsFunc(run.Processes, func(p model.Process) bool { return p.Profile != nil }) &&
		!slices.ContainsFunc(run.Processes, func(p model.Process) bool { return p.End == model.Running })
}

// encodeRun returns the heaps of all the run's processes as one gzipped pprof file.
func encodeRun(run *model.Run, defaultType string) []byte {
	e := newEncoder()
	profiles := run.Profiles()
	prefixes := []string{""}
	if slices.ContainsFunc(profiles, hasPool) {
		prefixes = append(prefixes, "pool_")
	}
	for _, prefix := range prefixes {
		e.sampleTypes(prefix, measures[:])
	}
	for i, profile := range profiles {
		e.process(&run.Processes[i], profile, len(prefixes)*2*len(measures))
	}
	e.times(profiles)
	return e.finish(run.SampleInterval, defaultType)
}

func hasPool(profile *model.Profile) bool {
	return slices.ContainsFunc(profile.Sites, func(site model.Site) bool { return site.Space != "" })
}

// positive keeps a value within pprof's signed integers.
func positive(value uint64) uint64 { return min(value, math.MaxInt64) }

func (e *encoder) times(profiles []*model.Profile) {
	var start, end time.Time
	for _, profile := range profiles {
		if profile.Start.IsZero() {
			continue
		}
		if start.IsZero() || profile.Start.Before(start) {
			start = profile.Start
		}
		if until := profile.Start.Add(profile.Elapsed); until.After(end) {
			end = until
		}
	}
	if !start.IsZero() {
		e.add(message{}.number(timeField, uint64(start.UnixNano())).number(durationField, uint64(end.Sub(start))))
	}
}

// process writes a sample for each site. A pool's objects lie in memory that is counted already, so their values go
// into the pool_ sample types, which are the second half.
func (e *encoder) process(process *model.Process, profile *model.Profile, types int) {
	locations := e.locatorOf(process, profile)
	values := make([]uint64, types)
	for _, site := range profile.Sites {
		if process.End == model.Execed {
			site.Live = model.Amount{}
		}
		amounts := [len(measures)]model.Amount{site.Allocated, site.Live, site.Peak, site.Leaked, site.Temporary}
		if amounts == [len(measures)]model.Amount{} {
			continue
		}
		clear(values)
		into := values
		if site.Space != "" {
			into = values[types/2:]
		}
		for i, amount := range amounts {
			into[2*i], into[2*i+1] = positive(amount.Blocks), positive(amount.Bytes)
		}
		e.sample(locations.stack(site.Call), values, labelsOf(process, profile, &site))
	}
}

// labelsOf returns keys and values. The pid is text, because pprof would scale a number as if it were a size.
func labelsOf(process *model.Process, profile *model.Profile, site *model.Site) [][2]string {
	_, executable := filepath.Split(process.Exe)
	labels := [][2]string{{"executable", executable}, {"pid", strconv.Itoa(process.PID)}, {"space", site.Space}}
	if site.Actor < 0 || int(site.Actor) >= len(profile.Actors) {
		return labels
	}
	if owner := profile.Actors[site.Actor]; owner.Thread {
		return append(labels, [2]string{"thread", owner.Name})
	}
	return append(labels, [2]string{"actor", profile.Actors[site.Actor].Name})
}

// A Scrape is a heap profile in the form that Go's runtime serves. Continuous profilers expect exactly its four sample
// types.
type Scrape struct {
	// Stacks has the calls that samples refer to, and their frames and modules.
	Stacks  *model.Profile
	Samples []ScrapeSample
	// Exe is the executable that viewers show as the profile's name.
	Exe            string
	DefaultType    string
	SampleInterval uint64
	// If Duration is set, the values are the change during that long a time before Time.
	Time     time.Time
	Duration time.Duration
}

// A ScrapeSample has a stack's allocated blocks and bytes, and then its live ones. A change may be negative.
type ScrapeSample struct {
	Call   int32
	Values [4]int64
	// Labels are pairs of a key and a value. A label with an empty value is left out.
	Labels [][2]string
}

// Encode returns the gzipped pprof file.
func (s *Scrape) Encode() []byte {
	e := newEncoder()
	e.sampleTypes("", measures[:2])
	locations := e.locatorOf(&model.Process{Exe: s.Exe}, s.Stacks)
	for _, sample := range s.Samples {
		values := lists.Map(sample.Values[:], func(value int64) uint64 { return uint64(value) })
		e.sample(locations.stack(sample.Call), values, sample.Labels)
	}
	e.add(message{}.number(timeField, uint64(s.Time.UnixNano())).number(durationField, uint64(s.Duration)))
	return e.finish(s.SampleInterval, s.DefaultType)
}
