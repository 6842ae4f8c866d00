package collector

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"memtrack/internal/analysis/roots"
	"memtrack/internal/app/live"
	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/shm"
	"memtrack/internal/platform/unixsock"
	"memtrack/wire"
)

const handshakePatience = 10 * time.Second

// A caller is a connection whose hello may still be on its way.
type caller struct {
	*unixsock.Conn
	uid      uint32
	pid      int
	hello    wire.Hello
	received int
	// silent is set if the caller stayed connected until the collector stopped waiting.
	silent bool
}

// greet answers at once if the hello is there, and otherwise leaves the caller to a goroutine, so that a silent one
// holds nobody up.
func (c *Collector) greet(conn *unixsock.Conn) {
	c.life.Beat()
	who := &caller{Conn: conn}
	var err error
	if who.uid, who.pid, err = conn.Peer(); err != nil {
		conn.Close()
		return
	}
	if who.hear(time.Time{}) == nil {
		c.answer(who)
		return
	}
	go func() {
		who.silent = os.IsTimeout(who.hear(time.Now().Add(handshakePatience)))
		c.answer(who)
	}()
}

// hear reads more of the hello. A version that differs may have a shorter one, so its start is read by itself.
func (who *caller) hear(deadline time.Time) error {
	hello := wire.Bytes(&who.hello)
	for _, end := range []int{wire.HelloPrefix, len(hello)} {
		if who.received < end && (end == wire.HelloPrefix || who.sameVersion()) {
			n, _, err := who.Receive(hello[who.received:end], 0, deadline)
			if who.received += n; err != nil {
				return err
			}
		}
	}
	return nil
}

func (who *caller) sameVersion() bool {
	return who.hello.Magic == wire.Magic && who.hello.Protocol == wire.Protocol && who.hello.Layout == wire.LayoutHash
}

func (who *caller) refuse(reason uint32) {
	_ = who.Send(wire.Bytes(&wire.Welcome{Magic: wire.Magic, Protocol: wire.Protocol, Layout: wire.LayoutHash, Refusal: reason}))
	who.Close()
}

func (c *Collector) answer(who *caller) {
	isUser := who.uid == uint32(os.Geteuid()) || slices.Contains(c.Options.AllowUIDs, who.uid)
	switch whole := who.received == len(wire.Bytes(&who.hello)); {
	case who.received >= wire.HelloPrefix && who.hello.Magic == live.Magic:
		go c.serveQuery(who)
	case who.received >= wire.HelloPrefix && who.hello.Magic == wire.Magic && !who.sameVersion():
		if isUser {
			c.note(func(t *Tree) {
				t.fail(fmt.Sprintf("pid %d has a libmemtrack.so of another version than the collector, so it was not checked; "+
					"install both from one build", who.pid))
			})
		}
		// Only now: the program may end as soon as it hears, and the run with it.
		who.refuse(wire.RefusedVersion)
	case !whole:
		// A caller that hangs up without a word has only asked whether anybody listens.
		if isUser && (who.received > 0 || who.silent) {
			c.note(func(t *Tree) {
				t.fail(fmt.Sprintf("pid %d connected but what it sent is not a hello, so it was not checked; "+
					"only libmemtrack.so may use the collector's socket", who.pid))
			})
		}
		who.Close()
	default:
		c.admit(who, isUser)
	}
}

// hasClaim takes the same time wherever a claim is wrong.
func (c *Collector) hasClaim(who *caller) bool {
	return (who.hello.Claim[0]^c.token[0])|(who.hello.Claim[1]^c.token[1]) == 0
}

