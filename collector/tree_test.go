package collector

import (
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/tracee"
)

// The child of a parent that has ended belongs to init, and its hello can come before the parent's records are read.
func TestAnOrphanThatConnectsBeforeItIsExpectedHasItsParent(t *testing.T) {
	parent := &tracee.Outcome{ID: &tracee.Identity{PID: 10, StartedNs: 1}}
	orphan := &tracee.Outcome{ID: &tracee.Identity{PID: 11, ParentPID: 1, StartedNs: 2}}
	tree := new(Collector).newTree(parent.ID.PID)
	tree.noteConnection(orphan.ID, false)
	tree.Expect(orphan.ID.PID, parent.ID)

	var run model.Run
	tracee.AddOutcomes(&run, []*tracee.Outcome{orphan, parent})
	require.Equal(t, &run.Processes[0].ID, run.Processes[1].Parent)
}
