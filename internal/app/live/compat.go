package live

import "memtrack/internal/model"

//go:fix inline
func Largest(p *model.Profile, count int) *model.Profile { return p.Largest(count) }
