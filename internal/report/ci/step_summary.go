package ci

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/safefile"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

const stepSummaryVariable = "GITHUB_STEP_SUMMARY"

// maxStepSummary is GitHub's limit for one step, which may hold many runs. GitHub drops a larger summary whole.
const maxStepSummary = 1 << 20

// CheckStepSummary reports whether the step summary can be written. Outside GitHub Actions it does nothing.
func CheckStepSummary() error {
	if path := os.Getenv(stepSummaryVariable); path != "" {
		return nameVariable(safefile.Check(path))
	}
	return nil
}

// AppendStepSummary adds the run to the step summary. Outside GitHub Actions it does nothing.
func AppendStepSummary(run *model.Run, o view.Options) error {
	path := os.Getenv(stepSummaryVariable)
	if path == "" {
		return nil
	}
	room := maxStepSummary
	if info, err := os.Stat(path); err == nil {
		room -= int(info.Size())
	}
	return nameVariable(safefile.Append(path, []byte(stepSummary(run, o, room))))
}

func nameVariable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", stepSummaryVariable, err)
}

// stepSummary returns at most room bytes of Markdown. Every name from the run is escaped, or put in a code span or
// block.
func stepSummary(run *model.Run, o view.Options, room int) string {
	const roomForNote = 200
	s := view.Summarise(run)
	word, headline := s.Verdict()
	text := fmt.Sprintf("\n### memtrack: %s, %s\n\n", word, markdownText(headline))
	if command := s.Command(); command != "" {
		text += codeSpan(command) + "\n\n"
	}
	if len(text)+roomForNote > room {
		return ""
	}
	sections := summarySections(s, o)
	for i, section := range sections {
		if len(text)+len(section)+roomForNote > room {
			return text + units.Count(uint64(len(sections)-i)) + " more did not fit. The JSON report has everything.\n"
		}
		text += section
	}
	return text
}

func summarySections(s *view.Summary, o view.Options) []string {
	var sections []string
	list := func(title string, items []string) {
		if len(items) == 0 {
			return
		}
		shown := slices.Clone(items[:o.Limit(len(items))])
		if rest := len(items) - len(shown); rest > 0 {
			shown = append(shown, fmt.Sprintf("... %d more", rest))
		}
		sections = append(sections, "**"+title+"**\n\n"+codeBlock(shown))
	}
	list("Errors", lists.Distinct(s.Run.Errors))
	list("Warnings", lists.Distinct(s.Run.Warnings))
	for _, fact := range s.ErrorPaths(o) {
		sections = append(sections, markdownText(fact.Sentence())+"\n\n")
	}
	if rest := s.NotCounted(o.ListsInCI, o); rest != "" {
		sections = append(sections, "Not counted: "+markdownText(rest)+"\n\n")
	}
	if guards := s.Guards(); guards != "" {
		sections = append(sections, "Guards: "+guards+"\n\n")
	}
	issues := issuesOf(s, o, view.FindRepository(o.SourceRoot))
	issues = slices.DeleteFunc(issues, func(item issue) bool { return item.finding == nil })
	shown := o.Limit(len(issues))
	sections = append(sections, lists.Map(issues[:shown], issueSection)...)
	if rest := len(issues) - shown; rest > 0 {
		sections = append(sections, units.Plural(rest, "more leak")+": `--max-entries all` lists them.\n\n")
	}
	list("Where the last pointer was lost is not known for", view.Unexplained(s.Gating()))
	list("Baseline entries not met", s.UnmetBaseline())
	if s.CouldExplain(o) {
		sections = append(sections, "`--explain` runs the command again, and shows where each leak was lost.\n\n")
	}
	return sections
}

func issueSection(item issue) string {
	title, where := "Leak", item.path
	if item.leak() == nil {
		title = item.finding.Class().Name
		if item.defect() != nil && !item.failing {
			title += " (allowed)"
		}
	} else if !item.failing {
		title = "Allowed leak"
	}
	if item.line > 0 {
		where += fmt.Sprintf(":%d", item.line)
	}
	return "**" + title + "** in " + codeSpan(where) + "\n\n" + codeBlock(append([]string{item.message}, item.lines...))
}

// markdownText keeps a line from being read as markup.
func markdownText(text string) string {
	var escapes []string
	for _, special := range strings.Split("\\`*_~[]<>&$", "") {
		escapes = append(escapes, special, `\`+special)
	}
	return strings.NewReplacer(escapes...).Replace(words.Printable(text))
}

// fenceFor returns a fence of at least minLength backticks, and longer than any run of them in text.
func fenceFor(text string, minLength int) string {
	for _, run := range strings.FieldsFunc(text, func(r rune) bool { return r != '`' }) {
		minLength = max(minLength, len(run)+1)
	}
	return strings.Repeat("`", minLength)
}

func codeSpan(text string) string {
	text = words.Printable(text)
	// A fence of three backticks cannot open a block here, because the closing fence is on the same line.
	fence := fenceFor(text, 1)
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

func codeBlock(lines []string) string {
	body := strings.Join(lists.Map(lines, words.Printable), "\n") + "\n"
	fence := fenceFor(body, 3)
	return fence + "text\n" + body + fence + "\n\n"
}
