package collector

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"memtrack/internal/app/live"
	"memtrack/internal/model"
	"memtrack/internal/policy"
	"memtrack/wire"
)

// inspectPoll is how often the rings are drained while an inspection waits for something else.
const inspectPoll = time.Millisecond

// serveQuery answers a caller that is not a program but a command such as top.
func (c *Collector) serveQuery(who *caller) {
	live.Serve(who.File(), who.hello.Protocol, func(request live.Request) (*live.Answer, error) {
		if who.uid != uint32(os.Geteuid()) && who.uid != 0 {
			return nil, fmt.Errorf("that collector belongs to user %d; ask as that user, or as root", os.Geteuid())
		}
		return c.Inspect(request)
	})
}

// Inspect describes running processes, and lets them go on.
func (c *Collector) Inspect(request live.Request) (*live.Answer, error) {
	c.mu.Lock()
	images, asked := slices.Collect(maps.Values(c.running)), request.PID
	// The pid that a shell gives for `collect run -- ./server &` is the collector's own.
	if asked == os.Getpid() && c.only != nil && c.only.rootPID != 0 {
		request.PID = c.only.rootPID
	}
	c.mu.Unlock()
	images = slices.DeleteFunc(images, func(im *image) bool { return request.PID != 0 && im.pid != request.PID || !im.isUnderWay() })
	outcomes, failures := make([]*outcome, len(images)), make([]error, len(images))
	var group sync.WaitGroup
	for i, im := range images {
		group.Go(func() { im.visit(func() { outcomes[i], failures[i] = im.inspect(request) }) })
	}
	group.Wait()
	if err := cmp.Or(failures...); request.PID != 0 && err != nil && !errors.Is(err, errEnded) {
		return nil, err
	}
	if outcomes = slices.DeleteFunc(outcomes, func(o *outcome) bool { return o == nil }); request.PID != 0 && len(outcomes) == 0 {
		return nil, live.NotTrackedError{PID: asked}
	}
	answer := &live.Answer{Run: c.emptyRun()}
	addOutcomes(answer.Run, outcomes)
	if request.PID != 0 {
		// A program that the user asks about by its pid is theirs, like one that they run by its name.
		answer.Run.Processes[0].Root, answer.Place = true, outcomes[0].place
	}
	c.policy.Judge(answer.Run, policy.Inspect)
	return answer, nil
}

// isUnderWay is unset from the start of an image's end, whose scan and report a visit would have to wait for.
func (im *image) isUnderWay() bool {
	im.mu.Lock()
	defer im.mu.Unlock()
	return !im.released && !im.ended() && atomic.LoadUint32(&im.slot.Process.State) == wire.StateRunning
}

func (im *image) inspect(request live.Request) (*outcome, error) {
	if !im.isUnderWay() {
		return nil, errEnded
	}
	q := im.collector.usualQuestion()
	q.scan, q.subject, q.inventory, q.address = request.Scan, request.Subject, request.Inventory, request.Address
	q.named = true
	q.reachable = request.Reachable || request.Subject != "" || slices.Contains(im.collector.Options.FailKinds(), model.Reachable)
	if im.drain(); request.Profile && im.fault == "" {
		im.nameSitesWhileDraining()
	}
	o := im.describeProcess()
	if im.troubled() == "" && (q.scan || q.inventory || q.address != nil) {
		im.awaitOwedFrees()
		f, err := im.studyRunning(q, true)
		if err != nil {
			return nil, fmt.Errorf("%s could not be read: %w", im.name(), err)
		}
		o = im.describe(f)
	}
	o.process.End = model.Running
	if request.Profile && im.fault == "" {
		if im.addProfile(o); request.Sites > 0 {
			o.process.Profile = live.Largest(o.process.Profile, request.Sites)
		}
	}
	return o, nil
}

// nameSitesWhileDraining reads the symbols that a profile will need. That can take seconds, in which full rings would
// make an exact run wait and a sampled one lose events.
func (im *image) nameSitesWhileDraining() {
	sketch, done := im.sketch(), make(chan struct{})
	go func() {
		defer close(done)
		sketch.finish()
	}()
	for {
		select {
		case <-done:
			return
		case <-time.After(inspectPoll):
			im.drain()
		}
	}
}

// awaitOwedFrees gives a sampled program a moment to report the frees that it had no room for, which a scan needs.
func (im *image) awaitOwedFrees() {
	const patience = time.Second
	for start := time.Now(); atomic.LoadUint64(&im.control.PendingFrees) > 0 && time.Since(start) < patience && im.isUnderWay(); im.drain() {
		time.Sleep(inspectPoll)
	}
}
