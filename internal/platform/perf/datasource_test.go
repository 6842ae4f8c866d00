package perf

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDataSourcesAreReadAsTheKernelsHeaderLaysThemOut(t *testing.T) {
	program := filepath.Join(t.TempDir(), "sources")
	messages, err := exec.Command("gcc", "testdata/sources.c", "-o", program).CombinedOutput()
	require.NoError(t, err, "%s", messages)
	printed, err := exec.Command(program).Output()
	require.NoError(t, err)

	type reading struct {
		access, store bool
		served        string
		hardware      Hardware
	}
	got := map[string]reading{}
	for line := range strings.Lines(string(printed)) {
		name, digits, _ := strings.Cut(strings.TrimSpace(line), " ")
		bits, err := strconv.ParseUint(digits, 10, 64)
		require.NoError(t, err)
		source := DataSource(bits)
		hardware := source.Decode()
		got[name] = reading{source.IsAccess(), source.IsStore(), hardware.Served(), hardware}
	}
	list := func(words ...string) []string { return words }
	require.Equal(t, map[string]reading{
		"nothing":    {},
		"prefetch":   {false, false, "L1", Hardware{Level: "L1", Result: "hit"}},
		"l1":         {true, false, "L1", Hardware{Level: "L1", Result: "hit", Snoop: list("none"), TLB: "hit", TLBLevels: list("L1", "L2")}},
		"buffer":     {true, false, "LFB", Hardware{Level: "LFB", Result: "hit"}},
		"l2":         {true, false, "L2", Hardware{Level: "L2", Result: "hit"}},
		"contended":  {true, false, "L3", Hardware{Level: "L3", Result: "hit", Snoop: list("hitm"), Locked: true}},
		"ram":        {true, false, "RAM", Hardware{Level: "RAM", Result: "hit", Snoop: list("miss"), TLB: "miss", TLBLevels: list("walker")}},
		"far":        {true, false, "remote RAM", Hardware{Level: "RAM", Result: "hit", Remote: true, Snoop: list("hit")}},
		"forwarded":  {true, false, "remote cache", Hardware{Level: "cache", Result: "hit", Remote: true, Snoop: list("forward")}},
		"store":      {true, true, "L1 miss", Hardware{Level: "L1", Result: "miss", TLB: "miss", TLBLevels: list("OS")}},
		"persistent": {true, false, "remote PMEM", Hardware{Level: "PMEM", Remote: true}},
	}, got)
}
