package ci

import (
	"bytes"
	"encoding/xml"
	"path/filepath"
	"strings"

	"memtrack/internal/model"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

type junitSuites struct {
	XMLName xml.Name   `xml:"testsuites"`
	Suite   junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Time     int         `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Line    int           `xml:"line,attr,omitempty"`
	Time    int           `xml:"time,attr"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// JUnit renders a test suite with a case for each issue.
func JUnit(out *bytes.Buffer, run *model.Run, o view.Options) error {
	suite := junitSuite{Name: "memtrack"}
	summary := view.Summarise(run)
	if run.Verdict == model.Clean && len(run.Errors) == 0 {
		// Jenkins takes a file without cases for a failure.
		suite.Cases = append(suite.Cases, junitCase{Class: junitClass(run.Root()), Name: "leak check"})
	}
	for _, item := range atMost(issuesOf(summary, o, view.FindRepository(o.SourceRoot)), maxIssues) {
		// The id is in the name because GitLab keeps only the first case of each name.
		test := junitCase{Class: junitClass(run.Root()), Name: item.title + " (" + item.id[:8] + ")"}
		if item.line > 0 {
			test.File, test.Line = words.Printable(item.path), item.line
		}
		outcome := &junitOutcome{Message: item.message, Type: item.rule, Text: item.text()}
		if leak := item.leak(); leak != nil {
			outcome.Type = string(leak.Kind)
			test.Class = junitClass(summary.Processes[leak.Process])
		}
		switch {
		case item.isUnchecked():
			test.Error = outcome
			suite.Errors++
		case item.failing:
			test.Failure = outcome
			suite.Failures++
		default:
			outcome.Type = ""
			test.Skipped = outcome
			suite.Skipped++
		}
		suite.Cases = append(suite.Cases, test)
	}
	suite.Tests = len(suite.Cases)
	return words.EncodeXML(out, junitSuites{Suite: suite})
}

// junitClass has a single dot, at which Jenkins splits it into a package and a class.
func junitClass(process *model.Process) string {
	if process == nil || process.Exe == "" {
		return "memtrack.run"
	}
	return "memtrack." + words.Printable(strings.ReplaceAll(filepath.Base(process.Exe), ".", "_"))
}
