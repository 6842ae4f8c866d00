package collector

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/shm"
	"memtrack/internal/platform/unixsock"
	"memtrack/internal/tracee"
	"memtrack/wire"
)

// accept answers at once if the hello has arrived. It returns nil, or what is left to do and must hold no other client
// up: to wait for a slow hello, and to follow the program.
func (c *Collector) accept(conn *unixsock.Conn) (follow func()) {
	c.config.Tracee.Heartbeat.Beat()
	uid, pid, err := conn.Peer()
	if err != nil {
		conn.Close()
		return nil
	}
	peer := &client{conn: conn, uid: uid, pid: pid}
	if peer.readHello(time.Time{}) == nil {
		return c.answer(peer)
	}
	return func() {
		peer.timedOut = os.IsTimeout(peer.readHello(time.Now().Add(handshakeTimeout)))
		if follow := c.answer(peer); follow != nil {
			follow()
		}
	}
}

// answer deals with whatever a client has sent. Only the allowed users can fail the run with a bad hello.
func (c *Collector) answer(peer *client) (follow func()) {
	allowed := peer.uid == uint32(os.Geteuid()) || slices.Contains(c.config.AllowUIDs, peer.uid)
	switch {
	case peer.hasMagic(QueryMagic):
		go c.config.ServeQuery(peer.conn.File(), peer.uid, peer.hello.Protocol)
	case peer.hasMagic(wire.Magic) && !peer.hasSameVersion():
		if allowed {
			c.fail(fmt.Sprintf("pid %d has a libmemtrack.so of another version than the collector, so it was not checked; "+
				"install both from one build", peer.pid))
		}
		// The error is recorded first, because the program, and with it the run, may end as soon as it is refused.
		Refuse(peer.conn, wire.RefusedVersion, wire.GateUnknown)
	case peer.received < len(wire.Bytes(&peer.hello)):
		// A client that hangs up without a byte has only tested whether anybody listens.
		if allowed && (peer.received > 0 || peer.timedOut) {
			c.fail(fmt.Sprintf("pid %d connected but what it sent is not a hello, so it was not checked; "+
				"only libmemtrack.so may use the collector's socket", peer.pid))
		}
		peer.conn.Close()
	default:
		return c.admit(peer, allowed)
	}
	return nil
}

// admit gives a program its shared memory. The program is added to its tree before it gets the welcome, so that the run
// cannot end without it.
func (c *Collector) admit(peer *client, allowed bool) (follow func()) {
	var slot *shm.Slot
	heartbeat, err := c.config.Tracee.Heartbeat.Segment(peer.hello.Segments != 0)
	if err == nil {
		slot, err = shm.NewRegion(peer.hello.Segments != 0, peer.uid)
	}
	if err == nil && proc.IsShortOfDescriptors(slot.Region().Descriptor, 0) {
		err = errors.New("spare descriptors for it")
	}
	admitted, refusal := c.enroll(peer, allowed, slot, err)
	if refusal != wire.Accepted {
		if slot != nil {
			slot.Close(false)
		}
		Refuse(peer.conn, refusal, c.gateFor(peer))
		return nil
	}
	c.config.Tracee.Accesses.Attach(peer.pid)
	c.config.Tracee.Admit(admitted.tracee.ID)
	region, welcome := slot.Region(), c.welcomeFor(peer)
	welcome.Slots = uint32(region.Slots)
	welcome.RegionSegment, welcome.HeartbeatSegment = int32(region.ID), int32(heartbeat.ID)
	if admitted.tracee.ID.Root && admitted.tree.holdsRoot {
		welcome.MustWait = 1
	}
	c.prepareLaunches(peer.pid, welcome, &slot.Process)
	hasRoom := !proc.IsShortOfDescriptors(region.Descriptor, tracee.LeisureDescriptors)
	if hasRoom && peer.pid == int(peer.hello.PID) && c.listener == nil {
		admitted.tracee.AllowLeisure()
	}
	descriptors := slices.DeleteFunc([]int{region.Descriptor, heartbeat.Descriptor}, func(fd int) bool { return fd < 0 })
	// If this fails, what the program sends next tells whether it gave up or was killed.
	_ = peer.conn.Send(wire.Bytes(welcome), descriptors...)
	return func() { finishHandshake(peer, admitted, slot) }
}

