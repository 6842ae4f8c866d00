package perf

import "memtrack/internal/model"

// Source is [Session.SourceName] as a model.AccessSource.
//
//go:fix inline
func (s *Session) Source() model.AccessSource { return model.AccessSource(s.SourceName()) }
