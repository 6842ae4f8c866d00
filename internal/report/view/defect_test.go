package view

import (
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv/sample"
)

func TestSeveralDescriptorsCountOnlyInOneProcess(t *testing.T) {
	first := sample.Defect(model.OpenDescriptor, "f", sample.Hook("open"), sample.Own("load", "a.c", 3))
	second := first
	for process, isNotable := range map[int]bool{1: true, 2: false} {
		second.Process = process
		entries := DefectEntries([]*model.Defect{&first, &second})
		require.Len(t, entries, 1)
		assert.Equal(t, "2 open descriptors", CountDefects(entries))
		assert.Equal(t, isNotable, entries[0].IsNotable())
	}
}

func TestTheRemedyOfADoubleFreeLooksThroughAWrapper(t *testing.T) {
	wrapper := []model.Frame{sample.Hook("free"), sample.Own("release", "util.c", 3)}
	d := sample.Defect(model.DoubleFree, "f", append(slices.Clip(wrapper), sample.Own("main", "main.c", 9))...)
	d.FreedStack = append(wrapper, sample.Own("main", "main.c", 7))
	assert.Equal(t, "free the block at main.c:7 or at main.c:9, and not at both", DefectRemedy(&d))
	d.FreedStack = d.Stack
	assert.Equal(t, "keep util.c:3 from freeing a block that is freed already", DefectRemedy(&d))
}

func TestTheBlocksOfAProcessThatDiedOfItsMistakeAreListedOnRequest(t *testing.T) {
	for _, c := range []struct {
		kind     model.DefectKind
		signal   syscall.Signal
		isListed bool
	}{
		{model.WildAccess, syscall.SIGSEGV, false},
		{model.DoubleFree, syscall.SIGABRT, false},
		{model.DoubleFree, syscall.SIGKILL, true},
		{model.Overflow, syscall.SIGABRT, true},
		{model.OpenDescriptor, syscall.SIGSEGV, true},
	} {
		run := sample.RunOf(model.Leaks)
		run.Processes[0].End, run.Processes[0].Signal = model.Signaled, int(c.signal)
		run.Defects = []model.Defect{sample.Defect(c.kind, "f", sample.Own("main", "main.c", 9))}
		block := &model.Leak{Kind: model.Unfreed, Process: 1, Own: true}
		s := Summarise(run)
		assert.Equal(t, c.isListed, s.Lists(Options{})(block), "%s, %s", c.kind, c.signal)
		assert.True(t, s.Lists(Options{Show: []model.Kind{model.Unfreed}})(block))
		block.Gating = true
		assert.True(t, s.Lists(Options{})(block))
	}
}
