package page

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/test/e2e/rig"
)

func TestADiffHasTheTerminalsVerdict(t *testing.T) {
	program := shop(t)
	before, after := record(t, program), record(t, program, "later")
	p := open(t, page(t, 23, "diff", "--max-growth", "5", before, after))
	require.Equal(t, "FAIL peak +2,500 B (+25.0%), over --max-growth 5%", p.text("h1"))
	p.requireFits(360)
	p.requireInView("#sites th, #sites td, #sites .place")
	p.picture("diff-narrow")

	p.load(page(t, 0, "diff", "--max-growth", "30", before, after))
	require.Equal(t, "PASS peak +2,500 B (+25.0%), within --max-growth 30%", p.text("h1"))

	whole := contents(t, after)
	require.NoError(t, os.WriteFile(after, []byte(whole[:len(whole)-5]), 0o644))
	p.load(page(t, 125, "diff", "--max-growth", "30", before, after))
	require.Equal(t, "ERROR the growth could not be judged against --max-growth 30%", p.text("h1"))
	require.Contains(t, p.text(".problems.error"), "is cut short")
}

func TestADiffOpensOnAMeasureThatChanged(t *testing.T) {
	program := rig.Compile(t, "page/churn.c", "-O0")
	p := open(t, page(t, 0, "diff", record(t, program), record(t, program, "later")))
	require.Equal(t, "DIFF peak unchanged, allocated +8,950 B", p.text("h1"))
	require.Equal(t, []string{"Allocated", "Bytes", "Top-down", "Everything"}, p.texts(pressed))
	require.Contains(t, p.texts(`.frame[data-tone="grew"]`), "format")
	require.Contains(t, p.texts(`.frame[data-tone="shrank"]`), "trace")
}

// namesakes builds the program from a checkout of its own, with its main file under the given name.
func namesakes(t *testing.T, mainFile string) string {
	checkout := rig.Directory(t)
	require.NoError(t, os.CopyFS(checkout, os.DirFS(rig.Repository("test", "c", "page"))))
	main := filepath.Join(checkout, mainFile)
	require.NoError(t, os.Rename(filepath.Join(checkout, "namesakes.c"), main))
	fromTests, err := filepath.Rel(rig.Repository("test", "c"), main)
	require.NoError(t, err)
	return rig.Compile(t, fromTests, "-O0", filepath.Join(checkout, "net", "util.c"), filepath.Join(checkout, "db", "util.c"))
}

func TestFunctionsAndFilesOfOneNameAreToldApart(t *testing.T) {
	before, after := record(t, namesakes(t, "old.c")), record(t, namesakes(t, "new.c"), "later")
	p := open(t, page(t, 0, "diff", before, after))
	require.ElementsMatch(t, []string{
		"init net/util.c:6 1,000 B 3,000 B +2,000 B", "init db/util.c:6 2,500 B 500 B −2,000 B",
	}, p.texts("#sites tbody tr"))
	require.Equal(t, []string{"main"}, p.row(1), "a renamed file has the same functions")
	require.Equal(t, []string{"init (net/util.c)", "init (db/util.c)"}, p.row(2))
	p.picture("namesakes")
	p.search("db/util.c", "2,500 B, 45.5%")
	require.Equal(t, []string{"init db/util.c:6"}, p.texts("#sites .opener"))

	p.load(page(t, 0, "report", after))
	require.Equal(t, []string{"init net/util.c:6", "init db/util.c:6"}, p.texts("#sites .opener"))
	for _, file := range []string{"db/util.c", "net/util.c"} {
		p.visit("")
		p.click(".frame", file)
		p.reload()
		require.Equal(t, []string{"init " + file + ":6"}, p.texts("#sites .opener"))
	}
}
