package shm

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/exhaustion"
	"memtrack/wire"
)

const beatInterval = 250 * time.Millisecond

// A Heartbeat is a shared page from which programs learn whether the collector is alive and making progress. It lasts
// as long as this process.
type Heartbeat struct {
	name string

	mu sync.Mutex // Guards segments and onPage.
	// onPage is nil unless this process tells programs when it is suspended.
	onPage func(suspended *uint32)
	// segments holds the memfd and the System V form, each made when a program first needs it.
	segments [2]*Segment
	pages    [2]atomic.Pointer[wire.Heartbeat]
}

// NewHeartbeat returns a heartbeat whose memory has the given name in a program's maps.
func NewHeartbeat(name string) *Heartbeat { return &Heartbeat{name: name} }

// OnPage has note called for each page that is made from now on, at most twice. It gets the word that is to be 1 while
// job control has stopped this process.
func (h *Heartbeat) OnPage(note func(suspended *uint32)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.onPage = note
}

// Segment returns the page to give to a program.
func (h *Heartbeat) Segment(systemV bool) (*Segment, error) {
	form := 0
	if systemV {
		form = 1
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.segments[form] != nil {
		return h.segments[form], nil
	}
	segment, err := newSegment(h.name, wire.Page, systemV)
	if errors.Is(err, errNeedsSystemV) {
		segment, err = newSystemV(wire.Page, 0o644, uint32(unix.Geteuid()))
	}
	if err != nil {
		return nil, err
	}
	memory, err := segment.mapPart(0, wire.Page)
	if err != nil {
		segment.close()
		return nil, err
	}
	// Kernels before 5.1 lack this seal, and there a program could forge the page for the others.
	_, _ = unix.FcntlInt(uintptr(segment.Descriptor), unix.F_ADD_SEALS, unix.F_SEAL_FUTURE_WRITE)
	page := (*wire.Heartbeat)(unsafe.Pointer(&memory[0]))
	go hold(page)
	exhaustion.NoteHeartbeat(form, &page.Closed)
	if h.onPage != nil {
		h.onPage(&page.Suspended)
	}
	h.segments[form] = segment
	h.pages[form].Store(page)
	return segment, nil
}

// hold locks the page's robust futex on a thread that never ends, so the kernel marks the futex when this process dies.
func hold(page *wire.Heartbeat) {
	type robustList struct {
		next    uint64
		offset  int64
		pending uint64
	}
	runtime.LockOSThread()
	list := (*robustList)(unsafe.Add(unsafe.Pointer(page), unsafe.Sizeof(*page)))
	page.Link = uint64(uintptr(unsafe.Pointer(list)))
	*list = robustList{next: uint64(uintptr(unsafe.Pointer(&page.Link))), offset: -int64(unsafe.Offsetof(page.Link))}
	atomic.StoreUint32(&page.Owner, uint32(unix.Gettid()))
	_, _, _ = unix.RawSyscall(unix.SYS_SET_ROBUST_LIST, uintptr(unsafe.Pointer(list)), unsafe.Sizeof(*list), 0)
	select {}
}

func (h *Heartbeat) each(change func(*wire.Heartbeat)) {
	for i := range h.pages {
		if page := h.pages[i].Load(); page != nil {
			change(page)
		}
	}
}

// Beat shows that the collector is at work.
func (h *Heartbeat) Beat() { h.each(func(page *wire.Heartbeat) { atomic.AddUint32(&page.Beats, 1) }) }

// KeepBeating beats in the background until stop is called. It is for long work that cannot call Beat itself.
func (h *Heartbeat) KeepBeating() (stop func()) {
	var stopped atomic.Bool
	var beat func()
	beat = func() {
		if !stopped.Load() {
			h.Beat()
			time.AfterFunc(beatInterval, beat)
		}
	}
	first := time.AfterFunc(beatInterval, beat)
	return func() {
		stopped.Store(true)
		first.Stop()
	}
}

// Close tells programs that the run is over, so that they continue without a warning. The reason is one of
// wire's Closed constants.
func (h *Heartbeat) Close(reason uint32) {
	h.each(func(page *wire.Heartbeat) { atomic.StoreUint32(&page.Closed, reason) })
}
