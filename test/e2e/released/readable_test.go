package released

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/require"
)

var (
	pageData = regexp.MustCompile(`<script id="data" type="application/json">(.*)</script>`)
	// pageBundle matches the parts that all pages share: the style, the scripts, their digests and the licences.
	pageBundle = regexp.MustCompile(`(?s)<style>.*?</style>|<script>.*</script>|'sha256-[^']*'|<pre id="licences">.*?</pre>`)
)

// readable returns the part of an output that is worth comparing, as lines of text.
func readable(t *testing.T, output string) string {
	switch {
	case strings.HasPrefix(output, "\x1f\x8b"):
		// The compressed bytes of a profile may change with the version of Go.
		parsed, err := profile.ParseData([]byte(output))
		require.NoError(t, err)
		// String would print the time in the machine's own zone.
		nanoseconds := parsed.TimeNanos
		parsed.TimeNanos = 0
		return fmt.Sprintf("Time: %d\nDefault: %s\n%v", nanoseconds, parsed.DefaultSampleType, parsed)
	case strings.HasPrefix(output, "<!doctype html>"):
		return readablePage(t, output)
	}
	return output
}

// readablePage returns a page's markup without its bundle, and then its data with a line for each key.
func readablePage(t *testing.T, page string) string {
	match := pageData.FindStringSubmatch(page)
	require.NotNil(t, match, "the page has no data")
	var data map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(match[1]), &data))
	text := pageBundle.ReplaceAllString(strings.Replace(page, match[1], "", 1), "...") + "\n"
	for _, key := range slices.Sorted(maps.Keys(data)) {
		text += key + ": " + strings.ReplaceAll(string(data[key]), "},{", "},\n  {") + "\n"
	}
	return text
}
