package released

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

// storedLines returns the lines of a stored list.
func storedLines(t *testing.T, name string) []string {
	lines := strings.Split(strings.TrimSpace(rig.ReadFile(t, "testdata/stored/"+name)), "\n")
	require.Greater(t, len(lines), 10)
	return lines
}

func TestCollectHasEveryReleasedFlagAndVariable(t *testing.T) {
	s := newSession(t)
	help := map[string][]string{}
	for _, line := range storedLines(t, "collect.flags") {
		command, flag, hasFlag := strings.Cut(line, " ")
		if hasFlag {
			assert.Contains(t, help[command], flag, command)
			continue
		}
		result := s.command("collect " + command + " --help").Run(t)
		require.Contains(t, result.Stdout, "Usage:\n  collect "+command, result.Stderr)
		_, flags, _ := strings.Cut(result.Stdout, "\nFlags:\n")
		help[command] = strings.Fields(flags)
	}
	manual := strings.ReplaceAll(s.command("collect manual").Run(t).Stdout, `\`, "")
	for _, variable := range storedLines(t, "variables") {
		assert.True(t, regexp.MustCompile(variable+`\b`).MatchString(manual), variable)
	}
}

func TestTheValgrindStandInAcceptsEveryReleasedOption(t *testing.T) {
	s := newSession(t)
	for _, option := range storedLines(t, "memtrack-valgrind.flags") {
		// Without its value, an option gets one answer if it is known and another if it is not.
		result := s.command("memtrack-valgrind " + option + " --version").Run(t)
		assert.True(t, result.Status == 0 || strings.Contains(result.Stderr, option+" needs a value"), result.Stderr)
	}
	require.Contains(t, s.command("memtrack-valgrind --no-such-option --version").Run(t).Stderr, "unknown option")
}

func TestTheLibraryExportsEveryReleasedSymbol(t *testing.T) {
	library, err := elf.Open(rig.Library())
	require.NoError(t, err)
	defer func() { require.NoError(t, library.Close()) }()
	symbols, err := library.DynamicSymbols()
	require.NoError(t, err)
	var exported []string
	for _, symbol := range symbols {
		if symbol.Section != elf.SHN_UNDEF {
			exported = append(exported, symbol.Name)
		}
	}
	require.Subset(t, exported, storedLines(t, "symbols"))
}

func TestTheAccessLogHasEveryReleasedField(t *testing.T) {
	testenv.PerfEvents(t)
	s := newLiveSession(t)
	result := s.command("collect run --access-log today.jsonl -- bin/search 300").Run(t)
	require.Zero(t, result.Status, result.Stderr)
	released := logFields(t, s.read("stored/accesses.jsonl"))
	require.Subset(t, released, []string{"version=1", "symbol=sales", "member=next", "block.ordinal: float64"})
	require.Subset(t, logFields(t, s.read("today.jsonl")), released)
}

// logFields lists the fields that an access log uses, each with its type. Some also come with their value.
func logFields(t *testing.T, log string) []string {
	fields := map[string]bool{}
	var visit func(path string, value any)
	visit = func(path string, value any) {
		fields[fmt.Sprintf("%s: %T", path, value)] = true
		if slices.Contains([]string{"version", "location", "symbol", "type", "member"}, path) {
			fields[fmt.Sprintf("%s=%v", path, value)] = true
		}
		switch value := value.(type) {
		case []any:
			for _, element := range value {
				visit(path, element)
			}
		case map[string]any:
			for key, member := range value {
				visit(strings.TrimPrefix(path+"."+key, "."), member)
			}
		}
	}
	for line := range strings.Lines(log) {
		var sample map[string]any
		require.NoError(t, json.Unmarshal([]byte(line), &sample))
		// Every run has samples of the program's two hot data. Any other sample, and an inferred one, is a matter of luck.
		if sample["inferred"] == nil && (sample["symbol"] == "sales" || sample["member"] == "next") {
			visit("", sample)
		}
	}
	return slices.Sorted(maps.Keys(fields))
}
