package pprof

import (
	"bytes"
	"compress/gzip"
	"time"

	"memtrack/internal/model"
)

// A Scrape is a heap profile as Go's runtime serves one. Continuous profilers expect its four sample types and no others.
type Scrape struct {
	// Stacks has the calls that samples refer to, and their frames and modules.
	Stacks  *model.Profile
	Samples []ScrapeSample
	// Exe is the executable that viewers name.
	Exe            string
	DefaultType    string
	SampleInterval uint64
	// Duration is set if the values are the change over that time, up to Time.
	Time     time.Time
	Duration time.Duration
}

// A ScrapeSample has the allocated blocks and bytes of a stack, and then the live ones. A change may be negative.
type ScrapeSample struct {
	Call   int32
	Values [4]int64
	// Labels are keys and values. One with no value is left out.
	Labels [][2]string
}

// Encode returns the gzipped pprof file.
func (s *Scrape) Encode() []byte {
	e := newPprofEncoder()
	for _, measure := range measures[:2] {
		e.valueType(sampleTypeField, measure+"_objects", "count")
		e.valueType(sampleTypeField, measure+"_space", "bytes")
	}
	locations := e.locatorOf(&model.Process{Exe: s.Exe}, s.Stacks)
	for _, sample := range s.Samples {
		var values []uint64
		for _, value := range sample.Values {
			values = append(values, uint64(value))
		}
		encoded := message{}.numbers(1, locations.stack(sample.Call)).numbers(2, values)
		for _, label := range sample.Labels {
			if label[1] != "" {
				encoded = encoded.bytes(3, message{}.number(1, e.text(label[0])).number(2, e.text(label[1])))
			}
		}
		e.out = e.out.bytes(sampleField, encoded)
	}
	e.valueType(periodTypeField, "space", "bytes")
	e.add(message{}.number(timeField, uint64(s.Time.UnixNano())).number(durationField, uint64(s.Duration)).
		number(periodField, positive(s.SampleInterval)).number(defaultSampleTypeField, e.text(s.DefaultType)))

	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	_, _ = compressor.Write(e.out) // A buffer takes every write.
	_ = compressor.Close()
	return out.Bytes()
}
