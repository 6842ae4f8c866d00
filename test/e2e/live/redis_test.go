package live

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestRedisUnderLoad(t *testing.T) {
	t.Parallel()
	server, benchmark := testenv.Program(t, "redis-server"), testenv.Program(t, "redis-benchmark")
	l, socket := listen(t, "--sample", "64K", "--http", "0"), rig.Directory(t)+"/redis"
	redis := l.track(t, server, "--port", "0", "--unixsocket", socket, "--save", "").Start(t)
	pid := strconv.Itoa(redis.PID)
	eventually(t, func() (bool, string) {
		_, err := os.Stat(socket)
		return err == nil, redis.Stdout.String() + redis.Stderr.String()
	})
	// The values come to 40 MB. Redis allocates each in this function as it reads it from a client, and keeps it.
	const values, enough = "createStringObject", 20e6
	load := rig.Command{Argv: []string{benchmark, "-s", socket, "-t", "set", "-r", "40000", "-d", "1000", "-c", "4", "-l", "-q"}}.Start(t)

	eventually(t, func() (bool, string) {
		p := l.profile(t, "heap?program=redis-server")
		return total(t, p, "inuse_space", values) > enough && total(t, p, "inuse_space", "dbAdd") > 0, p.String()
	})
	top := topOnce(t, pid)
	require.Regexp(t, `SITE\n +~\d\d MiB .* createStringObject\b`, top, "what keeps its strings, and not zmalloc")
	require.Regexp(t, `~[\d.,]+ [KM]iB .* dbAdd`, top, "the keys, which come to about 1 MiB")

	result := snapshot(t, pid)
	require.Zero(t, result.Status, result.Stderr)
	require.True(t, result.Report.Processes[0].Scanned)
	require.Empty(t, lost(result.Report.Leaks))
	_, largest, _ := strings.Cut(result.Stdout, "Largest live sites")
	require.Regexp(t, `^.*\n\n.*~\d\d MiB in ~(?s:.*)sdsnewlen\b(?s:.*)> `+values, largest)

	const allocations = `memtrack_allocations_total{program="redis-server"}`
	before := l.metric(t, allocations)
	eventually(t, func() (bool, string) { return l.metric(t, allocations) > before+10_000, load.Stderr.String() })
}