// enroll adds a program to its tree, or returns why it is refused. memoryErr says why there is no slot for it.
func (c *Collector) enroll(peer *client, allowed bool, slot *shm.Slot, memoryErr error) (m member, refusal uint32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	m.tree, refusal = c.treeFor(peer, allowed)
	if refusal != wire.Accepted {
		return m, refusal
	}
	if memoryErr != nil {
		m.tree.errors.Add(fmt.Sprintf("pid %d was not checked: cannot %v; raise the collector's limits", peer.pid, memoryErr))
		return m, wire.RefusedResources
	}
	m.tracee = tracee.New(&c.config.Tracee, peer.pid, slot)
	m.tree.add(m.tracee)
	m.tree.launches.noteHello(peer.pid, int(peer.hello.PID))
	return m, wire.Accepted
}

// treeFor returns the tree that a client belongs to, or why it is refused. The caller holds mu.
func (c *Collector) treeFor(peer *client, allowed bool) (*Tree, uint32) {
	claimed := peer.hasClaim(c.token)
	switch {
	case peer.hello.Route == wire.RouteRun && !claimed:
		return nil, wire.RefusedEnded
	case c.listener != nil:
		return c.listener.treeFor(peer, allowed || claimed)
	case !claimed && (!allowed || peer.pid != c.single.rootPID):
		return nil, wire.RefusedUser
	case c.single.closed:
		return nil, wire.RefusedEnded
	}
	return c.single, wire.Accepted
}

// welcomeFor returns a welcome with the run's settings.
func (c *Collector) welcomeFor(peer *client) *wire.Welcome {
	const seedStep = 0x9e3779b97f4a7c15
	config, welcome := &c.config, newWelcome(wire.Accepted, c.gateFor(peer))
	welcome.SampleInterval = config.Tracee.SampleInterval
	welcome.Seed = config.Seed + (c.welcomed.Add(1)-1)*seedStep
	welcome.ExitTimeoutMs = uint32(min(config.ExitTimeout.Milliseconds(), 1<<31))
	if config.Tracee.Accesses != nil {
		welcome.TimedSequence = 1
	}
	if config.Tracee.Request.Inventory {
		welcome.TakesInventory = 1
	}
	if config.Tracee.Request.Handles {
		welcome.Checks |= wire.CheckHandles
	}
	// A rerun moves the blocks that it follows, which only libc's own allocator lets it do.
	if config.Tracee.Guards && config.Tracee.Search == nil {
		welcome.Checks |= wire.CheckGuards
	}
	if config.Tracee.ClientRequests {
		welcome.Checks |= wire.CheckRequests
	}
	// A debugger, or a shell that starts the program, must not get the signal.
	if config.BreakOrdinal != 0 && config.Tracee.Policy.OwnsModule(proc.Executable(peer.pid)) {
		welcome.BreakThread, welcome.BreakOrdinal = config.BreakThread, config.BreakOrdinal
		welcome.CountsAllocations = 1
	}
	welcome.Injection = config.Tracee.Injection.Offers()
	if search := config.Tracee.Search; search != nil && search.Concerns(peer.pid) {
		welcome.CountsAllocations, welcome.IsRerun = 1, 1
	}
	switch peer.hello.Route {
	case wire.RouteRun:
		welcome.Proof = [2]uint64(c.token[2:])
	case wire.RouteDefault, wire.RouteSpawned:
		copy(welcome.RunValue[:], c.runValueFor(peer))
	}
	return welcome
}

// finishHandshake waits for the program's last message, and then becomes the tracee's goroutine.
func finishHandshake(peer *client, m member, slot *shm.Slot) {
	m.tracee.AwaitWork()
	files, gaveUp, err := peer.readFiles()
	gaveUp = gaveUp || err == nil && atomic.LoadUint32(&slot.Process.State) == wire.StateUnclaimed
	if gaveUp {
		m.tree.fail(fmt.Sprintf("pid %d ran without being checked, because it and the collector could not finish their "+
			"handshake; see its own message, and run it again", peer.pid))
	}
	peer.conn.Close()
	if gaveUp || err != nil {
		m.tracee.Abandon(files)
	} else {
		m.tracee.Run(files)
	}
}
