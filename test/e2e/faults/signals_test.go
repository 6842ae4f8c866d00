package faults

import (
	"fmt"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

const lostBeforeScan = "definite 77 1 in lose"

// beginLongScan returns a run whose program waits for a scan that lasts until the test continues the collector.
func beginLongScan(t *testing.T, command rig.Command) *scene {
	s := begin(t, command)
	s.stopCollector(t)
	stage.Resume(t, s.program)
	return s
}

func (s *scene) programBlocks(t *testing.T, signal syscall.Signal) bool {
	status := rig.ReadFile(t, fmt.Sprintf("/proc/%d/status", s.program))
	mask, err := strconv.ParseUint(regexp.MustCompile(`SigBlk:\s*(\w+)`).FindStringSubmatch(status)[1], 16, 64)
	require.NoError(t, err)
	return mask>>(signal-1)&1 != 0
}

func TestJobControlDuringTheScan(t *testing.T) {
	t.Parallel()
	program, job := rig.Compile(t, "exits/interrupted.c", "-rdynamic"), rig.Compile(t, "faults/job.c")
	exact := begin(t, stage.Within(rig.Collect(t, program), job))
	sampled := begin(t, stage.Within(rig.Collect(t, "--sample", "2", "--exit-timeout", "4s", program), job))
	for _, s := range []*scene{exact, sampled} {
		require.NoError(t, syscall.Kill(-s.collector, syscall.SIGTSTP))
		eventually(t, func() bool { return proc.ReadStat(s.collector).State == 'T' })
		stage.Resume(t, s.program)
	}
	// This program's collector is stopped later, and not by job control. Once it has given up, the others would have.
	abandoned := beginLongScan(t, rig.Collect(t, program))
	abandoned.Stderr.Await(t, "the collector has stopped answering")

	for s, status := range map[*scene]int{exact: 23, sampled: 0} {
		require.NoError(t, syscall.Kill(-s.collector, syscall.SIGCONT))
		result := s.Wait(t)
		require.Equal(t, status, result.Status, result.Stderr)
		require.True(t, result.Report.Processes[0].Scanned, result.Stderr)
	}
}

func TestSignalEndsALongScan(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "exits/interrupted.c", "-rdynamic")
	for name, signal := range map[string]syscall.Signal{"int": syscall.SIGINT, "term": syscall.SIGTERM, "catch": syscall.SIGINT} {
		t.Run(name, func(t *testing.T) {
			rig.EachWay(t, func(t *testing.T, way stage.Way) {
				s := beginLongScan(t, way(t, program, name))
				eventually(t, func() bool { return !s.programBlocks(t, signal) })
				require.NoError(t, syscall.Kill(s.program, signal))
				eventually(t, func() bool { return !proc.Alive(s.program) })
				s.continueCollector(t)
				result := s.Wait(t)
				result.Expect(t, -1, "unfreed 77 1 in lose")
				require.Equal(t, signal, result.Signal)
				require.Equal(t, model.Incomplete, result.Report.Verdict)
				require.Contains(t, result.Stderr, "while it waited for its scan")
			})
		})
	}
}

// A program that handles SIGINT may be exiting because of one, and a parent may send SIGTERM to a child that is done.
func TestSignalThatLeavesTheScanAlone(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "exits/interrupted.c", "-rdynamic")
	for name, signal := range map[string]syscall.Signal{"catch": syscall.SIGINT, "child": syscall.SIGTERM} {
		t.Run(name, func(t *testing.T) {
			s := begin(t, rig.Collect(t, program, name))
			s.stopCollector(t)
			require.NoError(t, syscall.Kill(s.program, signal))
			stage.Resume(t, s.program)
			eventually(t, func() bool { return !s.programBlocks(t, syscall.SIGINT) })
			s.continueCollector(t)
			s.Wait(t).Expect(t, 23, lostBeforeScan)
		})
	}
}
