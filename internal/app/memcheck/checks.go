package memcheck

import (
	"slices"
	"strings"

	"memtrack/internal/model"
	"memtrack/internal/report/valgrind"
)

// chooseChecks turns on what is checked besides leaks.
func (s *Settings) chooseChecks() {
	// Even with --leaks-only, or a test that asks for its leaks would be told that it has none.
	s.Tracking.ClientRequests = true
	if s.leaksOnly {
		s.output.TrackFDs = valgrind.TrackNone
		return
	}
	s.Tracking.ShowChecks = []model.Check{model.CheckFrees, model.CheckAccesses}
	if s.output.TrackFDs != valgrind.TrackNone {
		s.Tracking.ShowChecks = append(s.Tracking.ShowChecks, model.CheckDescriptors)
		s.Tracking.OtherDescriptors = true
	}
}

// checksNothing reports whether the options have turned every check off.
func (s *Settings) checksNothing() bool {
	return s.leaksOnly && s.output.LeakCheck == valgrind.LeakCheckNo
}

// noteIgnored says which of the given options have no effect, and why.
func (s *Settings) noteIgnored() {
	note := func(reason string, options []string) {
		if len(options) > 0 {
			s.notes = append(s.notes, reason+", so this has no effect: "+strings.Join(options, " "))
		}
	}
	if s.leaksOnly {
		if s.output.TrackFDs != valgrind.TrackNone {
			s.unsupported = append(s.unsupported, "--track-fds")
		}
		note("only leaks are checked", s.unsupported)
		if s.checksNothing() {
			s.notes = append(s.notes, "only leaks are checked, so with --leak-check=no nothing is")
		}
		return
	}
	var aboutValues, others []string
	for _, option := range s.unsupported {
		if slices.Contains(strings.Fields(definedness), strings.TrimPrefix(option, "--")) {
			aboutValues = append(aboutValues, option)
		} else {
			others = append(others, option)
		}
	}
	note("uninitialised values are not checked", aboutValues)
	note("Valgrind's own machinery is not here", others)
}

// dropUnwantedDefects leaves those that the options ask for, which a lost mapping or thread never is.
func (s *Settings) dropUnwantedDefects(run *model.Run) {
	run.Defects = slices.DeleteFunc(run.Defects, func(d model.Defect) bool {
		return !slices.Contains(s.Tracking.ShowChecks, d.Check()) ||
			d.InUse || d.Kind == model.MismatchedFree && !s.mismatchedFrees
	})
}

// noteUncounted keeps a run from passing in silence over defects that the options make no errors of.
func (r *Result) noteUncounted() {
	s := r.settings
	listsOnly := s.output.TrackFDs != valgrind.TrackNone && !s.output.DescriptorErrors && s.errorExitCode != 0
	for _, d := range r.run.Defects {
		switch check := d.Check(); {
		case d.SuppressedBy != "" || d.InUse:
		case check == model.CheckFrees && s.leaksOnly:
			r.notes = append(r.notes, "there were bad frees; to see and count them, leave out --leaks-only")
		case check == model.CheckDescriptors && listsOnly:
			r.notes = append(r.notes, "open descriptors are no errors, as in Valgrind 3.19; "+
				"to fail on them, as it does from 3.23, add --fd-errors=yes")
		}
	}
}
