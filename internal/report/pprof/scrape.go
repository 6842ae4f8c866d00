package pprof

import (
	"time"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
)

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
