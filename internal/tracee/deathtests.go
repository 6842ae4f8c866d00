package tracee

import (
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
)

const (
	// deathTestFork is the function in which GoogleTest forks a child that is meant to die. Just before the fork it
	// allocates, in order to capture stderr.
	deathTestFork = "_ZN7testing8internal15NoExecDeathTest10AssumeRoleEv"
	// maxDeathTestFork bounds that function's size, so that only a few frames need their names read.
	maxDeathTestFork = 4096
)

// forkedDeathTests reports whether the process has run one of GoogleTest's death tests in a fork.
func (p *program) forkedDeathTests() bool {
	tree := p.ledger.Stacks()
	isFork := func(frame model.Frame) bool { return frame.LinkageName == deathTestFork }
	for i, module := range p.modules {
		loaded := tree.Modules[i]
		if loaded.Name != "" && !strings.HasPrefix(filepath.Base(module.Path), "libgtest") {
			continue
		}
		start, found := module.Object.FunctionAddress(deathTestFork)
		for node := 0; found && node < tree.Len(); node++ {
			frame, _, isFrame := tree.Caller(stacks.Node(node))
			address := arch.CallSite(frame.PC) - loaded.Bias
			if isFrame && frame.Module == i && address-start < maxDeathTestFork &&
				slices.ContainsFunc(module.Object.Frames(address), isFork) {
				return true
			}
		}
	}
	return false
}
