package policy

import (
	"memtrack/internal/model"
	"memtrack/internal/policy/fingerprint"
)

// A Marker says of a growing profile what Judge says of leaks: whose each frame is, and each stack's fingerprint.
// It is not safe for concurrent use.
type Marker struct {
	owners *owners
	exe    string
	// named is set if the user may have asked for this program by name, so that it is theirs although the system's.
	named bool
	// frames and calls match those of the profile.
	frames []rankedName
	calls  []signature
}

type rankedName struct {
	rank rank
	name string
}

// A signature is the functions that a fingerprint is made from, all of one rank: that of a frame, and then those of an
// outer call's signature, or of none if that is negative.
type signature struct{ frame, rest int32 }

// NewMarker returns the marker for one executable image.
func (p *Policy) NewMarker(exe string, isRoot bool) *Marker {
	named := isRoot && len(p.config.Only) == 0 && !matchesAny(p.config.Skip, exe)
	return &Marker{owners: &owners{policy: p, modules: map[string]bool{}}, exe: exe, named: named}
}

// AddFrame marks the profile's next frame.
func (m *Marker) AddFrame(frame *model.Frame) {
	named := rankedName{rank: m.owners.rankOf(frame, m.exe)}
	frame.Own = named.rank == inOwnCode || named.rank == inExecutable && m.named
	var counts bool
	if named.name, counts = fingerprint.NameOf(frame); !counts {
		named.rank = inNothing
	}
	m.frames = append(m.frames, named)
}

// AddCall notes the profile's next call.
func (m *Marker) AddCall(call model.Call) {
	s := signature{call.Frame, -1}
	if call.Caller >= 0 {
		switch own, outer := &m.frames[call.Frame], &m.frames[m.calls[call.Caller].frame]; {
		case outer.rank < own.rank || outer.rank == own.rank && (own.rank == inNothing || outer.name == own.name):
			s = m.calls[call.Caller]
		case outer.rank == own.rank:
			s.rest = call.Caller
		}
	}
	m.calls = append(m.calls, s)
}

// Fingerprint returns the one that a leak with that stack would have.
func (m *Marker) Fingerprint(call int32) string {
	names := make([]string, 0, fingerprint.Depth)
	for ; call >= 0 && len(names) < fingerprint.Depth && m.frames[m.calls[call].frame].rank != inNothing; call = m.calls[call].rest {
		names = append(names, m.frames[m.calls[call].frame].name)
	}
	return fingerprint.Of(names)
}
