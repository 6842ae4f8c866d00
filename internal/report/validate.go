package report

import "memtrack/internal/model"

// Validate checks a run that was not read by [Read] for what the formats rely on.
func Validate(run *model.Run) error { return validate(run) }