// admit enters the image in its tree before the program hears back, so that the run cannot end without it.
func (c *Collector) admit(who *caller, isUser bool) {
	im := &image{collector: c, pid: who.pid, files: proc.NoFiles(), reported: make(chan struct{})}
	welcome := wire.Welcome{Magic: wire.Magic, Protocol: wire.Protocol, Layout: wire.LayoutHash}
	life, err := c.life.Segment(who.hello.Segments != 0)
	if err == nil && proc.IsShortOfDescriptors() {
		err = errors.New("spare descriptors for it")
	}
	if err == nil {
		im.slot, err = shm.NewRegion(roots.SharedMemoryName, who.hello.Segments != 0, who.uid)
	}
	c.mu.Lock()
	tree, refusal := c.treeFor(who, isUser)
	if tree != nil && err != nil {
		tree.fail(fmt.Sprintf("pid %d was not checked: cannot %v; raise the collector's limits", who.pid, err))
		refusal = wire.RefusedResources
	}
	if refusal == wire.Accepted {
		tree.add(im)
		if im.root && tree.holdsRoot {
			welcome.MustWait = 1
		}
	}
	c.mu.Unlock()
	if refusal != wire.Accepted {
		if im.slot != nil {
			im.slot.Close(false)
		}
		who.refuse(refusal)
		return
	}
	c.accessLog.attach(who.pid)
	c.fillWelcome(&welcome, who, im.slot.Region(), life)
	descriptors := slices.DeleteFunc([]int{im.slot.Region().Descriptor, life.Descriptor}, func(fd int) bool { return fd < 0 })
	// If this fails, what the program sends next tells whether it gave up or was killed.
	_ = who.Send(wire.Bytes(&welcome), descriptors...)
	go im.runConnected(who)
}

// treeFor returns the tree that a caller belongs to, or why it is refused. The caller holds mu.
func (c *Collector) treeFor(who *caller, isUser bool) (*Tree, uint32) {
	claimed := c.hasClaim(who)
	switch {
	case who.hello.Route == wire.RouteRun && !claimed:
		return nil, wire.RefusedEnded
	case c.listener != nil:
		return c.listener.treeFor(who, isUser || claimed)
	case !claimed && (!isUser || who.pid != c.only.rootPID):
		return nil, wire.RefusedUser
	case c.only.closed:
		return nil, wire.RefusedEnded
	}
	return c.only, wire.Accepted
}

func (c *Collector) fillWelcome(welcome *wire.Welcome, who *caller, family *shm.Region, life *shm.Segment) {
	const seedStep = 0x9e3779b97f4a7c15
	welcome.Slots, welcome.RegionSegment, welcome.HeartbeatSegment = uint32(family.Slots), int32(family.ID), int32(life.ID)
	welcome.SampleInterval, welcome.Seed = c.Options.Sample, c.seed+(c.seeded.Add(1)-1)*seedStep
	welcome.ExitTimeoutMs = uint32(min(c.Options.ExitTimeout.Milliseconds(), 1<<31))
	if c.Options.Accesses || c.Options.AccessLog != "" {
		welcome.TimedSequence = 1
	}
	if c.Options.Inventory {
		welcome.TakesInventory = 1
	}
	// A debugger, or a shell that starts the program, must not get the signal.
	if at := c.Options.BreakAt; at.Ordinal != 0 && c.policy.OwnsModule(proc.Executable(who.pid)) {
		welcome.BreakThread, welcome.BreakOrdinal = at.Thread, at.Ordinal
	}
	switch who.hello.Route {
	case wire.RouteRun:
		welcome.Proof = [2]uint64(c.token[2:])
	case wire.RouteDefault, wire.RouteSpawned:
		copy(welcome.RunValue[:], c.RunValue())
	}
}

// finishHandshake takes the program's /proc files. It reports whether the program is tracked.
func (im *image) finishHandshake(who *caller) bool {
	defer who.Close()
	var sent [1]byte
	_, descriptors, err := who.Receive(sent[:], 3, time.Now().Add(handshakePatience))
	for bit, file := range []*int{&im.files.Mem, &im.files.Maps, &im.files.Pagemap} {
		if sent[0]>>bit&1 != 0 && len(descriptors) > 0 {
			// Anything else, such as a pipe, could block a read for ever.
			var system unix.Statfs_t
			if unix.Fstatfs(descriptors[0], &system) != nil || system.Type != unix.PROC_SUPER_MAGIC {
				break
			}
			*file, descriptors = descriptors[0], descriptors[1:]
		}
	}
	for _, fd := range descriptors {
		_ = unix.Close(fd)
	}
	// A program that is killed while it starts has lost its memory by the time that its socket closes.
	hungUp := err != nil && (os.IsTimeout(err) || im.pid != 0 && proc.HasMemory(im.pid))
	if hungUp || err == nil && (sent[0] == wire.SendsNothingMore || atomic.LoadUint32(&im.control.State) == wire.StateUnclaimed) {
		im.collector.mu.Lock()
		defer im.collector.mu.Unlock()
		im.tree.fail(fmt.Sprintf("pid %d ran without being checked, because it and the collector could not finish their handshake; "+
			"see its own message, and run it again", im.pid))
		return false
	}
	return err == nil
}
