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

// byTest replaces the issue of each failing leak or defect with one for each of its tests.
func byTest(issues []issue, s *view.Summary, repo *view.Repository, o view.Options) (split []issue) {
	key := func(process int, test string) string {
		if test == "" {
			return ""
		}
		return junitClass(s.Processes[process]) + "\x00" + test
	}
	for _, item := range issues {
		add := func(part model.Finding) {
			inTest := newIssue(part, s, repo, o.Full)
			inTest.id = item.id
			split = append(split, inTest)
		}
		switch leak, defect := item.leak(), item.defect(); {
		case item.failing && leak != nil && leak.Tests != nil:
			for _, part := range leak.Split(func(l *model.Leak) string { return key(l.Process, l.Test) }) {
				add(part)
			}
		case item.failing && defect != nil && defect.Tests != nil:
			for _, part := range defectsByTest(defect, key) {
				add(part)
			}
		default:
			split = append(split, item)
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
	var inTest string
	if leak := item.leak(); leak != nil {
		outcome.Type, test.Class, inTest = string(leak.Kind), junitClass(s.Processes[leak.Process]), leak.Test
	} else if defect := item.defect(); defect != nil {
		outcome.Type, test.Class, inTest = string(defect.Kind), junitClass(s.Processes[defect.Process]), defect.Test
	}
	if item.failing && inTest != "" {
		test.Name = words.Printable(inTest)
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
