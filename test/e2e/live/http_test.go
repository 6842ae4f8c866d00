package live

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

// client uses no proxy.
var client = &http.Client{Transport: &http.Transport{}, Timeout: rig.Timeout}

func fetch(url, host string) (status int, body []byte, err error) {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return 0, nil, err
	}
	request.Host = host
	response, err := client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err = io.ReadAll(response.Body)
	return response.StatusCode, body, err
}

func (l listener) get(t *testing.T, path string) []byte {
	t.Helper()
	status, body, err := fetch(l.url+path, "")
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, status, "%s", body)
	return body
}

func (l listener) profile(t *testing.T, path string) *profile.Profile {
	t.Helper()
	p, err := profile.ParseData(l.get(t, "/debug/pprof/"+path))
	require.NoError(t, err)
	return p
}

// metric returns the value of a series, or -1 if there is none.
func (l listener) metric(t *testing.T, series string) float64 {
	t.Helper()
	for line := range strings.Lines(string(l.get(t, "/metrics"))) {
		if text, found := strings.CutPrefix(line, series+" "); found {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			require.NoError(t, err)
			return value
		}
	}
	return -1
}

func (l listener) awaitMetric(t *testing.T, series string, want float64) {
	t.Helper()
	eventually(t, func() (bool, string) { return l.metric(t, series) == want, string(l.get(t, "/metrics")) })
}

// total sums one sample type over the samples whose stacks have the function.
func total(t *testing.T, p *profile.Profile, sampleType, function string) (sum int64) {
	t.Helper()
	index, err := p.SampleIndexByName(sampleType)
	require.NoError(t, err)
	for _, sample := range p.Sample {
		if slices.ContainsFunc(sample.Location, func(location *profile.Location) bool {
			return slices.ContainsFunc(location.Line, func(line profile.Line) bool { return line.Function.Name == function })
		}) {
			sum += sample.Value[index]
		}
	}
	return sum
}

func TestProfilesAsProcessesComeAndGo(t *testing.T) {
	t.Parallel()
	program, l := compileServer(t), listen(t, "--http", "0")
	require.Empty(t, l.profile(t, "heap").Sample, "an idle listener has a valid profile")
	first, second := start(t, l.track(t, program)), start(t, l.track(t, program))
	first.do(t, "keep 30", "churn 4")
	second.do(t, "keep 12", "lose 2")
	require.Zero(t, l.track(t, rig.Compile(t, "live/brief.c")).Run(t).Status)
	l.awaitMetric(t, `memtrack_processes_ended_total{program="brief",end="exit"}`, 1)

	figures := func(path, function string) (values []int64) {
		p := l.profile(t, path)
		for _, sampleType := range p.SampleType {
			values = append(values, total(t, p, sampleType.Type, function))
		}
		return values
	}
	for path, first := range map[string]string{"heap": "inuse_space", "allocs": "alloc_space", "heap?gc=1&pid=" + first.pid: "inuse_space"} {
		p := l.profile(t, path)
		var types []string
		for _, sampleType := range append(p.SampleType, p.PeriodType) {
			types = append(types, sampleType.Type+"/"+sampleType.Unit)
		}
		require.Equal(t, []string{"alloc_objects/count", "alloc_space/bytes", "inuse_objects/count", "inuse_space/bytes", "space/bytes"}, types)
		require.Equal(t, first, p.DefaultSampleType)
	}
	require.Equal(t, []int64{42, 42_000, 42, 42_000}, figures("allocs", "keep"))
	require.Equal(t, []int64{4, 200, 0, 0}, figures("allocs", "churn"))
	require.Equal(t, []int64{3, 1500, 0, 0}, figures("allocs", "work"), "a process that no scrape saw")
	require.Equal(t, []int64{12, 12_000, 12, 12_000}, figures("heap?pid="+second.pid, "keep"))
	require.Equal(t, []int64{0, 0, 0, 0}, figures("heap?program=brief", "keep"))
	require.Equal(t, []int64{3, 1500, 0, 0}, figures("heap?program=brief", "work"))
	require.EqualValues(t, 2, l.metric(t, `memtrack_processes{program="server"}`))
	require.EqualValues(t, 42_048, l.metric(t, `memtrack_live_bytes{program="server"}`))

	second.do(t, "keep 1")
	second.finish(t)
	first.Signal(t, syscall.SIGKILL)
	l.awaitMetric(t, `memtrack_processes_ended_total{program="server",end="exit"}`, 1)
	l.awaitMetric(t, `memtrack_processes_ended_total{program="server",end="signal"}`, 1)
	require.Equal(t, []int64{43, 43_000, 0, 0}, figures("allocs", "keep"))
	for series, want := range map[string]float64{
		"processes": 0, "live_bytes": 0, "allocations_total": 49, "frees_total": 4, "allocated_bytes_total": 43_248, "leaked_bytes_total": 48,
	} {
		require.Equal(t, want, l.metric(t, "memtrack_"+series+`{program="server"}`), series)
	}
}

