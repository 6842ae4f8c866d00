package perf

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
)

const (
	// A user may lock 516 KiB a CPU by default, which the rings of a session without whole stacks stay within.
	sampleRingBytes = 256 << 10
	stackRingBytes  = 2 << 20
	faultRingBytes  = 128 << 10
	minRingBytes    = 32 << 10

	// A sample copies topOfStack bytes of the stack, enough for the variables of a small frame. For unwinding it copies
	// wholeStack bytes, and samples are then wholeStackCost times rarer.
	topOfStack     = 256
	wholeStack     = 16 << 10
	wholeStackCost = 2
)

// A Session samples process trees. It is safe for concurrent use.
type Session struct {
	source      source
	wholeStacks bool
	cpus        []cpuRings
	stop        int // An eventfd that ends pump.
	pumping     sync.WaitGroup

	mu          sync.Mutex // Guards the fields below, the reading of the rings, and every Feed.
	closed      bool
	descriptors []int
	attachments int
	sorter
}

// Page faults come in bursts, so they have a ring of their own, where they cannot crowd out the samples.
type cpuRings struct {
	number          int
	samples, faults *ring
}

// Open chooses the best source that the kernel allows. Its error names the setting to change.
func Open(wholeStacks bool) (*Session, error) {
	restricted := currentRestrictions()
	if restricted.filtered && isFatal() {
		return nil, errSeccomp
	}
	s := &Session{wholeStacks: wholeStacks, sorter: newSorter()}
	var err error
	for _, s.source = range sources(os.DirFS("/sys/bus/event_source/devices")) {
		err = s.try()
		if err == nil {
			break
		}
	}
	if err == nil {
		s.stop, err = unix.Eventfd(0, unix.EFD_CLOEXEC)
	}
	if err != nil {
		s.closeRings()
		return nil, restricted.explain(err)
	}
	s.pumping.Go(s.pump)
	return s, nil
}

// try makes the rings, and sees whether the source's events can be opened at all.
func (s *Session) try() (err error) {
	bytes := sampleRingBytes
	if s.wholeStacks {
		bytes = stackRingBytes
	}
	for err = errLockedMemory; errors.Is(err, errLockedMemory) && bytes >= minRingBytes; bytes /= 2 {
		s.closeRings()
		err = s.openRings(bytes)
	}
	if err == nil {
		err = s.openEvents(os.Getpid(), unix.PerfBitDisabled)
		s.closeEvents(0)
	}
	return err
}

func (s *Session) openRings(bytes int) error {
	for _, number := range onlineCPUs() {
		samples, err := openRing(number, bytes, s.source.fields)
		if err != nil {
			return err
		}
		faults, err := openRing(number, min(bytes/2, faultRingBytes), faultFields)
		if err != nil {
			samples.close()
			return err
		}
		s.cpus = append(s.cpus, cpuRings{number, samples, faults})
	}
	return nil
}

func onlineCPUs() []int {
	text, _ := os.ReadFile("/sys/devices/system/cpu/online")
	if cpus := parseList(string(text)); cpus != nil {
		return cpus
	}
	return parseList(fmt.Sprintf("0-%d", runtime.NumCPU()-1))
}

// SourceName says how the session samples, in the report's words: "pebs", "ibs" or "timer".
func (s *Session) SourceName() string { return s.source.name }

// Attach starts to sample a process and its future threads and children, unless it has already inherited the events.
func (s *Session) Attach(pid int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pull()
	if s.closed || s.feeds[int32(pid)] != nil {
		return nil
	}
	return s.attach(pid)
}

// attach opens events on each thread of a process. It lists the threads again to catch those that started meanwhile.
// Such a thread may also have inherited the events, in which case the sorter drops one of its two sets.
func (s *Session) attach(pid int) error {
	const looks = 3
	attached := map[int]bool{}
	tids := []int{pid}
	for range looks {
		for _, tid := range tids {
			if attached[tid] {
				continue
			}
			attached[tid] = true
			before := len(s.descriptors)
			if err := s.openEvents(tid, 0); err != nil {
				s.closeEvents(before)
				if !errors.Is(err, unix.ESRCH) && proc.HasMemory(tid) {
					return refusedProcess(err)
				}
			}
		}
		tids = proc.Threads(pid)
	}
	s.begin(int32(pid), 0)
	return nil
}

