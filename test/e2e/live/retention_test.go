package live

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/app"
	"memtrack/internal/app/options"
	"memtrack/internal/model"
	"memtrack/internal/policy"
	"memtrack/test/e2e/rig"
)

var visitors = flag.Int("visitors", 300, "how many processes come and go in the test of what a listener retains")

// retained is what a process holds on to.
type retained struct{ bytes, goroutines, descriptors int }

func measureRetained(t *testing.T) retained {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	descriptors, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	return retained{int(stats.HeapAlloc), runtime.NumGoroutine(), len(descriptors)}
}

// The listener runs inside the test process, so that its Go heap can be measured exactly. Parallel tests would disturb
// the measurement.
func TestAListenerRetainsNothingOfEndedProcesses(t *testing.T) {
	brief, stderr := rig.Compile(t, "live/brief.c"), os.Stderr
	var err error
	os.Stderr, err = os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	defer func() { os.Stderr = stderr }()
	require.NoError(t, err)
	for name, onEnd := range map[string]func(*model.Process){"plain": nil, "with profiles": func(*model.Process) {}} {
		t.Run(name, func(t *testing.T) {
			l := listener{socket: rig.Directory(t) + "/s"}
			settings, err := options.Load(func(string) string { return "" }, []options.Setting{{Name: "socket", Value: l.socket}})
			require.NoError(t, err)
			c, err := app.New(app.Config{Options: settings, Mode: policy.Listen, OnEnd: onEnd})
			require.NoError(t, err)
			defer c.Collector.Close()
			_, err = c.Listen()
			require.NoError(t, err)
			defer c.StopListening()

			// Half of the visitors are children of one process. Each of the others is the root of its own tree.
			visit := func(count int) {
				const script = `export LD_PRELOAD="$1" MEMTRACK_SOCKET="$2"; "$0" $3 || exit; i=0; while [ $((i+=1)) -le $3 ]; do "$0" || exit; done`
				result := rig.Command{Argv: []string{"sh", "-c", script, brief, rig.Library(), l.socket, strconv.Itoa(count / 2)}}.Run(t)
				require.Equal(t, rig.Result{}, result)
			}
			visit(100)
			before := measureRetained(t)
			visit(*visitors)
			// The record of one process is well over 500 bytes.
			const slack = 100 << 10
			eventually(t, func() (bool, string) {
				after := measureRetained(t)
				change := fmt.Sprintf("%+v, then %+v", before, after)
				return after.bytes < before.bytes+slack && after.goroutines <= before.goroutines && after.descriptors <= before.descriptors, change
			})
		})
	}
}
