package ci

import (
	"bytes"
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

const (
	sarifSchema = "https://raw.githubusercontent.com/oasis-tcs/sarif-spec/master/Schemata/sarif-schema-2.1.0.json"
	// sarifIdentity is the key of an issue's id. GitHub computes primaryLocationLineHash, and warns if a log has another.
	sarifIdentity = "memtrackFinding/v1"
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
		Sweep   *model.Sweep  `json:"sweep,omitempty"`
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
	Related      []sarifLocation   `json:"relatedLocations,omitempty"`
	Properties   *sarifProperties  `json:"properties,omitempty"`
}

// sarifProperties has, for scripts, what a result's message says in words.
type sarifProperties struct {
	Kind   model.DefectKind `json:"kind,omitempty"`
	Tests  []string         `json:"tests,omitempty"`
	How    model.How        `json:"lostHow,omitempty"`
	Holder string           `json:"holder,omitempty"`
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
	Message *sarifText        `json:"message,omitempty"`
	Threads []sarifThreadFlow `json:"threadFlows"`
}

type sarifThreadFlow struct {
	Steps []sarifStep `json:"locations"`
}

type sarifStep struct {
	Location sarifLocation `json:"location"`
}

// sarifRules lists the rules of the run's defects, and all the others whether or not the run has an issue of them.
func sarifRules(run *model.Run) (rules []sarifRule) {
	add := func(id, summary, explanation, help string) {
		rules = append(rules, sarifRule{id, sarifText{summary}, sarifText{explanation}, sarifText{help}})
	}
	addClass := func(c *model.Class) { add(c.Rule.ID, c.Rule.Summary, c.Rule.Explanation, c.Rule.Help) }
	const readText = "The run's text report has the details."
	for _, kind := range model.Kinds() {
		addClass(kind.Class())
	}
	add(ruleError, "The leak check could not be made",
		"memtrack could not do its job, so the absence of leaks in this report means nothing.",
		"The message names the cause and the way out.")
	add(ruleIncomplete, "The leak check is incomplete",
		"A process was killed or was still running, so its leaks may have been missed.",
		"Let every process exit by itself before the run ends.")
	add(ruleFailed, "A memory check failed", "The run failed a check for which this report lists no leak.", readText)
	for _, class := range model.OtherClasses() {
		addClass(class)
	}
	for _, check := range model.AllChecks() {
		if slices.ContainsFunc(run.Defects, func(d model.Defect) bool { return d.Own && d.Check() == check }) {
			addClass(check.Class())
		}
	}
	add(ruleMore, "More findings", "The run has more findings than one upload can hold.", readText)
	return rules
}

// SARIF renders a SARIF 2.1.0 log, for code scanning.
func SARIF(out *bytes.Buffer, run *model.Run, o view.Options) error {
	repo := view.FindRepository(o.SourceRoot)
	result := sarifRun{Results: []sarifResult{}}
	result.Tool.Driver.Name, result.Tool.Driver.Rules = "memtrack", sarifRules(run)
	result.Properties.Verdict, result.Properties.Sweep = run.Verdict, run.Sweep
	invocation := sarifInvocation{Successful: true}
	for _, item := range atMost(issuesOf(view.Summarise(run), o, repo), maxIssues) {
		level := "warning"
		if item.failing {
			level = "error"
		}
		if item.isUnchecked() {
			invocation.Successful = false
			notification := sarifNotification{level, sarifMessage(item.message)}
			invocation.Notifications = append(invocation.Notifications, notification)
		}
		added := sarifResult{
			Rule:         item.rule,
			Level:        level,
			Message:      sarifMessage(item.text()),
			Locations:    []sarifLocation{newSARIFLocation(item.path, item.line)},
			Fingerprints: map[string]string{sarifIdentity: item.id},
		}
		if leak := item.leak(); leak != nil {
			added.addLeak(leak, repo)
		} else if defect := item.defect(); defect != nil {
			added.addDefect(defect, repo)
		}
		if failure := item.failure(); failure != nil {
			added.addFlow(failure.Heading(), failure.Stack, repo)
			added.addRelated(blame(repo, failure.Stack), "this allocation was made to fail", repo)
		}
		result.Results = append(result.Results, added)
	}
	result.Invocations = []sarifInvocation{invocation}
	return words.EncodeJSON(out, sarifLog{Schema: sarifSchema, Version: "2.1.0", Runs: []sarifRun{result}})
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

// addLeak adds a leak's stacks and tests. The place of loss, if known, is the result's location and its first flow.
func (r *sarifResult) addLeak(leak *view.Entry, repo *view.Repository) {
	loss := cmp.Or(leak.LostAt, &model.Loss{})
	if leak.Tests != nil || leak.LostAt != nil {
		r.Properties = &sarifProperties{
			Tests: lists.Map(leak.Tests, words.Printable), How: loss.How, Holder: words.Printable(loss.Holder),
		}
	}
	if !loss.IsPlaced() {
		r.addFlow("", leak.Stack, repo)
		return
	}
	r.addFlow(view.LossPhrase(&leak.Leak), loss.Stack, repo)
	r.addFlow("allocated by", leak.Stack, repo)
	r.addRelated(blame(repo, leak.Stack), "allocated here", repo)
}

func (r *sarifResult) addRelated(frame model.Frame, message string, repo *view.Repository) {
	if inRepository(repo, frame) {
		r.Related = append(r.Related, frameLocation(frame, message, repo))
	}
}

// addFlow adds the frames that lie in the repository, outermost first. GitHub shows a stack in no other form.
func (r *sarifResult) addFlow(title string, stack []model.Frame, repo *view.Repository) {
	var steps []sarifStep
	for _, frame := range stack {
		if inRepository(repo, frame) && len(steps) < maxSteps {
			steps = append(steps, sarifStep{frameLocation(frame, words.Label(frame), repo)})
		}
	}
	if steps == nil {
		return
	}
	slices.Reverse(steps)
	flow := sarifCodeFlow{Threads: []sarifThreadFlow{{Steps: steps}}}
	if title != "" {
		flow.Message = new(sarifMessage(words.Printable(title)))
	}
	r.CodeFlows = append(r.CodeFlows, flow)
}

func frameLocation(frame model.Frame, message string, repo *view.Repository) sarifLocation {
	location := newSARIFLocation(repo.Relative(frame.File), frame.Line)
	location.Message = new(sarifMessage(words.Printable(message)))
	return location
}