func refusedProcess(err error) error {
	if errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM) {
		return errors.New("it is another user's or not dumpable; give the collector CAP_PERFMON")
	}
	return currentRestrictions().explain(err)
}

// openEvents opens a thread's events for each CPU, since the kernel maps no ring that several CPUs could write.
func (s *Session) openEvents(tid int, bits uint64) error {
	s.attachments++
	bits |= unix.PerfBitInherit
	for _, cpu := range s.cpus {
		// The first event of each CPU also reports forks, exits, execs and new mappings of code.
		news := uint64(unix.PerfBitTask | unix.PerfBitComm | unix.PerfBitCommExec | unix.PerfBitMmap)
		for _, g := range s.source.groups {
			if !g.runsOn(cpu.number) {
				continue
			}
			leader := -1
			for _, event := range g.events {
				event.Bits |= bits | news
				news = 0
				event.Sample_regs_user, event.Sample_stack_user = arch.PerfRegisterMask, topOfStack
				if s.wholeStacks {
					event.Sample, event.Sample_stack_user = event.Sample*wholeStackCost, wholeStack
				}
				if err := s.openEvent(event, tid, cpu.number, leader, cpu.samples); err != nil {
					return err
				}
				if leader < 0 {
					leader = s.descriptors[len(s.descriptors)-1]
				}
			}
		}
		faults := software(unix.PERF_COUNT_SW_PAGE_FAULTS, 1)
		faults.Bits |= bits
		if err := s.openEvent(faults, tid, cpu.number, -1, cpu.faults); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) openEvent(event unix.PerfEventAttr, tid, cpu, leader int, output *ring) error {
	event.Sample_type = output.fields
	descriptor, err := open(event, tid, cpu, leader)
	if err != nil {
		return err
	}
	s.descriptors = append(s.descriptors, descriptor)
	var id uint64
	_, _, failure := unix.Syscall(unix.SYS_IOCTL, uintptr(descriptor), unix.PERF_EVENT_IOC_ID,
		uintptr(unsafe.Pointer(&id)))
	if failure != 0 {
		return failure
	}
	s.attachmentOf[id] = s.attachments
	return unix.IoctlSetInt(descriptor, unix.PERF_EVENT_IOC_SET_OUTPUT, output.descriptor)
}

// pump empties the rings whenever one is a quarter full, so that none overflows while no feed is being read.
func (s *Session) pump() {
	watched := []unix.PollFd{{Fd: int32(s.stop), Events: unix.POLLIN}}
	for _, cpu := range s.cpus {
		for _, r := range []*ring{cpu.samples, cpu.faults} {
			watched = append(watched, unix.PollFd{Fd: int32(r.descriptor), Events: unix.POLLIN})
		}
	}
	for watched[0].Revents == 0 {
		if _, err := unix.Poll(watched, -1); err != nil && !errors.Is(err, unix.EINTR) {
			return
		}
		s.mu.Lock()
		s.pull()
		s.mu.Unlock()
	}
}

// pull moves the events from the rings to the feeds. The caller holds mu.
func (s *Session) pull() {
	for i, cpu := range s.cpus {
		cpu.samples.read(func(e Event) { s.add(e, 2*i) })
		cpu.faults.read(func(e Event) {
			if e.Kind == Fault {
				s.add(e, 2*i+1)
			}
		})
	}
	s.deliver()
}

// Close ends the sampling, even of processes that still run. It returns how many samples were lost for lack of room.
func (s *Session) Close() (lost uint64) {
	_, _ = unix.Write(s.stop, []byte{1, 0, 0, 0, 0, 0, 0, 0})
	s.pumping.Wait()
	_ = unix.Close(s.stop)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.closeEvents(0)
	s.closeRings()
	return s.lost
}

func (s *Session) closeEvents(from int) {
	for _, descriptor := range s.descriptors[from:] {
		_ = unix.Close(descriptor)
	}
	s.descriptors = s.descriptors[:from]
}

func (s *Session) closeRings() {
	for _, cpu := range s.cpus {
		cpu.samples.close()
		cpu.faults.close()
	}
	s.cpus = nil
}
