package main

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
)

func TestSettledInventory(t *testing.T) {
	for name, tc := range map[string]struct {
		looks  []int64
		want   int64
		wanted int
	}{
		"nearly balanced":       {[]int64{48, 0}, 48, 1},
		"stopped inside malloc": {[]int64{90000, 0, 0}, 0, 2},
		"taken unseen":          {[]int64{50000, 50000, 0}, 50000, 2},
		"never settles":         {[]int64{9000, -8000, 3000, -7000, 6000, 0}, 3000, 5},
		"ends meanwhile":        {[]int64{9000}, 9000, 2},
	} {
		t.Run(name, func(t *testing.T) {
			count := 0
			run, err := settledInventory(func() (*model.Run, error) {
				count++
				if count > len(tc.looks) {
					return nil, errors.New("it has ended")
				}
				inventory := &model.Inventory{SystemBytes: 1 << 20, UnaccountedBytes: &tc.looks[count-1]}
				return &model.Run{Processes: []model.Process{{Inventory: inventory}}}, nil
			})
			require.NoError(t, err)
			require.Equal(t, tc.want, *run.Processes[0].Inventory.UnaccountedBytes)
			require.Equal(t, tc.wanted, count)
		})
	}
}
