package policy

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
)

func TestAStackIsCopiedOnlyIfItsMarksChange(t *testing.T) {
	const exe = "/home/me/app"
	rules, err := New(Config{})
	require.NoError(t, err)
	stack := func() []model.Frame {
		return []model.Frame{{Function: "malloc", Module: "/lib/libmemtrack.so"}, {Function: "main", Module: exe}}
	}
	unmarked, foreseen := stack(), stack()
	for i := range foreseen {
		rules.NewMarker(exe, true).Mark(&foreseen[i])
	}
	run := &model.Run{Processes: []model.Process{{ID: 1, Exe: exe}}}
	run.AddFindings(&model.Run{Leaks: []model.Leak{{Bytes: 2, Stack: unmarked}, {Bytes: 1, Stack: foreseen}}}, 1, 100)
	rules.Judge(run, Run)

	assert.Equal(t, stack(), unmarked, "another run may share it")
	assert.True(t, run.Leaks[0].Stack[1].Own)
	assert.Same(t, &foreseen[0], &run.Leaks[1].Stack[0])
	assert.Equal(t, 100, run.Leaks[1].PID)
}
