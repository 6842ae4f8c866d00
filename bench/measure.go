package main

import (
	"fmt"
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// A cost is all NaN for a run that failed, and so is whatever is computed from it.
type cost struct {
	// wall and cpu are in seconds. cpu is that of all processes, and firstCPU that of the first alone, which for memtrack
	// is the collector.
	wall, cpu, firstCPU float64
	// memory is the peak bytes of all processes together. Only watchMemory sets it.
	memory float64
}

func failed(t tool, w workload, err error) cost {
	note("%s fails on %s: %v", t.name, w.name, err)
	return cost{math.NaN(), math.NaN(), math.NaN(), math.NaN()}
}

// hooks look at a job while it runs, and at its files afterwards. Either may be nil.
type hooks struct {
	// during returns soon after ended is set.
	during func(j *job, ended *atomic.Bool)
	after  func(j *job) error
}

func (b *bench) measureWith(t tool, w workload, h hooks) cost {
	j, err := b.newJob(t, w)
	defer j.remove()
	if err == nil {
		err = j.start()
	}
	if err != nil {
		return failed(t, w, err)
	}
	var c cost
	var ended atomic.Bool
	result := make(chan error)
	go func() {
		var err error
		c, err = j.wait()
		ended.Store(true)
		result <- err
	}()
	if h.during != nil {
		h.during(j, &ended)
	}
	err = <-result
	if err == nil {
		err = j.checkReport()
	}
	if err == nil && h.after != nil {
		err = h.after(j)
	}
	if err != nil {
		return failed(t, w, err)
	}
	return c
}

func (b *bench) measure(t tool, w workload) cost { return b.measureWith(t, w, hooks{}) }

// typical returns the median times of some runs.
func (b *bench) typical(t tool, w workload, runs int) cost {
	var wall, cpu, firstCPU []float64
	for range runs {
		c := b.measure(t, w)
		wall, cpu, firstCPU = append(wall, c.wall), append(cpu, c.cpu), append(firstCPU, c.firstCPU)
	}
	return cost{wall: median(wall), cpu: median(cpu), firstCPU: median(firstCPU)}
}

// watchMemory slows a run, so do not use its times.
func (b *bench) watchMemory(t tool, w workload) cost {
	var peak float64
	c := b.measureWith(t, w, hooks{during: func(j *job, ended *atomic.Bool) {
		for !ended.Load() {
			peak = max(peak, memoryOfTree(j.pid()))
			time.Sleep(2 * time.Millisecond)
		}
	}})
	c.memory += peak
	return c
}

// cpuRatio returns the CPU time of a tool's run over that of the native runs that share its core meanwhile. Whatever
// slows that core, such as another guest of the same host, slows both alike.
func (b *bench) cpuRatio(t tool, w workload) float64 {
	var sum, count float64
	c := b.measureWith(t, w, hooks{during: func(_ *job, ended *atomic.Bool) {
		for count == 0 || !ended.Load() {
			sum, count = sum+b.measure(native, w).cpu, count+1
		}
	}})
	return c.cpu / (sum / count)
}

// onCores shares out some tasks among that many cores. The programs that a task starts stay on its core.
func onCores(count int, tasks []func()) error {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return err
	}
	if count > allowed.Count() {
		return fmt.Errorf("-cores is %d, but only %d can be used", count, allowed.Count())
	}
	var next atomic.Int64
	results := make(chan error, count)
	for core, started := 0, 0; started < count; core++ {
		if !allowed.IsSet(core) {
			continue
		}
		started++
		go func() {
			// A child inherits the affinity of the thread that starts it. This thread is never unlocked, so that no
			// other goroutine gets it.
			runtime.LockOSThread()
			var only unix.CPUSet
			only.Set(core)
			err := unix.SchedSetaffinity(0, &only)
			for i := next.Add(1); err == nil && int(i) <= len(tasks); i = next.Add(1) {
				tasks[i-1]()
			}
			results <- err
		}()
	}
	for range count {
		if err := <-results; err != nil {
			return err
		}
	}
	return nil
}
