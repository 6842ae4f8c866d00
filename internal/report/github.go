package report

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"

	"memtrack/internal/base/safefile"
	"memtrack/internal/model"
)

// GitHub's limits.
const (
	maxAnnotations = 10 // Of each level, in one step.
	maxAnnotation  = 4096
	largestSummary = 1 << 20 // For one step, which may hold many runs. A larger one is dropped whole.
)

const stepSummaryVariable = "GITHUB_STEP_SUMMARY"

func renderGitHub(out *bytes.Buffer, run *model.Run, o Options) error {
	list := findings(run, o, findRepository(o))
	if len(list) > 0 {
		// A command counts only at the start of a line, and the program's output may have stopped inside one.
		out.WriteByte('\n')
	}
	allowed := slices.DeleteFunc(slices.Clone(list), func(f finding) bool { return f.failing })
	annotate(out, "error", slices.DeleteFunc(list, func(f finding) bool { return !f.failing }))
	annotate(out, "warning", allowed)
	return nil
}

func annotate(out *bytes.Buffer, level string, list []finding) {
	message := strings.NewReplacer("%", "%25", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	for _, f := range atMost(list, maxAnnotations) {
		where := ""
		if f.line > 0 {
			where = fmt.Sprintf("file=%s,line=%d,", property.Replace(printable(f.path)), f.line)
		}
		fmt.Fprintf(out, "::%s %stitle=%s::%s\n", level, where, property.Replace(f.title), message.Replace(shorten(f.text(), maxAnnotation)))
	}
}

// checkStepSummary and appendStepSummary do nothing outside GitHub Actions.
func checkStepSummary() error {
	if path := os.Getenv(stepSummaryVariable); path != "" {
		return blameStepSummary(safefile.Check(path))
	}
	return nil
}

func appendStepSummary(run *model.Run, o Options) error {
	path := os.Getenv(stepSummaryVariable)
	if path == "" {
		return nil
	}
	room := largestSummary
	if info, err := os.Stat(path); err == nil {
		room -= int(info.Size())
	}
	return blameStepSummary(safefile.Append(path, []byte(stepSummary(run, o, room))))
}

func blameStepSummary(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", stepSummaryVariable, err)
}

// stepSummary returns at most room bytes of Markdown. All that comes from the run stands in code spans or blocks.
func stepSummary(run *model.Run, o Options, room int) string {
	const roomForNote = 200
	s := summarise(run)
	text := fmt.Sprintf("\n### memtrack: %s, %s\n\n", s.word(), strings.ReplaceAll(s.headline(), "~", `\~`))
	if command := s.command(); command != "" {
		text += codeSpan(command) + "\n\n"
	}
	if len(text)+roomForNote > room {
		return ""
	}
	sections := summarySections(s, o)
	for i, section := range sections {
		if len(text)+len(section)+roomForNote > room {
			return text + fmt.Sprintf("%s more did not fit. The JSON report has everything.\n", commas(uint64(len(sections)-i)))
		}
		text += section
	}
	return text
}

func summarySections(s summary, o Options) []string {
	var sections []string
	list := func(title string, items []string) {
		if len(items) == 0 {
			return
		}
		shown := slices.Clone(items[:o.limit(len(items))])
		if rest := len(items) - len(shown); rest > 0 {
			shown = append(shown, fmt.Sprintf("... %d more", rest))
		}
		sections = append(sections, "**"+title+"**\n\n"+codeBlock(shown))
	}
	list("Errors", distinct(s.run.Errors))
	list("Warnings", distinct(s.run.Warnings))
	if rest := s.notCounted(o.listsInCI); rest != "" {
		sections = append(sections, "Not counted: "+strings.ReplaceAll(rest, "~", `\~`)+"\n\n")
	}
	leaks := slices.DeleteFunc(findings(s.run, o, findRepository(o)), func(f finding) bool {
		return f.entry == nil && f.rule != ruleBudget && f.rule != ruleGrowth
	})
	shown := o.limit(len(leaks))
	for _, f := range leaks[:shown] {
		title, where := "Leak", f.path
		if f.entry == nil {
			title = map[string]string{ruleBudget: "Budget exceeded", ruleGrowth: "Growth"}[f.rule]
		} else if !f.failing {
			title = "Allowed leak"
		}
		if f.line > 0 {
			where += fmt.Sprintf(":%d", f.line)
		}
		sections = append(sections, "**"+title+"** in "+codeSpan(where)+"\n\n"+codeBlock(append([]string{f.message}, f.lines...)))
	}
	if rest := len(leaks) - shown; rest > 0 {
		sections = append(sections, plural(rest, "more leak")+": `--max-entries all` lists them.\n\n")
	}
	var unmet []string
	for _, entry := range s.run.UnmetBaseline {
		unmet = append(unmet, unmetWords(entry))
	}
	list("Baseline entries not met", unmet)
	return sections
}

// fenceFor returns at least that many backticks, and more than text has in a row.
func fenceFor(text string, least int) string {
	for _, run := range strings.FieldsFunc(text, func(r rune) bool { return r != '`' }) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

func codeSpan(text string) string {
	text = printable(text)
	// Three backticks at the start of a line open a block only if no more follow in that line, and here more do.
	fence := fenceFor(text, 1)
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

func codeBlock(lines []string) string {
	var body strings.Builder
	for _, line := range lines {
		body.WriteString(printable(line) + "\n")
	}
	fence := fenceFor(body.String(), 3)
	return fence + "text\n" + body.String() + fence + "\n\n"
}
