package collector

import "memtrack/internal/model"

// whatIs runs while the process stands still. What it returns is called once the process has been released.
func (s *standstill) whatIs(uint64) (func(*namer) *model.Place, error) { return nil, nil }
