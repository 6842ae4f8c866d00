package report

import "memtrack/internal/model"

func (t *textReport) heldBy([]model.Link) {}

func (t *textReport) retainers() {}
