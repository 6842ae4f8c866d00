package report

import (
	"bytes"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/model"
)

const (
	sarifSchema = "https://raw.githubusercontent.com/oasis-tcs/sarif-spec/master/Schemata/sarif-schema-2.1.0.json"
	// maxSteps keeps the code flows of deep recursions within the size of an upload.
	maxSteps = 50
)

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name  string      `json:"name"`
			Rules []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	Invocations []sarifInvocation `json:"invocations"`
	Results     []sarifResult     `json:"results"`
	Properties  struct {
		Verdict model.Verdict `json:"verdict"`
	} `json:"properties"`
}

type sarifRule struct {
	ID    string    `json:"id"`
	Short sarifText `json:"shortDescription"`
	Full  sarifText `json:"fullDescription"`
	Help  sarifText `json:"help"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifInvocation struct {
	Successful    bool                `json:"executionSuccessful"`
	Notifications []sarifNotification `json:"toolExecutionNotifications,omitempty"`
}

type sarifNotification struct {
	Level   string    `json:"level"`
	Message sarifText `json:"message"`
}

type sarifResult struct {
	Rule         string            `json:"ruleId"`
	Level        string            `json:"level"`
	Message      sarifText         `json:"message"`
	Locations    []sarifLocation   `json:"locations"`
	Fingerprints map[string]string `json:"partialFingerprints"`
	CodeFlows    []sarifCodeFlow   `json:"codeFlows,omitempty"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI  string `json:"uri"`
			Base string `json:"uriBaseId,omitempty"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region"`
	} `json:"physicalLocation"`
	Message *sarifText `json:"message,omitempty"`
}

type sarifCodeFlow struct {
	Threads []sarifThreadFlow `json:"threadFlows"`
}

type sarifThreadFlow struct {
	Steps []sarifStep `json:"locations"`
}

type sarifStep struct {
	Location sarifLocation `json:"location"`
}

func newSARIFRule(id, short, full, help string) sarifRule {
	return sarifRule{ID: id, Short: sarifText{short}, Full: sarifText{full}, Help: sarifText{help}}
}

func sarifRules() []sarifRule {
	const accept = " To accept it for now, add it to the baseline with --write-baseline."
	const readText = "The run's text report has the details."
	return []sarifRule{
		newSARIFRule(leakRule(model.Definite), "Memory leak",
			"When the program ended, nothing pointed to a block that was allocated here.",
			"Free the block before the last pointer to it goes away."+accept),
		newSARIFRule(leakRule(model.Indirect), "Memory held only by leaked memory",
			"When the program ended, only lost blocks pointed to a block that was allocated here.",
			"Fix the definite leak that holds this block, and free the block with it."+accept),
		newSARIFRule(leakRule(model.Possible), "Possible memory leak",
			"When the program ended, only pointers into its middle reached a block that was allocated here.",
			"Free the block, or keep a pointer to its start."+accept),
		newSARIFRule(leakRule(model.Reachable), "Memory still in use at exit",
			"When the program ended, it could still have freed a block that was allocated here.",
			"Free the block before the program ends."+accept),
		newSARIFRule(leakRule(model.Unfreed), "Memory not freed",
			"A block that was allocated here was not freed, and was not judged: the process was killed or the run was sampled.",
			"Let the process exit by itself, in an exact run, to learn whether the block is lost."),
		newSARIFRule(ruleError, "The leak check could not be made",
			"memtrack could not do its job, so the absence of leaks in this report means nothing.",
			"The message names the cause and the way out."),
		newSARIFRule(ruleIncomplete, "The leak check is incomplete",
			"A process was killed or was still running, so its leaks may have been missed.",
			"Let every process exit by itself before the run ends."),
		newSARIFRule(ruleFailed, "A memory check failed", "The run failed a check for which this report lists no leak.", readText),
		newSARIFRule(ruleBudget, "Heap budget exceeded", "A process went over --max-peak or --max-allocations.", "Allocate less at this site, or raise the budget."),
		newSARIFRule(ruleGrowth, "Memory grows with each iteration", "The live bytes of a site keep rising in a marked loop.", "Free the blocks, or bound what holds them."),
		newSARIFRule(ruleMore, "More findings", "The run has more findings than one upload can hold.", readText),
	}
}

func renderSARIF(out *bytes.Buffer, run *model.Run, o Options) error {
	repo := findRepository(o)
	result := sarifRun{Results: []sarifResult{}}
	result.Tool.Driver.Name, result.Tool.Driver.Rules = "memtrack", sarifRules()
	result.Properties.Verdict = run.Verdict
	invocation := sarifInvocation{Successful: true}
	for _, f := range atMost(findings(run, o, repo), maxFindings) {
		level := "warning"
		if f.failing {
			level = "error"
		}
		if f.rule == ruleError || f.rule == ruleIncomplete {
			invocation.Successful = false
			invocation.Notifications = append(invocation.Notifications, sarifNotification{level, sarifMessage(f.message)})
		}
		result.Results = append(result.Results, sarifResult{
			Rule:         f.rule,
			Level:        level,
			Message:      sarifMessage(f.text()),
			Locations:    []sarifLocation{newSARIFLocation(f.path, f.line)},
			Fingerprints: map[string]string{"primaryLocationLineHash": f.id + ":1"},
			CodeFlows:    codeFlows(f.entry, repo),
		})
	}
	result.Invocations = []sarifInvocation{invocation}
	return encodeJSON(out, sarifLog{Schema: sarifSchema, Version: "2.1.0", Runs: []sarifRun{result}})
}

// sarifMessage escapes what SARIF would read as a placeholder, {0}, or as a link, [text](target).
func sarifMessage(text string) sarifText {
	text = strings.NewReplacer("{", "{{", "}", "}}").Replace(text)
	if strings.Contains(text, "](") {
		text = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`).Replace(text)
	}
	return sarifText{text}
}

func newSARIFLocation(path string, line int) sarifLocation {
	var location sarifLocation
	// A colon in the first segment would make it a scheme.
	uri := strings.ReplaceAll((&url.URL{Path: path}).EscapedPath(), ":", "%3A")
	if filepath.IsAbs(path) {
		location.Physical.Artifact.URI = "file://" + uri
	} else {
		location.Physical.Artifact.URI, location.Physical.Artifact.Base = uri, "%SRCROOT%"
	}
	location.Physical.Region.StartLine = max(1, line)
	return location
}

// codeFlows gives the frames that lie in the repository, outermost first: the only form of a stack that GitHub shows.
func codeFlows(e *entry, repo *repository) []sarifCodeFlow {
	if e == nil {
		return nil
	}
	var steps []sarifStep
	for _, frame := range e.first.Stack {
		if frame.Own && hasLine(frame) && repo.relative(frame.File) != "" && len(steps) < maxSteps {
			location, name := newSARIFLocation(repo.relative(frame.File), frame.Line), sarifMessage(printable(label(frame)))
			location.Message = &name
			steps = append(steps, sarifStep{location})
		}
	}
	if steps == nil {
		return nil
	}
	slices.Reverse(steps)
	return []sarifCodeFlow{{Threads: []sarifThreadFlow{{Steps: steps}}}}
}
