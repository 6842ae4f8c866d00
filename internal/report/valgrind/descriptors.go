package valgrind

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"memtrack/internal/model"
)

// standardStreams is the number of descriptors that only --track-fds=all lists.
const standardStreams = 3

// Descriptors returns what --track-fds logs for a process.
func Descriptors(run *model.Run, p *model.Process, o Options) string {
	log := textLog{process: p, options: o}
	log.descriptors(run)
	return log.out.String()
}

func isDescriptor(f model.Finding) bool {
	d, ok := f.(*model.Defect)
	return ok && d.Kind == model.OpenDescriptor
}

func descriptorTitle(d model.Descriptor) string {
	target := d.Target
	if !strings.HasPrefix(target, "/") {
		target = ""
	}
	return strings.TrimSpace(fmt.Sprintf("Open file descriptor %d: %s", d.Number, target))
}

// descriptors lists those that were open at the exit, the highest first.
func (l *textLog) descriptors(run *model.Run) {
	if l.options.TrackFDs == TrackNone || !l.process.Scanned {
		return
	}
	type open struct {
		model.Descriptor
		// opener is nil for an inherited descriptor.
		opener *model.Defect
	}
	var listed []open
	var total, standard uint64
	add := func(descriptors []model.Descriptor, opener *model.Defect) {
		for _, d := range descriptors {
			if d.Number < standardStreams {
				standard++
			}
			if (d.Number >= standardStreams || l.options.TrackFDs == TrackAll) && (opener == nil || opener.SuppressedBy == "") {
				listed = append(listed, open{d, opener})
			}
		}
	}
	for i := range run.Defects {
		if d := &run.Defects[i]; d.Process == l.process.ID && isDescriptor(d) {
			total += d.Count
			add(d.Descriptors, d)
		}
	}
	if l.options.Quiet && listed == nil {
		return
	}
	slices.SortFunc(listed, func(a, b open) int { return cmp.Compare(b.Number, a.Number) })
	l.line("FILE DESCRIPTORS: %d open (%d std) at exit.", total, standard)
	for _, d := range listed {
		l.line("%s", descriptorTitle(d.Descriptor))
		if d.opener == nil {
			l.line("   <inherited from parent>")
		} else {
			l.stack(l.options.printedStack(d.opener.Stack))
		}
		l.line("")
	}
	l.line("")
}
