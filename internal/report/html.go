package report

import (
	"bytes"
	"errors"

	"memtrack/internal/model"
)

func renderHTML(*bytes.Buffer, *model.Run, Options) error { return errors.ErrUnsupported }

func checkHTML() error { return errors.ErrUnsupported }
