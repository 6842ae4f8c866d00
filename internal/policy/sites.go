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
	frames, calls []signature
}

// A signature is the functions that a fingerprint is made from, all of one rank.
type signature struct {
	rank  rank
	names *[]string
}

// NewMarker returns the marker for one executable image.
func (p *Policy) NewMarker(exe string, isRoot bool) *Marker {
	named := isRoot && len(p.options.Only) == 0 && !matchesAny(p.options.Skip, exe)
	return &Marker{owners: &owners{policy: p, modules: map[string]bool{}}, exe: exe, named: named}
}

// AddFrame marks the profile's next frame.
func (m *Marker) AddFrame(frame *model.Frame) {
	s := signature{rank: m.owners.rankOf(frame, m.exe)}
	frame.Own = s.rank == inOwnCode || s.rank == inExecutable && m.named
	if name, counts := fingerprint.NameOf(frame); counts {
		s.names = &[]string{name}
	} else {
		s.rank = inNothing
	}
	m.frames = append(m.frames, s)
}

// AddCall notes the profile's next call.
func (m *Marker) AddCall(call model.Call) {
	s := m.frames[call.Frame]
	if call.Caller >= 0 {
		switch outer := m.calls[call.Caller]; {
		case outer.rank < s.rank || outer.rank == s.rank && (s.rank == inNothing || (*outer.names)[0] == (*s.names)[0]):
			s = outer
		case outer.rank == s.rank:
			s.names = new(append([]string{(*s.names)[0]}, (*outer.names)[:min(len(*outer.names), fingerprint.Depth-1)]...))
		}
	}
	m.calls = append(m.calls, s)
}

// Fingerprint returns the one that a leak with that stack would have.
func (m *Marker) Fingerprint(call int32) string {
	if s := m.calls[call]; s.rank != inNothing {
		return fingerprint.Of(*s.names)
	}
	return fingerprint.Of(nil)
}
