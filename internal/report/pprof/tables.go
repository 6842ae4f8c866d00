package pprof

import (
	"cmp"
	"math"

	"memtrack/internal/model"
	"memtrack/internal/report/words"
)

// A pprofEncoder writes each string, mapping, function and location when it is first used. A protocol buffer's fields
// may come in any order.
type pprofEncoder struct {
	out     message
	strings map[string]uint64
	// entries numbers the messages of each field by their contents.
	entries map[int]map[string]uint64
}

func newPprofEncoder() *pprofEncoder {
	return &pprofEncoder{
		out:     message{}.bytes(stringField, nil),
		strings: map[string]uint64{"": 0},
		entries: map[int]map[string]uint64{mappingField: {}, functionField: {}, locationField: {}},
	}
}

func (e *pprofEncoder) add(fields message) { e.out = append(e.out, fields...) }

// text makes strings printable, since pprof prints them as they are, and other readers refuse what is not UTF-8.
func (e *pprofEncoder) text(s string) uint64 {
	index, known := e.strings[s]
	if !known {
		index = uint64(len(e.strings))
		e.strings[s], e.out = index, e.out.bytes(stringField, []byte(words.Printable(s)))
	}
	return index
}

// entry returns the id of a message, which is its field 1.
func (e *pprofEncoder) entry(field int, contents message) uint64 {
	id := e.entries[field][string(contents)]
	if id == 0 {
		id = uint64(len(e.entries[field]) + 1)
		e.entries[field][string(contents)] = id
		e.out = e.out.bytes(field, append(message{}.number(1, id), contents...))
	}
	return id
}

// mapping spans all addresses, which tells pprof that they are as the ELF file counts them. The four flags keep it from
// looking for symbols again.
func (e *pprofEncoder) mapping(path, buildID string) uint64 {
	const limit, file, build, hasFunctions, hasInlineFrames = 3, 5, 6, 7, 10
	mapping := message{}.number(limit, math.MaxUint64).number(file, e.text(path)).number(build, e.text(buildID))
	for flag := hasFunctions; flag <= hasInlineFrames; flag++ {
		mapping = mapping.number(flag, 1)
	}
	return e.entry(mappingField, mapping)
}

func (e *pprofEncoder) line(frame *model.Frame) message {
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
	*pprofEncoder
	profile  *model.Profile
	buildIDs map[string]string
	steps    []step
}

// A step is the location that starts at a call, and the call after it. A location has the functions inlined there.
type step struct {
	location uint64
	next     int32
}

func (e *pprofEncoder) locatorOf(process *model.Process, profile *model.Profile) *locator {
	l := &locator{e, profile, map[string]string{}, make([]step, len(profile.Calls))}
	for _, module := range profile.Modules {
		l.buildIDs[module.Path] = module.BuildID
	}
	e.mapping(process.Exe, l.buildIDs[process.Exe]) // The first mapping is taken for the executable.
	return l
}

// stack leaves out the allocation function, as Go's profiles do: it would be all that `top` shows.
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
	location := message{}.number(mapping, l.mapping(first.Module, l.buildIDs[first.Module])).number(address, uint64(first.Address))
	for inlined := true; inlined && call >= 0; call = l.profile.Calls[call].Caller {
		frame := &l.profile.Frames[l.profile.Calls[call].Frame]
		location, inlined = location.bytes(line, l.line(frame)), frame.Inlined
	}
	return step{l.entry(locationField, location), call}
}
