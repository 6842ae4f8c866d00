package collector

import (
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"memtrack/internal/ledger"
	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/program"
	"memtrack/internal/platform/shm"
	"memtrack/wire"
)

// heritable are the flags that stay true of a fork.
const heritable = wire.FlagUnknownBlocks | wire.FlagUsesSlop | wire.FlagOwnMalloc | wire.FlagSanitizer |
	wire.FlagPreloadedSecond | wire.FlagPrivateAllocatorCalls

// Spawned implements [ledger.Observer].
func (im *image) Spawned(pid int) {
	if !im.namespaced && pid > 0 {
		im.collector.mu.Lock()
		defer im.collector.mu.Unlock()
		im.tree.expect(pid, im)
	}
}

// Launching implements [ledger.Observer]. A static test beside dynamic ones must not pass for checked.
func (im *image) Launching(path string) {
	c := im.collector
	if path = c.paths.of(path); !filepath.IsAbs(path) || !c.policy.OwnsModule(path) || program.IsScript(path) {
		return
	}
	if obstacle := program.Inspect(path); obstacle != "" && unix.Access(path, unix.X_OK) == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		im.tree.fail(obstacle + ", or leave it out with --skip")
	}
}

// Forking implements [ledger.Observer].
func (im *image) Forking(slot uint32) {
	if im.checkedAtFork == nil {
		im.checkedAtFork = map[uint32]bool{}
	}
	im.checkedAtFork[slot] = im.checked
}

// ForkFailed implements [ledger.Observer].
func (im *image) ForkFailed(index uint32) {
	if slot, err := im.slot.Region().Open(index); err == nil {
		slot.Close(atomic.LoadUint32(&slot.Process.State) == wire.StateUnclaimed)
	}
}

// adoptChildren starts an image for each child that has announced itself.
func (im *image) adoptChildren() {
	const slotMask, many = 1<<32 - 1, 16
	// A child that is killed before it first runs never announces itself. One found dead here has, if it ever will.
	if awaited := im.books.Forks().Awaited(); len(awaited) >= many && !im.namespaced {
		for _, pin := range awaited {
			if pin.PID != 0 && !proc.Alive(pin.PID) {
				defer im.books.Forks().Abandon(pin.Slot)
			}
		}
	}
	if atomic.LoadUint64(&im.control.NewChildren)&slotMask != 0 {
		im.adopt(uint32(atomic.AndUint64(&im.control.NewChildren, ^uint64(slotMask))))
	}
}

// closeNursery waits for the children that are on their way. Any that comes later must find the socket instead.
func (im *image) closeNursery() {
	isAlive := func(pin ledger.Fork) bool { return pin.PID == 0 || im.namespaced || proc.Alive(pin.PID) }
	for deadline := time.Now().Add(grace); !im.dismissed.Load() && time.Now().Before(deadline); {
		bell := im.bell()
		if im.adoptChildren(); !slices.ContainsFunc(im.books.Forks().Awaited(), isAlive) {
			break
		}
		shm.Wait(&im.control.Doorbell, bell, recheck)
	}
	im.adopt(uint32(atomic.SwapUint64(&im.control.NewChildren, 0)))
}

func (im *image) adopt(next uint32) {
	if next == 0 {
		return
	}
	// Whatever these children inherited was published before they announced themselves.
	im.drain()
	for next != 0 {
		slot, err := im.slot.Region().Open(next - 1)
		if err != nil {
			im.distrust(err)
			return
		}
		next = slot.Process.NextChild
		im.startChild(slot)
	}
}

func (im *image) startChild(slot *shm.Slot) {
	c, control := im.collector, &slot.Process
	child := &image{
		collector: c, slot: slot, control: control, forked: true, ofRoot: im.ofRoot, files: proc.NoFiles(), reported: make(chan struct{}),
		pid: int(control.PID), identity: &identity{startedNs: control.StartedNs, forkedFrom: im.identity},
		namespaced:     im.namespaced || atomic.LoadUint32(&control.Flags)&wire.FlagNewPIDNamespace != 0,
		inheritedFlags: im.flags() & heritable, fault: im.fault, modules: im.modules.inherit(),
	}
	if child.namespaced {
		child.pid = proc.FindByMapping(int(control.PID), slot.Region().Inode(), uint64(shm.Offset(slot.Index)))
		// Where the parent can be seen, a child that cannot has already ended or started another program.
		child.gone.Store(child.pid == 0 && im.pid != 0 && proc.CanSee(im.pid))
	}
	var pinned bool
	if child.books, pinned = im.books.Child(slot.Index, control.Cut, child); !pinned {
		child.inheritedFlags |= wire.FlagUnknownBlocks
	}
	child.checked = pinned && im.checkedAtFork[slot.Index]
	child.own.Store(im.own.Load())
	c.mu.Lock()
	defer c.mu.Unlock()
	if im.tree.closed {
		atomic.StoreUint32(&control.Dismissed, 1)
		slot.Close(false)
		return
	}
	child.ancestry = im.bequest()
	im.tree.add(child)
	go child.run()
}
