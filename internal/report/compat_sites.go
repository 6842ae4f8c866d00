package report

import (
	"io"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
)

//go:fix inline
func Read(r io.Reader) (*model.Run, error) { return model.Read(r) }

//go:fix inline
func Merge(runs []*model.Run) (*model.Run, error) { return model.Merge(runs) }

//go:fix inline
func MergeAccesses(a, b *model.Accesses) *model.Accesses { return model.MergeAccesses(a, b) }

//go:fix inline
func distinct[T comparable](list []T) []T { return lists.Distinct(list) }

// A Teller is replaced by [model.CallBlamer].
type Teller struct{ blamer model.CallBlamer }

// Frame returns the index of the frame to blame for a call.
func (t *Teller) Frame(p *model.Profile, call int32) int32 {
	return p.Calls[t.blamer.Call(p, call)].Frame
}
