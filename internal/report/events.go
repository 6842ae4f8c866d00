package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strconv"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/report/words"
)

// An EventPrinter writes events as JSON Lines.
type EventPrinter struct {
	out *bufio.Writer
	// endings caches the part of a line that is the same for all events of a site. kept counts the cache's bytes.
	endings map[eventSite][]byte
	kept    int
}

type eventSite struct {
	profile *model.Profile
	index   uint32
}

// NewEventPrinter returns a printer to w.
func NewEventPrinter(w io.Writer) *EventPrinter {
	return &EventPrinter{out: bufio.NewWriterSize(w, 64<<10), endings: map[eventSite][]byte{}}
}

// Print writes events of one process. An event whose site is not in the profile gets an empty stack.
func (p *EventPrinter) Print(process *model.Process, events []model.Event) error {
	var line []byte
	for _, event := range events {
		ending, err := p.ending(eventSite{process.Profile, event.Site})
		if err != nil {
			return err
		}
		if event.Free {
			line = append(line[:0], `{"op":"free"`...)
		} else {
			line = append(line[:0], `{"op":"alloc"`...)
		}
		line = strconv.AppendInt(append(line, `,"process":`...), int64(process.ID), 10)
		line = strconv.AppendInt(append(line, `,"pid":`...), int64(process.PID), 10)
		line = strconv.AppendUint(append(line, `,"thread":`...), uint64(event.Thread), 10)
		line = strconv.AppendUint(append(line, `,"ordinal":`...), event.Ordinal, 10)
		line = strconv.AppendUint(append(line, `,"size":`...), event.Size, 10)
		line = strconv.AppendUint(append(line, `,"address":"0x`...), event.Address, 16)
		line = append(append(line, `",`...), ending...)
		if _, err := p.out.Write(line); err != nil {
			return err
		}
	}
	return p.out.Flush()
}

func (p *EventPrinter) ending(at eventSite) ([]byte, error) {
	const maxKept = 64 << 20
	if ending := p.endings[at]; ending != nil {
		return ending, nil
	}
	var fields struct {
		Space       string        `json:"space,omitempty"`
		Fingerprint string        `json:"fingerprint,omitempty"`
		StackCut    bool          `json:"stack_cut,omitempty"`
		Stack       []model.Frame `json:"stack"`
	}
	if at.profile != nil && int(at.index) < len(at.profile.Sites) {
		site := &at.profile.Sites[at.index]
		fields.Space, fields.Fingerprint = site.Space, site.Fingerprint
		fields.Stack, fields.StackCut = at.profile.Stack(site.Call)
	}
	fields.Stack = lists.NotNil(fields.Stack)
	var indented, compact bytes.Buffer
	if err := words.EncodeJSON(&indented, fields); err != nil {
		return nil, err
	}
	if err := json.Compact(&compact, indented.Bytes()); err != nil {
		return nil, err
	}
	ending := append(bytes.Clone(compact.Bytes()[len("{"):]), '\n')
	p.kept += len(ending)
	if p.kept > maxKept {
		clear(p.endings)
		p.kept = len(ending)
	}
	p.endings[at] = ending
	return ending, nil
}
