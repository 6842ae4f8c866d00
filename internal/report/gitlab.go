package report

import (
	"bytes"

	"memtrack/internal/model"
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

func renderGitLab(out *bytes.Buffer, run *model.Run, o Options) error {
	issues := []gitlabIssue{}
	for _, f := range atMost(findings(run, o, findRepository(o)), maxFindings) {
		issue := gitlabIssue{Description: f.message, Check: f.rule, Fingerprint: f.id, Severity: "minor"}
		if f.rule == ruleError {
			issue.Severity = "critical"
		} else if f.failing {
			issue.Severity = "major"
		}
		issue.Location.Path, issue.Location.Lines.Begin = f.path, max(1, f.line)
		issues = append(issues, issue)
	}
	return encodeJSON(out, issues)
}
