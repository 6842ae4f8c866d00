package report

import (
	"bytes"
	"errors"

	"memtrack/internal/model"
)

func renderPprof(*bytes.Buffer, *model.Run, Options) error { return errors.ErrUnsupported }
