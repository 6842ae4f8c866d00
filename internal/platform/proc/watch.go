package proc

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/sleep"
)

// pollInterval is how often a process is checked if no pidfd can signal its end.
const pollInterval = 100 * time.Millisecond

// A Watcher reports the ends of processes. It sleeps on their pidfds.
type Watcher struct {
	epoll int

	mu      sync.Mutex // Guards the fields below, and those of every Watch.
	watches map[int32]*Watch
	lastKey int32
}

// A Watch follows one process.
type Watch struct {
	watcher *Watcher
	key     int32
	pid     int
	pidfd   int
	ended   func()
}

// NewWatcher starts a watcher, which lasts as long as this process.
func NewWatcher() (*Watcher, error) {
	depth() // Read this now, before descriptors can run out.
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("watch processes: %w", err)
	}
	w := &Watcher{epoll: epoll, watches: map[int32]*Watch{}}
	go w.dispatch()
	return w, nil
}

func (w *Watcher) dispatch() {
	events := make([]unix.EpollEvent, 16)
	for {
		const noTimeout = math.MaxUint32
		n, errno := sleep.Syscall(unix.SYS_EPOLL_PWAIT, uintptr(w.epoll), uintptr(unsafe.Pointer(&events[0])),
			uintptr(len(events)), noTimeout, 0)
		for i := 0; errno == 0 && i < int(n); i++ {
			w.fire(events[i].Fd)
		}
	}
}

// fire calls ended with the lock held, so that it is never called after Close.
func (w *Watcher) fire(key int32) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if watch := w.watches[key]; watch != nil {
		delete(w.watches, key)
		watch.ended()
	}
}

// Watch calls ended, which must be quick, once the process has ended. If the pid is unknown (0) or the kernel has no
// pidfd for it, alive is polled instead.
func (w *Watcher) Watch(pid int, alive func() bool, ended func()) *Watch {
	pidfd, err := unix.PidfdOpen(pid, 0)
	if err == nil && IsShortOfDescriptors(pidfd, 1) {
		_ = unix.Close(pidfd)
		err = unix.EMFILE
	}
	w.mu.Lock()
	w.lastKey++
	watch := &Watch{watcher: w, key: w.lastKey, pid: pid, pidfd: None, ended: ended}
	w.watches[watch.key] = watch
	w.mu.Unlock()
	if err == nil {
		watch.pidfd = pidfd
		event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLONESHOT, Fd: watch.key}
		err = unix.EpollCtl(w.epoll, unix.EPOLL_CTL_ADD, pidfd, &event)
	}
	switch {
	case errors.Is(err, unix.ESRCH):
		w.fire(watch.key)
	case err != nil:
		go watch.poll(alive)
	}
	return watch
}

func (w *Watch) poll(alive func() bool) {
	for {
		w.watcher.mu.Lock()
		waiting := w.watcher.watches[w.key] != nil && alive()
		w.watcher.mu.Unlock()
		if !waiting {
			w.watcher.fire(w.key)
			return
		}
		time.Sleep(pollInterval)
	}
}

// Alive reports whether a process exists and has a thread that has not ended.
func Alive(pid int) bool { return !ReadStat(pid).Ended() || ThreadCount(pid) > 1 }

// Status returns how an ended process ended, if the kernel still knows.
func (w *Watch) Status() (status unix.WaitStatus, known bool) {
	// A zombie's status reads as 0 to a user who may not trace it, so only root can believe a 0.
	if stat := ReadStat(w.pid); stat.State == 'Z' && (stat.ExitStatus != 0 || unix.Geteuid() == 0) {
		return stat.ExitStatus, true
	}
	// PIDFD_GET_INFO, from Linux 6.15, answers once the parent has waited.
	const getInfo, exitInfo = 0xc040ff0b, 1 << 3
	info := struct {
		mask, _  uint64
		_        [11]uint32
		exitCode uint32
	}{mask: exitInfo}
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(w.pidfd), getInfo, uintptr(unsafe.Pointer(&info)))
	return unix.WaitStatus(info.exitCode), errno == 0 && info.mask&exitInfo != 0
}

// Close ends the watch.
func (w *Watch) Close() {
	w.watcher.mu.Lock()
	delete(w.watcher.watches, w.key)
	w.watcher.mu.Unlock()
	if w.pidfd != None {
		_ = unix.Close(w.pidfd)
	}
}
