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

	"memtrack/internal/live"
	"memtrack/internal/model"
	"memtrack/internal/policy"
	"memtrack/wire"
)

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
	images := slices.Collect(maps.Values(c.running))
	c.mu.Unlock()
	images = slices.DeleteFunc(images, func(im *image) bool { return request.PID != 0 && im.pid != request.PID })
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
		return nil, live.NotTrackedError{PID: request.PID}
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

func (im *image) inspect(request live.Request) (*outcome, error) {
	if im.ended() || atomic.LoadUint32(&im.control.State) != wire.StateRunning {
		return nil, errEnded
	}
	q := im.collector.usualQuestion()
	q.scan, q.subject, q.inventory, q.address = request.Scan, request.Subject, request.Inventory, request.Address
	q.reachable, q.named = request.Reachable || request.Subject != "", true
	im.drain()
	o := im.describeProcess()
	if im.troubled() == "" && (q.scan || q.inventory || q.address != nil) {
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
