package live

import (
	"encoding/json"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestPromtoolAcceptsTheMetrics(t *testing.T) {
	t.Parallel()
	promtool, program, l := testenv.Program(t, "promtool"), compileServer(t), listen(t, "--http", "0")
	require.NoError(t, os.Symlink(program, program+"\"\\\n\xff"))
	start(t, l.track(t, program+"\"\\\n\xff")).do(t, "keep 1")
	metrics := string(l.get(t, "/metrics"))
	require.Contains(t, metrics, `memtrack_live_bytes{program="server\"\\\\n\\xff"} 1000`+"\n")
	require.Equal(t, rig.Result{}, rig.Command{Argv: []string{promtool, "check", "metrics"}, Stdin: metrics}.Run(t))
}

func TestPrometheusScrapesWithTheExamplesSettings(t *testing.T) {
	t.Parallel()
	prometheus, l := testenv.Program(t, "prometheus"), listen(t, "--http", "0")
	start(t, l.track(t, compileServer(t))).do(t, "keep 30")

	directory := rig.Directory(t)
	require.NoError(t, os.CopyFS(directory, os.DirFS(rig.Repository("examples", "production"))))
	example, err := os.ReadFile(directory + "/prometheus.yml")
	require.NoError(t, err)
	settings := strings.NewReplacer("localhost:6060", strings.TrimPrefix(l.url, "http://"), "scrape_interval: 60s", "scrape_interval: 1s").Replace(string(example))
	require.NoError(t, os.WriteFile(directory+"/prometheus.yml", []byte(settings), 0o644))
	server := rig.Command{Dir: directory, Argv: []string{
		prometheus, "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0",
	}}.Start(t)
	server.Stderr.Await(t, "Server is ready")
	address := regexp.MustCompile(`"Listening on" .*address=(\S+)`).FindStringSubmatch(server.Stderr.String())
	require.NotNil(t, address, server.Stderr.String())

	eventually(t, func() (bool, string) {
		_, body, err := fetch("http://"+address[1]+"/api/v1/query?query="+url.QueryEscape(`memtrack_live_bytes{job="memtrack",program="server"}`), "")
		require.NoError(t, err)
		var answer struct {
			Data struct{ Result []struct{ Value [2]any } }
		}
		return json.Unmarshal(body, &answer) == nil && len(answer.Data.Result) == 1 && answer.Data.Result[0].Value[1] == "30000", string(body)
	})
}
