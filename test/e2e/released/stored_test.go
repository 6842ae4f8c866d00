package released

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const everyFormat = "text json sarif junit github gitlab valgrind-xml pprof folded html"

// render adds a command's output in each of the formats to the transcript.
func (s *session) render(line, formats string) {
	for format := range strings.FieldsSeq(formats) {
		if format != "github" {
			s.run(line + " --report " + format + "=-")
			continue
		}
		s.write("summary.md", "")
		s.run("GITHUB_STEP_SUMMARY=summary.md " + line + " --report github")
		s.show("summary.md")
	}
}

func TestStoredRunsRenderAsTheyDid(t *testing.T) {
	const findings = "text sarif junit github gitlab valgrind-xml html"
	for file, formats := range map[string]string{
		"rich.mtrk":       findings + " pprof folded", // TestARecordingAndItsJSONReportAgree covers its JSON.
		"sampled.mtrk":    everyFormat,
		"hostile.mtrk":    everyFormat,
		"incomplete.mtrk": everyFormat,
		"error.mtrk":      everyFormat,
		"clean.mtrk":      everyFormat,
		"cxx.mtrk":        findings + " pprof folded",
		"symbolless.mtrk": "text junit github gitlab valgrind-xml pprof folded html",
		"plain.mtrk":      "text github gitlab pprof folded html",
		"allowed.mtrk":    findings,
		"warned.mtrk":     findings,
		"deep.mtrk":       "text github folded",
		"many.mtrk":       "text github",
		"inventory.mtrk":  "text json html",
		"accesses.mtrk":   "text json html",
		"snapshot.json":   "text json junit folded pprof html",
		"why.json":        "text html",
	} {
		t.Run(file, func(t *testing.T) {
			s := newSession(t)
			s.render("collect report stored/"+file, formats)
			s.compare("report-" + strings.Split(file, ".")[0])
		})
	}
}

func TestARecordingAndItsJSONReportAgree(t *testing.T) {
	s := newSession(t)
	output := func(line string) string { return s.command(line).Succeed(t).Stdout }
	// This field is worked out as a report is written, so even the release's files get it.
	added := regexp.MustCompile(`,\n *"blame": \d+`)
	for _, file := range []string{"stored/rich.json", "stored/rich.mtrk"} {
		again := output("collect report --show all --report json " + file)
		require.Equal(t, s.read("stored/rich.json"), added.ReplaceAllString(again, ""), file)
	}
	for _, format := range []string{"text=-", "sarif", "junit", "github", "gitlab", "valgrind-xml"} {
		line := "collect report --report " + format + " stored/rich."
		require.Equal(t, output(line+"mtrk"), output(line+"json"), format)
	}
}

func TestFlagsShapeAReportAsTheyDid(t *testing.T) {
	s := newSession(t)
	s.run(
		"collect report stored/rich.json --show all --max-entries all",
		"collect report stored/rich.json --show none",
		"MEMTRACK_MAX_ENTRIES=1 collect report stored/rich.json",
		"collect report stored/rich.json --show possible --report gitlab",
		"collect report stored/rich.json --report folded",
		"collect report stored/plain.mtrk --full-stacks --gen-suppressions",
		"collect report stored/cxx.mtrk --show all --gen-suppressions --source-root /srv/shop",
		"collect report stored/cxx.mtrk --full-stacks --source-root /srv/shop/src",
		"collect report stored/cxx.mtrk --full-stacks --report folded",
		"GITHUB_WORKSPACE=/srv/shop collect report stored/cxx.mtrk --report github",
		"CI_PROJECT_DIR=/srv collect report stored/cxx.mtrk --report gitlab",
		"collect report stored/hostile.mtrk --gen-suppressions",
		"collect report stored/symbolless.mtrk --gen-suppressions --max-entries 2",
		"collect report stored/accesses.mtrk --max-entries all --full-stacks",
		"collect report stored/inventory.mtrk --max-entries 1",
		"collect report stored/why.json --show all --full-stacks",
	)
	s.render("collect report stored/plain.mtrk --max-entries 2", "github")
	s.render("collect report stored/why.json --show reachable --max-entries 2 --gen-suppressions", "junit html")
	s.compare("flags")
}

func TestEventsPrintAsTheyDid(t *testing.T) {
	s := newSession(t)
	s.run(
		"collect report stored/events.mtrk --events",
		"collect report stored/sampled.mtrk --events",
		"collect report stored/events.mtrk",
		"collect report stored/plain.mtrk --events",
	)
	s.compare("events")
}

func TestMergeJoinsAsItDid(t *testing.T) {
	s := newSession(t)
	s.render("collect merge stored/events.mtrk stored/snapshot.json stored/incomplete.mtrk stored/error.mtrk",
		"text json junit github gitlab valgrind-xml")
	s.render("collect merge stored/grown.mtrk stored/events.mtrk", "folded pprof html")
	s.render("collect merge stored/accesses.mtrk stored/clean.mtrk stored/accesses2.mtrk", "text json")
	s.run(
		"collect merge stored/rich.json stored/plain.mtrk stored/rich.mtrk --max-entries 3",
		"collect merge stored/sampled.mtrk stored/sampled2.mtrk",
		"collect merge stored/clean.mtrk stored/error.mtrk",
		"collect merge stored/clean.mtrk stored/incomplete.mtrk",
		"collect merge stored/plain.mtrk stored/sampled.mtrk",
	)
	s.compare("merge")
}

func TestDiffComparesAsItDid(t *testing.T) {
	s := newSession(t)
	s.render("collect diff stored/plain.mtrk stored/grown.mtrk", "text json folded html")
	s.render("collect diff stored/grown.mtrk stored/sampled.mtrk", "text json")
	s.render("collect diff stored/cxx.mtrk stored/hostile.mtrk", "text folded")
	s.run(
		"collect diff stored/plain.mtrk stored/grown.mtrk --max-growth 5 --max-entries 2 --full-stacks",
		"collect diff stored/grown.mtrk stored/plain.mtrk --max-growth 5 --max-entries 1",
		"collect diff stored/sampled.mtrk stored/sampled2.mtrk --max-growth 5",
		"collect diff stored/plain.mtrk stored/plain.mtrk",
		"collect diff stored/plain.mtrk stored/rich.mtrk",
		"collect diff stored/snapshot.json stored/rich.json",
		"collect diff stored/events.mtrk stored/symbolless.mtrk",
		"collect diff stored/plain.mtrk stored/grown.mtrk --report sarif",
	)
	s.compare("diff")
}

func TestBrokenFilesAreTreatedAsTheyWere(t *testing.T) {
	s := newSession(t)
	recording := s.read("stored/events.mtrk")
	s.write("cut.mtrk", recording[:len(recording)-10])
	s.write("damaged.mtrk", recording[:100]+"damage"+recording[106:])
	report := s.read("stored/snapshot.json")
	s.write("newer.json", strings.Replace(report, `"version": 1`, `"version": 2`, 1))
	s.write("kind.json", strings.Replace(report, `"definite"`, `"mislaid"`, 1))
	s.write("orphan.json", strings.Replace(report, `"process": 1`, `"process": 9`, 1))
	s.run(
		"collect report cut.mtrk",
		"collect merge cut.mtrk --report junit",
		"collect diff stored/events.mtrk cut.mtrk --max-growth 5",
		"collect report damaged.mtrk",
		"collect report newer.json",
		"collect report kind.json",
		"collect report orphan.json",
		"collect report shop.supp",
		"collect report stored/plain.mtrk --report yaml",
	)
	s.compare("broken")
}