func TestForksDoNotCountTheirParentsAllocationsAgain(t *testing.T) {
	t.Parallel()
	l := listen(t, "--http", "0")
	s := start(t, l.track(t, compileServer(t)))
	s.do(t, "keep 10", "fork")
	l.awaitMetric(t, `memtrack_processes_ended_total{program="server",end="exit"}`, 1)
	require.EqualValues(t, 10_000, total(t, l.profile(t, "allocs"), "alloc_space", "keep"))
	require.EqualValues(t, 10, l.metric(t, `memtrack_allocations_total{program="server"}`))
}

// Grafana Alloy identifies a sample by its addresses and labels, and subtracts the last scrape's value from it.
func TestNoSampleEverFallsOrMoves(t *testing.T) {
	t.Parallel()
	l := listen(t, "--http", "0")
	s := start(t, l.track(t, compileServer(t)))
	s.do(t, "grow")
	const count = 150
	churn := l.track(t, rig.Compile(t, "live/brief.c"), strconv.Itoa(count)).Start(t)
	var scrapers sync.WaitGroup
	done := make(chan struct{})
	for range 3 {
		scrapers.Go(func() { followSamples(t, l.url+"/debug/pprof/allocs", done) })
	}
	defer scrapers.Wait()
	defer close(done)
	require.Zero(t, churn.Wait(t).Status)
	l.awaitMetric(t, `memtrack_processes_ended_total{program="brief",end="exit"}`, count+1)
	require.EqualValues(t, count*1500, total(t, l.profile(t, "allocs"), "alloc_space", "work"))
	require.EqualValues(t, count*1500, l.metric(t, `memtrack_allocated_bytes_total{program="brief"}`))
}

func followSamples(t *testing.T, url string, done chan struct{}) {
	for before := map[string]int64{}; ; {
		_, body, err := fetch(url, "")
		p, unreadable := profile.ParseData(body)
		if !assert.NoError(t, err) || !assert.NoError(t, unreadable) {
			return
		}
		now := map[string]int64{}
		for _, sample := range p.Sample {
			key := strings.Join(sample.Label["program"], "")
			for _, location := range sample.Location {
				key += " " + strconv.FormatUint(location.Address, 16)
			}
			now[key] += sample.Value[1]
		}
		for key, value := range before {
			assert.GreaterOrEqual(t, now[key], value, key)
		}
		select {
		case <-done:
			return
		default:
			before = now
		}
	}
}

func TestSecondsGivesTheChange(t *testing.T) {
	t.Parallel()
	l := listen(t, "--http", "0")
	s := start(t, l.track(t, compileServer(t)))
	s.do(t, "keep 30", "grow")
	for _, query := range []string{"", "&pid=" + s.pid} {
		eventually(t, func() (bool, string) {
			p := l.profile(t, "allocs?seconds=1"+query)
			require.Zero(t, total(t, p, "alloc_space", "keep"))
			require.GreaterOrEqual(t, p.DurationNanos, int64(1e9))
			return total(t, p, "inuse_space", "append") > 0, p.String()
		})
	}
}

