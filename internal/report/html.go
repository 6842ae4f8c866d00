package report

import (
	"bytes"
	"errors"
	"io"

	"memtrack/internal/model"
)

// WriteHTML renders the html format. collect sets it; the library leaves it nil, since every program would map the page.
var WriteHTML func(w io.Writer, run *model.Run, o Options) error

func renderHTML(out *bytes.Buffer, run *model.Run, o Options) error {
	if err := checkHTML(); err != nil {
		return err
	}
	return WriteHTML(out, run, o)
}

func checkHTML() error {
	if WriteHTML == nil {
		return errors.New("the library alone cannot write html; keep a recording with MEMTRACK_RECORD=FILE (--record), " +
			"and then run `collect report FILE --report html=PAGE`")
	}
	return nil
}
