package tracee

import (
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"memtrack/internal/ledger"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/shm"
	"memtrack/wire"
)

// heritableFlags are those that stay true of a fork.
const heritableFlags = wire.FlagUnknownBlocks | wire.FlagUsesSlop | wire.FlagOwnMalloc | wire.FlagSanitizer |
	wire.FlagValgrind | wire.FlagPreloadedSecond | wire.FlagPrivateAllocatorCalls

// children makes a tracee of each child that a process forks, and tells the tree of the programs that it starts. It is
// the ledger's [ledger.Observer].
//
// A forked child needs no handshake. Its parent takes a slot for it, and the child then announces itself by adding that
// slot to a list in the parent's control words.
type children struct {
	parent *Tracee
	// checkedAtFork holds, by the child's slot, whether the parent had made its final check when it forked.
	checkedAtFork map[uint32]bool
	// forks counts the forks so far, and nthFork holds, by the child's slot, what that count was.
	forks   int
	nthFork map[uint32]int
	// pending holds, by their times, the launches that have been announced and have not started yet.
	pending map[uint64]Launch
	// lostBeforeExec is the warning from the latest scan before an exec, or "".
	lostBeforeExec string
	// lastSweep is when the awaited children were last looked up in /proc. Each new child would repeat that for all.
	lastSweep time.Time
}

func (c *children) ModuleLoaded(module stacks.Module) { c.parent.program.openModule(module) }

func (c *children) Spawned(pid int) {
	if !c.parent.process.namespaced && pid > 0 {
		c.parent.tree.Expect(pid, c.parent.ID)
	}
}

func (c *children) Forking(slot uint32) {
	c.forks++
	c.checkedAtFork[slot], c.nthFork[slot] = c.parent.checked, c.forks
}

func (c *children) ForkFailed(index uint32) {
	if slot, err := c.parent.process.slot.Region().Open(index); err == nil {
		slot.Close(atomic.LoadUint32(&slot.Process.State) == wire.StateUnclaimed)
	}
}

// adoptNew starts a tracee for each child that has announced itself.
func (c *children) adoptNew() {
	const slotMask, many, sweepStep = 1<<32 - 1, 16, 50 * time.Millisecond
	p, forks := c.parent.process, c.parent.ledger.Forks()
	// A child that is killed before it first runs never announces itself. The dead ones are found before the list is
	// read, so that each is on it if it ever will be.
	var dead []ledger.Fork
	if awaited := forks.Awaited(); len(awaited) >= many && time.Since(c.lastSweep) > sweepStep {
		c.lastSweep = time.Now()
		dead = slices.DeleteFunc(awaited, c.mayBeAlive)
	}
	if atomic.LoadUint64(&p.control.NewChildren)&slotMask != 0 {
		c.adopt(uint32(atomic.AndUint64(&p.control.NewChildren, ^uint64(slotMask))))
	}
	for _, fork := range dead {
		forks.Abandon(fork.Slot)
	}
}

func (c *children) mayBeAlive(fork ledger.Fork) bool {
	return fork.PID == 0 || c.parent.process.namespaced || proc.Alive(fork.PID)
}

// await adopts the children that have been forked and have not announced themselves yet, and then closes the list. A
// child that comes later still must connect to the socket instead.
func (c *children) await() {
	p := c.parent.process
	for deadline := time.Now().Add(GracePeriod); !p.dismissed.Load() && time.Now().Before(deadline); {
		bell := p.doorbell()
		c.adoptNew()
		if !slices.ContainsFunc(c.parent.ledger.Forks().Awaited(), c.mayBeAlive) {
			break
		}
		p.wait(bell, PollInterval)
	}
	c.adopt(uint32(atomic.SwapUint64(&p.control.NewChildren, 0)))
}

// adopt goes through a list of children, which is linked by slot numbers plus one.
func (c *children) adopt(next uint32) {
	if next == 0 {
		return
	}
	// The records of all that these children inherited were published before they announced themselves.
	c.parent.rings.drain()
	for next != 0 {
		slot, err := c.parent.process.slot.Region().Open(next - 1)
		if err != nil {
			c.parent.rings.setFault(err)
			return
		}
		next = slot.Process.NextChild
		child := c.newChild(slot)
		if c.parent.tree.AddFork(child) {
			child.ancestors = c.parent.ancestors.with(c.parent.analyzer)
			go child.run()
		} else {
			child.process.stopTracking()
			slot.Close(false)
		}
	}
}

// newChild returns a tracee that has inherited its parent's state.
func (c *children) newChild(slot *shm.Slot) *Tracee {
	parent, control := c.parent, &slot.Process
	pid := int(control.PID)
	namespaced := parent.process.namespaced || atomic.LoadUint32(&control.Flags)&wire.FlagNewPIDNamespace != 0
	if namespaced {
		pid = proc.FindByMapping(pid, slot.Region().Inode(), uint64(shm.Offset(slot.Index)))
	}
	child := New(parent.config, pid, slot)
	child.ID.StartedNs, child.ID.ForkedFrom = control.StartedNs, parent.ID
	child.ID.nthFork = c.nthFork[slot.Index]
	child.process.namespaced = namespaced
	child.process.impliedFlags = parent.process.flags() & heritableFlags
	child.process.impliedUnfollowed = parent.process.unfollowed()
	// If the collector can see the parent and not the child, the child has already ended or run another program.
	child.process.gone.Store(namespaced && pid == 0 && parent.ID.PID != 0 && proc.CanSee(parent.ID.PID))
	child.rings.fault = parent.rings.fault
	child.program.ofRoot = parent.program.ofRoot
	child.program.own.Store(parent.program.own.Load())
	maps.Copy(child.program.paths, parent.program.paths)
	var announced bool
	child.ledger, announced = parent.ledger.Child(slot.Index, control.Cut, child.children)
	child.checked = announced && c.checkedAtFork[slot.Index]
	// A raw fork system call passes the hooks by, so the ledger does not know which blocks the child has inherited.
	if !announced {
		child.process.impliedFlags |= wire.FlagUnknownBlocks
	}
	return child
}