func TestGoToolPprof(t *testing.T) {
	t.Parallel()
	l := listen(t, "--http", "0")
	start(t, l.track(t, compileServer(t))).do(t, "keep 30", "churn 1000")
	pprof := func(path string) rig.Result {
		return rig.Command{Argv: []string{testenv.Program(t, "go"), "tool", "pprof", "-top", "-unit=B", l.url + path}, Dir: rig.Repository()}.
			With("PPROF_TMPDIR=" + rig.Directory(t)).Run(t)
	}
	require.Regexp(t, `Type: inuse_space(?s:.*) 30000B +100% +keep\n`, pprof("/debug/pprof/heap").Stdout)
	require.Regexp(t, `Type: alloc_space(?s:.*) 50000B +62.50% +churn\n`, pprof("/debug/pprof/allocs").Stdout)
	require.Contains(t, pprof("/debug/pprof/profile").Stderr, "there are only /debug/pprof/heap")
}

func TestNoContentsOrArgumentsAreServed(t *testing.T) {
	t.Parallel()
	l := listen(t, "--http", "0")
	s := start(t, l.track(t, compileServer(t), "--password=private"))
	s.do(t, "keep 3")
	require.NotContains(t, string(l.get(t, "/metrics")), "private")
	for _, query := range []string{"", "?pid=" + s.pid} {
		reader, err := gzip.NewReader(bytes.NewReader(l.get(t, "/debug/pprof/heap"+query)))
		require.NoError(t, err)
		data, err := io.ReadAll(reader)
		require.NoError(t, err)
		require.Contains(t, string(data), "keep")
		require.NotContains(t, string(data), "private")
	}
}

func TestBadRequests(t *testing.T) {
	t.Parallel()
	l := listen(t, "--http", "0")
	for path, want := range map[string]int{
		"/": 200, "/debug/pprof/": 200, "/debug/pprof/goroutine": 404, "/debug/pprof/cmdline": 404,
		"/debug/pprof/heap?pid=" + strconv.Itoa(l.PID): 404, "/debug/pprof/heap?pid=x": 400, "/debug/pprof/heap?pid=0": 400,
		"/debug/pprof/heap?seconds=-1": 400, "/debug/pprof/heap?seconds=999999": 400, "/debug/pprof/heap?debug=1": 400,
		"/debug/pprof/heap?program=absent": 200, "/debug/pprof/heap?program=a&pid=5": 400,
	} {
		status, body, err := fetch(l.url+path, "")
		require.NoError(t, err)
		require.Equal(t, want, status, "%s: %s", path, body)
	}
	for host, want := range map[string]int{"localhost:1": 200, "[::1]:1": 200, "127.0.0.1": 200, "rebound.example:1": 403} {
		status, _, err := fetch(l.url+"/metrics", host)
		require.NoError(t, err)
		require.Equal(t, want, status, host)
	}
}

func TestAddresses(t *testing.T) {
	t.Parallel()
	require.Empty(t, listen(t).url)
	for _, address := range []string{"0", ":0", "localhost:0"} {
		require.Regexp(t, `^http://127\.0\.0\.1:[1-9]\d*$`, listen(t, "--http", address).url)
	}
	socket, taken := rig.Directory(t)+"/s", strings.TrimPrefix(listen(t, "--http", "0").url, "http://")
	requireRefusal(t, collect("listen", "--socket", socket, "--http", taken).Run(t), taken, "in use", "--http")
	requireRefusal(t, collect("listen", "--socket", socket, "--http", "http://x").Run(t), "HOST:PORT")
	require.NoFileExists(t, socket)
}
