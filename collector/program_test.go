package collector_test

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"memtrack/collector"
	"memtrack/internal/analysis"
	"memtrack/internal/platform/shm"
	"memtrack/internal/platform/unixsock"
	"memtrack/internal/policy"
	"memtrack/internal/symbol"
	"memtrack/internal/testenv/wiretest"
	"memtrack/internal/tracee"
	"memtrack/wire"
)

func newCollector(t *testing.T) *collector.Collector {
	rules, err := policy.New(policy.Config{})
	require.NoError(t, err)
	c, err := collector.New(collector.Config{Seed: 7, ExitTimeout: 3 * time.Second, Tracee: tracee.Config{
		SampleInterval: 1, Request: analysis.Request{Scan: true}, Policy: rules,
		Files: &analysis.Files{Resolver: symbol.NewResolver(symbol.Config{})},
	}})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

// startTree serves a tree whose root never connects, so that the test's own connections are its descendants.
func startTree(t *testing.T) (*collector.Collector, *collector.Tree) {
	c := newCollector(t)
	tree, err := c.Start(func() (int, error) { return os.Getppid(), nil })
	require.NoError(t, err)
	return c, tree
}

// A program plays the library's part, over a real socket and in real shared memory.
type program struct {
	conn  *unixsock.Conn
	token [4]uint64
	hello wire.Hello

	welcome  wire.Welcome
	slot     *wire.Slot
	words    *[wire.RingWords]uint64
	ring     wiretest.Ring
	sequence uint64
}

// dial connects as a program that has the collector's MEMTRACK_RUN does.
func dial(t *testing.T, c *collector.Collector) *program {
	p := new(program)
	token, path, _ := strings.Cut(c.RunValue(), ":")
	_, err := fmt.Sscanf(token, "%16x%16x%16x%16x", &p.token[0], &p.token[1], &p.token[2], &p.token[3])
	require.NoError(t, err)
	p.conn, err = unixsock.Dial(path)
	require.NoError(t, err)
	t.Cleanup(p.conn.Close)
	p.hello = wire.Hello{
		Magic: wire.Magic, Protocol: wire.Protocol, Layout: wire.LayoutHash,
		Route: wire.RouteRun, Claim: [2]uint64(p.token[:]),
	}
	return p
}

// greet sends the hello, maps the first slot if the program is accepted, and returns the refusal.
func (p *program) greet(t *testing.T) uint32 {
	require.NoError(t, p.conn.Send(wire.Bytes(&p.hello)))
	_, descriptors, err := p.conn.Receive(wire.Bytes(&p.welcome), 2, time.Now().Add(time.Minute))
	require.NoError(t, err)
	if p.welcome.Refusal != wire.Accepted {
		require.Empty(t, descriptors)
		return p.welcome.Refusal
	}
	require.Len(t, descriptors, 2)
	region, err := unix.Mmap(descriptors[0], 0, shm.Offset(1), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, unix.Munmap(region)) })
	for _, fd := range descriptors {
		require.NoError(t, unix.Close(fd))
	}
	p.slot = (*wire.Slot)(unsafe.Pointer(&region[shm.Offset(0)]))
	p.words = (*[wire.RingWords]uint64)(unsafe.Pointer(&region[shm.Offset(0)+wire.Page]))
	return wire.Accepted
}

var started atomic.Uint64

// run finishes the handshake as the given executable.
func (p *program) run(t *testing.T, executable string) *program {
	require.EqualValues(t, wire.Accepted, p.greet(t))
	p.slot.Process.PID, p.slot.Process.StartedNs = int32(os.Getpid()), started.Add(1)
	atomic.StoreUint32(&p.slot.Process.State, wire.StateRunning)
	p.write(wire.RecordExecutable, 0, wiretest.Text(executable)...)
	require.NoError(t, p.conn.Send([]byte{0}))
	return p
}

func (p *program) write(kind uint32, value uint64, body ...uint64) {
	from := p.ring.Control.Head
	p.sequence++
	p.ring.Write(kind, p.sequence, value, body...)
	copy(p.words[from:], p.ring.Words[from:p.ring.Control.Head])
	atomic.StoreUint64(&p.slot.Ring.Head, p.ring.Control.Head)
}

func (p *program) malloc(address, size, caller uint64) {
	p.write(wire.RecordStack, 0, caller)
	p.write(wire.RecordAlloc, address, size<<wire.SizeShift)
}

// awaitHangUp returns once the collector has dealt with all that the program has sent.
func (p *program) awaitHangUp(t *testing.T) {
	_, _, err := p.conn.Receive(make([]byte, 1), 0, time.Now().Add(time.Minute))
	require.Error(t, err)
	require.False(t, os.IsTimeout(err))
}
