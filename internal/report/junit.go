package report

import (
	"bytes"
	"encoding/xml"
	"path/filepath"
	"strings"

	"memtrack/internal/model"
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

func renderJUnit(out *bytes.Buffer, run *model.Run, o Options) error {
	suite := junitSuite{Name: "memtrack"}
	processes := summarise(run).processes
	if run.Verdict == model.Clean && len(run.Errors) == 0 {
		// Jenkins takes a file without cases for a failure.
		suite.Cases = append(suite.Cases, junitCase{Class: junitClass(rootOf(run)), Name: "leak check"})
	}
	for _, f := range atMost(findings(run, o, findRepository(o)), maxFindings) {
		// The id is in the name because GitLab keeps only the first case of each name.
		test := junitCase{Class: junitClass(rootOf(run)), Name: f.title + " (" + f.id[:8] + ")"}
		if f.line > 0 {
			test.File, test.Line = printable(f.path), f.line
		}
		outcome := &junitOutcome{Message: f.message, Type: f.rule, Text: f.text()}
		if f.entry != nil {
			outcome.Type = string(f.entry.first.Kind)
			test.Class = junitClass(processes[f.entry.first.Process])
		}
		switch {
		case f.rule == ruleError || f.rule == ruleIncomplete:
			test.Error = outcome
			suite.Errors++
		case f.failing:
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
	return encodeXML(out, junitSuites{Suite: suite})
}

// junitClass has a single dot, at which Jenkins splits it into a package and a class.
func junitClass(process *model.Process) string {
	if process == nil || process.Exe == "" {
		return "memtrack.run"
	}
	return "memtrack." + printable(strings.ReplaceAll(filepath.Base(process.Exe), ".", "_"))
}
