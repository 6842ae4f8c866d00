package ci

import (
	"bytes"

	"memtrack/internal/model"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

// A gitlabIssue is an element of a Code Quality report.
type gitlabIssue struct {
	Description string `json:"description"`
	Check       string `json:"check_name"`
	Fingerprint string `json:"fingerprint"`
	Severity    string `json:"severity"`
	Location    struct {
		Path  string `json:"path"`
		Lines struct {
			Begin int `json:"begin"`
		} `json:"lines"`
	} `json:"location"`
}

// GitLab renders a Code Quality report.
func GitLab(out *bytes.Buffer, run *model.Run, o view.Options) error {
	elements := []gitlabIssue{}
	for _, item := range atMost(issuesOf(view.Summarise(run), o, view.FindRepository(o.SourceRoot)), maxIssues) {
		element := gitlabIssue{Description: summaryOf(item), Check: item.rule, Fingerprint: item.id, Severity: "minor"}
		if item.rule == ruleError {
			element.Severity = "critical"
		} else if item.failing {
			element.Severity = "major"
		}
		element.Location.Path, element.Location.Lines.Begin = item.path, max(1, item.line)
		elements = append(elements, element)
	}
	return words.EncodeJSON(out, elements)
}

// summaryOf adds to an issue's message what the other formats show beside its stack, since GitLab shows no stack.
func summaryOf(item issue) string {
	leak, summary := item.leak(), item.message
	if leak != nil && leak.LostAt != nil {
		if !leak.LostAt.IsPlaced() {
			summary += " " + view.UnknownPlace(leak.LostAt) + "."
		}
		if counted := leak.LostAt.References; counted != nil {
			summary += " Also, " + view.CountLeft(counted) + "."
		}
	}
	if failure := item.failure(); failure != nil && failure.InSweep() {
		summary += " It was " + failure.Invitation() + " " + failure.Command
	}
	return words.Printable(summary)
}
