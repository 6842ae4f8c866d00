package report

import (
	"bytes"
	"errors"

	"memtrack/internal/model"
)

func renderFolded(*bytes.Buffer, *model.Run, Options) error { return errors.ErrUnsupported }
