package pprof

import (
	"bytes"
	"cmp"
	"math"

	"github.com/klauspost/compress/gzip"

	"memtrack/internal/model"
	"memtrack/internal/report/words"
)

// An encoder builds a Profile message. It writes each string, mapping, function and location when that is first used,
// which works because the fields of a protocol buffer may come in any order.
type encoder struct {
	out     message
	strings map[string]uint64
	// entries numbers the messages of each field by their contents.
	entries map[int]map[string]uint64
}

func newEncoder() *encoder {
	return &encoder{
		out:     message{}.bytes(stringField, nil),
		strings: map[string]uint64{"": 0},
		entries: map[int]map[string]uint64{mappingField: {}, functionField: {}, locationField: {}},
	}
}

func (e *encoder) add(fields message) { e.out = append(e.out, fields...) }

func (e *encoder) valueType(field int, name, unit string) {
	e.add(message{}.bytes(field, message{}.number(1, e.text(name)).number(2, e.text(unit))))
}

func (e *encoder) sampleTypes(prefix string, measures []string) {
	for _, measure := range measures {
		e.valueType(sampleTypeField, prefix+measure+"_objects", "count")
		e.valueType(sampleTypeField, prefix+measure+"_space", "bytes")
	}
}

func (e *encoder) sample(locations, values []uint64, labels [][2]string) {
	sample := message{}.numbers(1, locations).numbers(2, values)
	for _, label := range labels {
		if label[1] != "" {
			sample = sample.bytes(3, message{}.number(1, e.text(label[0])).number(2, e.text(label[1])))
		}
	}
	e.out = e.out.bytes(sampleField, sample)
}

// finish writes the last fields, and returns the gzipped file.
func (e *encoder) finish(sampleInterval uint64, defaultType string) []byte {
	e.valueType(periodTypeField, "space", "bytes")
	e.add(message{}.number(periodField, positive(sampleInterval)).number(defaultSampleTypeField, e.text(defaultType)))
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	_, _ = compressor.Write(e.out) // Writing to a buffer cannot fail.
	_ = compressor.Close()
	return out.Bytes()
}

// text returns a string's index in the string table. It makes the string printable, because pprof prints strings as
// they are, and other readers refuse invalid UTF-8.
func (e *encoder) text(s string) uint64 {
	index, known := e.strings[s]
	if !known {
		index = uint64(len(e.strings))
		e.strings[s] = index
		e.out = e.out.bytes(stringField, []byte(words.Printable(s)))
	}
	return index
}

// entry returns the id of a mapping, function or location. If it is new, entry writes it with the id as field 1.
func (e *encoder) entry(field int, contents message) uint64 {
	id := e.entries[field][string(contents)]
	if id == 0 {
		id = uint64(len(e.entries[field]) + 1)
		e.entries[field][string(contents)] = id
		e.out = e.out.bytes(field, append(message{}.number(1, id), contents...))
	}
	return id
}

// mapping returns the id of a module's mapping. The mapping spans all addresses, which tells pprof that they are the
// ELF file's own. Its four flags say that it is symbolized already.
func (e *encoder) mapping(path, buildID string) uint64 {
	const limit, file, build, hasFunctions, hasInlineFrames = 3, 5, 6, 7, 10
	mapping := message{}.number(limit, math.MaxUint64).number(file, e.text(path)).number(build, e.text(buildID))
	for flag := hasFunctions; flag <= hasInlineFrames; flag++ {
		mapping = mapping.number(flag, 1)
	}
	return e.entry(mappingField, mapping)
}

func (e *encoder) line(frame *model.Frame) message {
	const name, systemName, file = 2, 3, 4
	function := frame.Function
	if function == "" {
		function = words.Label(*frame)
	}
	id := e.entry(functionField, message{}.number(name, e.text(function)).
		number(systemName, e.text(cmp.Or(frame.LinkageName, function))).number(file, e.text(frame.File)))
	return message{}.number(1, id).number(2, uint64(max(frame.Line, 0)))
}

// A locator turns the calls of one profile into locations.
type locator struct {
	*encoder
	profile  *model.Profile
	buildIDs map[string]string
	steps    []step
}

// A step is the location that starts at a call, and the first call outside it. One location holds a function and all
// those inlined into it at that address.
type step struct {
	location uint64
	next     int32
}

func (e *encoder) locatorOf(process *model.Process, profile *model.Profile) *locator {
	l := &locator{e, profile, map[string]string{}, make([]step, len(profile.Calls))}
	for _, module := range profile.Modules {
		l.buildIDs[module.Path] = module.BuildID
	}
	e.mapping(process.Exe, l.buildIDs[process.Exe]) // pprof takes the first mapping to be the executable.
	return l
}

// stack returns a stack's locations. Like Go's profiles it leaves out the allocation function, which would otherwise be
// the only line in pprof's `top`.
func (l *locator) stack(call int32) (locations []uint64) {
	calls := l.profile.Calls
	if call >= 0 && calls[call].Caller >= 0 && l.profile.Frames[calls[call].Frame].IsHook() {
		call = calls[call].Caller
	}
	for ; call >= 0; call = l.steps[call].next {
		if l.steps[call].location == 0 {
			l.steps[call] = l.locate(call)
		}
		locations = append(locations, l.steps[call].location)
	}
	return locations
}

func (l *locator) locate(call int32) step {
	const mapping, address, line = 2, 3, 4
	first := &l.profile.Frames[l.profile.Calls[call].Frame]
	module := l.mapping(first.Module, l.buildIDs[first.Module])
	location := message{}.number(mapping, module).number(address, uint64(first.Address))
	for inlined := true; inlined && call >= 0; call = l.profile.Calls[call].Caller {
		frame := &l.profile.Frames[l.profile.Calls[call].Frame]
		location, inlined = location.bytes(line, l.line(frame)), frame.Inlined
	}
	return step{l.entry(locationField, location), call}
}
