package access_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
)

func TestALostAddressIsInferredFromAnotherSampleOfTheInstruction(t *testing.T) {
	s := startShop(t, nil)
	s.tick("after_load_next", 0) // This one waits for the next.
	s.tick("load_next", s.at["items"])
	s.tick("after_load_next", 0)
	s.clock += 2e9
	s.tick("after_load_next", 0) // The address is too old by now, and no newer one comes.

	got := s.Finish(nil)
	require.Equal(t, []model.Access{{Data: inItems, Type: "struct item", Member: "next", Loads: 3, Inferred: 2}}, got.Entries)
	require.Equal(t, map[string]uint64{"address_lost": 1}, got.Unresolved)
}
