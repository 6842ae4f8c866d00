package analysis

import (
	"slices"

	"memtrack/internal/analysis/coroutine"
	"memtrack/internal/analysis/leak"
	"memtrack/internal/analysis/roots"
)

// scanWithCoroutines scans a process, and if that comes across the stacks of coroutines, scans it again without their
// dead parts. It then changes the input to match.
func scanWithCoroutines(input *leak.Process, sources *roots.Process) (*leak.Result, error) {
	// Where freed memory counts as roots, the traces of a coroutine that is gone could lie among live data.
	if sources.WholeHeap {
		return leak.Scan(input)
	}
	finder := coroutine.Watch(input)
	result, err := leak.Scan(input)
	input.Watch = nil
	stacks := finder.Stacks()
	if err != nil || len(stacks) == 0 {
		return result, err
	}
	// An array on a thread's stack ends with its frame, and later frames may lie where it was.
	stacks = slices.DeleteFunc(stacks, roots.Survey(sources).Stacks.Overlaps)
	if len(stacks) == 0 {
		return result, nil
	}
	dead, err := finder.Dead(input, stacks, sources.Threads)
	if err != nil {
		return nil, err
	}
	input.Coroutines, input.Memory = stacks, blanked{input.Memory, dead.Without(sources.Registered)}
	return leak.Scan(input)
}
