package collector

import (
	"memtrack/internal/leak"
	"memtrack/internal/model"
)

// holders is what a scan has learnt of the chains of pointers to each site.
type holders struct{}

// traceHolders runs while the process stands still.
func (s *standstill) traceHolders(*leak.Result, question) (*holders, error) { return nil, nil }

// describe runs once the process has been released. o.leaks[i] was made from groups[i]. h may be nil.
func (h *holders) describe(*namer, *outcome, []*leak.Group) {}

// chainTo returns the chain to the blocks of a site, or nil. h may be nil.
func (h *holders) chainTo(*namer, uint32) []model.Link { return nil }
