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

var socketFamilies = map[string]string{"TCP": "AF_INET", "UDP": "AF_INET", "TCPv6": "AF_INET6", "UDPv6": "AF_INET6"}

func descriptorTitle(d model.Descriptor) string {
	protocol, address, _ := strings.Cut(d.Target, " ")
	switch family := socketFamilies[protocol]; {
	case d.Type != "socket":
		return strings.TrimSuffix(fmt.Sprintf("Open file descriptor %d: %s", d.Number, d.Target), " ")
	case family != "":
		local, peer, _ := strings.Cut(address, " <-> ")
		return fmt.Sprintf("Open %s socket %d: %s <-> %s",
			family, d.Number, cmp.Or(local, "<unbound>"), cmp.Or(peer, "unbound"))
	case strings.HasPrefix(protocol, "UNIX"):
		return fmt.Sprintf("Open AF_UNIX socket %d: %s", d.Number, cmp.Or(address, "<unknown>"))
	}
	return fmt.Sprintf("Open socket %d:", d.Number)
}

// descriptors lists those that were open at the exit, the highest first, which is usually the latest.
func (l *textLog) descriptors(run *model.Run) {
	if l.options.TrackFDs == TrackNone || l.process.End != model.Exited || !l.process.Scanned {
		return
	}
	type open struct {
		model.Descriptor
		// opener is nil for an inherited descriptor.
		opener *model.Defect
	}
	var listed []open
	var total, standard int
	add := func(descriptors []model.Descriptor, opener *model.Defect) {
		total += len(descriptors)
		for _, d := range descriptors {
			if d.Number < standardStreams {
				standard++
			}
			isAskedFor := d.Number >= standardStreams || l.options.TrackFDs == TrackAll
			if isAskedFor && (opener == nil || opener.SuppressedBy == "") {
				listed = append(listed, open{d, opener})
			}
		}
	}
	add(l.process.OtherDescriptors, nil)
	for i := range run.Defects {
		if d := &run.Defects[i]; d.Process == l.process.ID && isDescriptor(d) {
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
