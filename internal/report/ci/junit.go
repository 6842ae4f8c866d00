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

// JUnit renders a test suite with a case for each issue. A leak that fails the run, and whose test is known, is instead
// the failure of that test.
func JUnit(out *bytes.Buffer, run *model.Run, o view.Options) error {
	suite := junitSuite{Name: "memtrack"}
	summary, repo := view.Summarise(run), view.FindRepository(o.SourceRoot)
	if run.Verdict == model.Clean && len(run.Errors) == 0 {
		// Jenkins takes a file without cases for a failure.
		suite.Cases = append(suite.Cases, junitCase{Class: junitClass(run.Root()), Name: "leak check"})
	}
	// GitLab keeps only the first case of each name, so the leaks of one test share a failure.
	failures := map[[2]string]*junitOutcome{}
	for _, item := range atMost(byTest(issuesOf(summary, o, repo), summary, repo, o), maxIssues) {
		test, outcome := newCase(item, summary)
		name := [2]string{test.Class, test.Name}
		switch {
		case failures[name] != nil:
			failures[name].Text += "\n\n" + outcome.Text
			continue
		case item.isUnchecked():
			test.Error = outcome
			suite.Errors++
		case item.failing:
			test.Failure, failures[name] = outcome, outcome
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

// byTest replaces each failing leak's issue with one for each of its tests.
func byTest(issues []issue, s *view.Summary, repo *view.Repository, o view.Options) (split []issue) {
	testOf := func(leak *model.Leak) string {
		if leak.Test == "" {
			return ""
		}
		return junitClass(s.Processes[leak.Process]) + "\x00" + leak.Test
	}
	for _, item := range issues {
		if leak := item.leak(); leak == nil || !leak.Gating || leak.Tests == nil {
			split = append(split, item)
			continue
		}
		for _, part := range item.leak().Split(testOf) {
			inTest := newIssue(part, s, repo, o.Full)
			inTest.id = item.id
			split = append(split, inTest)
		}
	}
	return split
}

func newCase(item issue, s *view.Summary) (junitCase, *junitOutcome) {
	// The id makes the name unique.
	test := junitCase{Class: junitClass(s.Run.Root()), Name: item.title + " (" + item.id[:8] + ")"}
	if item.line > 0 {
		test.File, test.Line = words.Printable(item.path), item.line
	}
	outcome := &junitOutcome{Message: item.message, Type: item.rule, Text: item.text()}
	if leak := item.leak(); leak != nil {
		outcome.Type, test.Class = string(leak.Kind), junitClass(s.Processes[leak.Process])
		if leak.Gating && leak.Test != "" {
			test.Name = words.Printable(leak.Test)
		}
	}
	return test, outcome
}

// junitClass has a single dot, at which Jenkins splits it into a package and a class.
func junitClass(process *model.Process) string {
	if process == nil || process.Exe == "" {
		return "memtrack.run"
	}
	return "memtrack." + words.Printable(strings.ReplaceAll(filepath.Base(process.Exe), ".", "_"))
}
