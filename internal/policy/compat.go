package policy

import "memtrack/internal/model"

//go:fix inline
func (p *Policy) Maker(stack []model.Frame, exe string) model.Frame { return p.BlameFrame(stack, exe) }
