package serve

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"
	"unique"

	"memtrack/internal/model"
	"memtrack/internal/report/pprof"
)

const maxChange = time.Hour

// A query is the parameters of a request for a profile. Unknown ones, such as Go's gc, are ignored.
type query struct {
	program string
	pid     int
	change  time.Duration
}

func parseQuery(values url.Values) (q query, err error) {
	number := func(name string, limit int) int {
		n, bad := strconv.Atoi(values.Get(name))
		if values.Has(name) && (bad != nil || n < 1 || n > limit) {
			err = refuse(http.StatusBadRequest, "%s=%q is not a whole number from 1 to %d",
				name, values.Get(name), limit)
		}
		return n
	}
	const maxPID = 1 << 22
	q.program, q.pid = values.Get("program"), number("pid", maxPID)
	q.change = time.Duration(number("seconds", int(maxChange.Seconds()))) * time.Second
	switch debug := values.Get("debug"); {
	case debug != "" && debug != "0":
		err = refuse(http.StatusBadRequest,
			"there is no text form; leave out debug, and read the profile with `go tool pprof`")
	case q.program != "" && q.pid != 0:
		err = refuse(http.StatusBadRequest, "give program or pid, not both")
	}
	return q, err
}

// A heap is the samples of one answer.
type heap struct {
	at time.Time
	// exe is the executable of the program with the most live bytes.
	exe     string
	samples map[heapKey][4]int64
}

type heapKey struct {
	program string
	sampleKey
}

func (h *heap) add(program string, key sampleKey, allocated, live model.Amount) {
	values := [4]int64{int64(allocated.Blocks), int64(allocated.Bytes), int64(live.Blocks), int64(live.Bytes)}
	h.addValues(heapKey{program, key}, values, 1)
}

func (h *heap) addValues(key heapKey, values [4]int64, sign int64) {
	sum := h.samples[key]
	for i, value := range values {
		sum[i] += sign * value
	}
	h.samples[key] = sum
	if sum == [4]int64{} {
		delete(h.samples, key)
	}
}

func (s *Server) profileHandler(defaultType string) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		q, err := parseQuery(r.URL.Query())
		if err != nil {
			return err
		}
		h, err := s.heap(r.Context(), q)
		if err != nil {
			return err
		}
		scrape := pprof.Scrape{DefaultType: defaultType, SampleInterval: s.sampleInterval}
		if start := h.at; q.change > 0 {
			h, err = s.changeSince(r.Context(), q, h)
			if err != nil {
				return err
			}
			scrape.Duration = h.at.Sub(start)
		}
		h.fill(&scrape)
		return send(w, "application/octet-stream", scrape.Encode())
	}
}

func (s *Server) changeSince(ctx context.Context, q query, before *heap) (*heap, error) {
	select {
	case <-time.After(q.change):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	after, err := s.heap(ctx, q)
	if err != nil {
		return nil, err
	}
	for key, values := range before.samples {
		after.addValues(key, values, -1)
	}
	return after, nil
}

func (s *Server) heap(ctx context.Context, q query) (*heap, error) {
	h := &heap{samples: map[heapKey][4]int64{}}
	defer func() { h.at = time.Now() }()
	if q.pid != 0 {
		return h, s.inTurn(ctx, func() error { return h.addProcess(s.source, q.pid) })
	}
	var maxLive uint64
	return h, s.look(ctx, true, func(p *program, l level) {
		if q.program != "" && q.program != p.name {
			return
		}
		if l.liveBytes >= maxLive {
			h.exe, maxLive = p.exe, l.liveBytes
		}
		h.addProgram(p, l)
	})
}

func (h *heap) addProgram(p *program, l level) {
	for key, history := range p.histories {
		h.add(p.name, key, history.allocated, model.Amount{})
	}
	h.add(p.name, sampleKey{stack: otherStacks()}, p.unkept, model.Amount{})
	for key, live := range l.live {
		h.add(p.name, key, model.Amount{}, live)
	}
}

func (h *heap) addProcess(source Source, pid int) error {
	processes, err := source(pid, true)
	if err == nil && len(processes) == 0 {
		return refuse(http.StatusNotFound, "this listener tracks no running process with pid %d", pid)
	}
	for i := range processes {
		process := &processes[i]
		name := programName(process)
		h.exe = process.Exe
		for at, key := range sampleKeys(process.Profile) {
			if site := &process.Profile.Sites[at]; key != (sampleKey{}) {
				h.add(name, key, site.Allocated, site.Live)
			}
		}
	}
	return err
}

func (h *heap) fill(scrape *pprof.Scrape) {
	stacks := profileBuilder{calls: map[stack]int32{}, frames: map[unique.Handle[frame]]int32{}}
	for key, values := range h.samples {
		scrape.Samples = append(scrape.Samples, pprof.ScrapeSample{
			Call: stacks.callOf(key.stack), Values: values,
			Labels: [][2]string{{"program", key.program}, {"actor", key.actor}},
		})
	}
	scrape.Stacks, scrape.Exe, scrape.Time = &stacks.Profile, h.exe, h.at
}
