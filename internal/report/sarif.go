package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
)

// The part of SARIF 2.1.0 that code scanning reads.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		ColumnKind  string            `json:"columnKind"`
		Results     []sarifResult     `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version,omitempty"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID               finding.Rule `json:"id"`
		ShortDescription sarifText    `json:"shortDescription"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifInvocation struct {
		ExecutionSuccessful bool                `json:"executionSuccessful"`
		Notifications       []sarifNotification `json:"toolExecutionNotifications,omitempty"`
	}
	sarifNotification struct {
		Level   string    `json:"level"`
		Message sarifText `json:"message"`
	}
	sarifResult struct {
		RuleID              finding.Rule      `json:"ruleId"`
		Level               string            `json:"level"`
		Message             sarifText         `json:"message"`
		Locations           []sarifLocation   `json:"locations,omitempty"`
		Related             []sarifLocation   `json:"relatedLocations,omitempty"`
		PartialFingerprints map[string]string `json:"partialFingerprints,omitempty"`
		BaselineState       string            `json:"baselineState,omitempty"`
		Fixes               []sarifFix        `json:"fixes,omitempty"`
	}
	sarifFix struct {
		Description sarifText     `json:"description"`
		Changes     []sarifChange `json:"artifactChanges"`
	}
	sarifChange struct {
		Artifact     sarifArtifact      `json:"artifactLocation"`
		Replacements []sarifReplacement `json:"replacements"`
	}
	sarifArtifact struct {
		URI string `json:"uri"`
	}
	sarifReplacement struct {
		// A region without columns is whole lines, but for the last line break.
		Deleted struct {
			StartLine int `json:"startLine"`
			EndLine   int `json:"endLine"`
		} `json:"deletedRegion"`
		Inserted sarifText `json:"insertedContent"`
	}
	sarifLocation struct {
		// ID keeps related locations distinct, as the format demands.
		ID       int        `json:"id,omitempty"`
		Message  *sarifText `json:"message,omitempty"`
		Physical struct {
			Artifact sarifArtifact `json:"artifactLocation"`
			Region   struct {
				StartLine   int `json:"startLine"`
				StartColumn int `json:"startColumn,omitempty"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
)

func sarif(rep *finding.Report, version string) sarifLog {
	invocation := sarifInvocation{ExecutionSuccessful: len(rep.Failures) == 0}
	notify := func(level string, texts []string) {
		for _, text := range texts {
			invocation.Notifications = append(invocation.Notifications, sarifNotification{level, sarifMessage(Plain(text))})
		}
	}
	notify("error", rep.Failures)
	notify("warning", rep.Loosened)
	notify("note", rep.Notes)

	run := sarifRun{Invocations: []sarifInvocation{invocation}, ColumnKind: "unicodeCodePoints", Results: make([]sarifResult, len(rep.Findings))}
	for i := range rep.Findings {
		run.Results[i] = sarifResultOf(&rep.Findings[i])
	}
	run.Tool.Driver = sarifDriver{Name: "kubevet", Version: version}
	rules := finding.Rules()
	for _, rule := range slices.Sorted(maps.Keys(rules)) {
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, sarifRule{rule, sarifText{rules[rule]}})
	}
	return sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}}
}

func sarifResultOf(f *finding.Finding) sarifResult {
	result := sarifResult{RuleID: f.Rule, Level: string(f.Severity), Message: sarifMessage(Describe(f))}
	if f.Severity == finding.Notice {
		result.Level = "note"
	}
	switch f.Status {
	case finding.New:
		result.BaselineState = "new"
	case finding.Existing:
		result.BaselineState = "unchanged"
	}
	if f.Fingerprint != "" {
		result.PartialFingerprints = map[string]string{"kubevet/v1": f.Fingerprint}
	}
	if f.File != "" {
		result.Locations = []sarifLocation{sarifLocationOf(f.Place)}
	}
	for i, other := range f.Related {
		if other.File != "" {
			location := sarifLocationOf(finding.Place{File: other.File, Line: other.Line})
			location.ID, location.Message = i+1, new(sarifMessage(Plain(Clip(other.Message, maxMessage))))
			result.Related = append(result.Related, location)
		}
	}
	if f.Fix != nil {
		replacement := sarifReplacement{Inserted: sarifText{f.Fix.Text}}
		replacement.Deleted.StartLine, replacement.Deleted.EndLine = f.Fix.Line, f.Fix.EndLine
		change := sarifChange{sarifArtifact{EscapePath(f.Fix.File)}, []sarifReplacement{replacement}}
		result.Fixes = []sarifFix{{sarifText{"The edit that kubevet check --fix makes"}, []sarifChange{change}}}
	}
	return result
}

func sarifLocationOf(place finding.Place) (location sarifLocation) {
	location.Physical.Artifact.URI = EscapePath(place.File)
	location.Physical.Region.StartLine, location.Physical.Region.StartColumn = max(place.Line, 1), place.Column
	return location
}

// sarifMessage breaks "](", since even SARIF's plain text reads [text](address) as a link.
func sarifMessage(text string) sarifText {
	return sarifText{strings.ReplaceAll(text, "](", "] (")}
}
