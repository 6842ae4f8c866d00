package page

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/internal/testenv/sample"
)

// TestANewTypeOfFindingGatesAndShowsInEveryFormat adds a type of finding as a developer would, through the compiler's
// overlay: one new file in package model, and two lines in run.go. It lies here because no package further down may
// import the page.
func TestANewTypeOfFindingGatesAndShowsInEveryFormat(t *testing.T) {
	testenv.Slow(t)
	dir := t.TempDir()
	modelDir, err := filepath.Abs("../../../../internal/model")
	require.NoError(t, err)
	source, err := os.ReadFile(modelDir + "/run.go")
	require.NoError(t, err)
	const field, list = "\tGrowth []Growth ", "\t\tlistOf(&r.Growth,"
	edited := strings.NewReplacer(
		field, "\tBadUnlocks []BadUnlock `json:\"bad_unlocks,omitempty\"`\n"+field,
		list, "\t\tlistOf(&r.BadUnlocks, nil, badUnlockClass),\n"+list,
	).Replace(string(source))
	overlay, err := json.Marshal(map[string]any{"Replace": map[string]string{
		modelDir + "/run.go":       sample.WriteFile(t, dir+"/run.go", edited),
		modelDir + "/badunlock.go": "testdata/badunlock/model/badunlock.go",
	}})
	require.NoError(t, err)

	flag := "-overlay=" + sample.WriteFile(t, dir+"/overlay.json", string(overlay))
	out, err := exec.Command(testenv.Program(t, "go"), "run", flag, "./testdata/badunlock/main", dir).CombinedOutput()
	require.NoError(t, err, "%s", out)
	// The verdict and the statuses, and then each merged finding's process, pid, own, gating and length of fingerprint.
	require.Equal(t, "leaks 23 23\n"+
		"1 70 true true 16\n1 70 true false 16\n2 70 true true 16\n2 70 true false 16\n", string(out))

	const message = "second unlock of 24 B, in close_cart."
	xml := []string{"<kind>UnlockUnlocked</kind>", "<what>second unlock of 24 B</what>", "<fn>close_cart</fn>"}
	for name, wanted := range map[string][]string{
		"text":         {"FAIL  2 bad unlocks", "[unlock] second unlock of 24 B", "> close_cart  app.c:9", "  allocated by\n"},
		"json":         {`"bad_unlocks": [`, `"allocated_at": [`},
		"sarif":        {`"id": "bad-unlock"`, `"ruleId": "bad-unlock"`, message, `"startLine": 9`},
		"junit":        {`failures="2"`, `<failure message="` + message + `" type="bad-unlock">`},
		"github":       {"::error file=app.c,line=9,title=second unlock of 24 B::" + message},
		"summary":      {"FAIL, 2 bad unlocks", "**Bad unlock** in `app.c:9`"},
		"gitlab":       {`"check_name": "bad-unlock"`, `"severity": "major"`, message},
		"html":         {`"title":"Bad unlocks"`, `"title":"second unlock of 24 B","tone":"bad"`, "open_cart"},
		"valgrind-xml": xml,
		"stand-in.xml": xml,
		"stand-in.log": {"==70== second unlock of 24 B\n", "close_cart (app.c:9)", "ERROR SUMMARY: 1 errors"},
	} {
		got, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		for _, want := range wanted {
			assert.Contains(t, string(got), want, name)
		}
		assert.Equal(t, name == "json" || name == "html", strings.Contains(string(got), "hushed"), name)
	}
}
