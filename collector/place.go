package collector

import (
	"memtrack/internal/model"
	"memtrack/internal/place"
	"memtrack/internal/proc"
	"memtrack/internal/symbol"
)

// whatIs runs while the process stands still. What it returns is called once the process has been released.
func (s *standstill) whatIs(uint64) (func(*namer) *model.Place, error) { return nil, nil }

// newMap returns an empty map of the image's memory, for survey to fill. The caller releases it.
func (im *image) newMap() *place.Map {
	return place.NewMap(func(*proc.Mapping) *symbol.Object { return nil })
}

// survey brings a map up to date with a process that lives, and need not stand still.
func (im *image) survey(m *place.Map, mappings []proc.Mapping) { m.Update(mappings) }

// survey brings a map up to date, with the threads' stacks and TLS.
func (s *standstill) survey(m *place.Map) {}

// places returns the resolver for a map of the namer's image. The process may be gone.
func (n *namer) places(m *place.Map) *place.Resolver { return place.NewResolver(m, nil) }
