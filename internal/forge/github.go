package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/report"
)

const annotationsPerRequest = 50

type checkRun struct {
	Name       string      `json:"name,omitempty"`
	HeadSHA    string      `json:"head_sha,omitempty"`
	Conclusion string      `json:"conclusion,omitempty"`
	ExternalID string      `json:"external_id,omitempty"`
	Output     checkOutput `json:"output"`
}

type checkOutput struct {
	Title       string            `json:"title"`
	Summary     string            `json:"summary"`
	Annotations []checkAnnotation `json:"annotations,omitempty"`
}

type checkAnnotation struct {
	Path      string `json:"path"`
	StartLine int    `json:"start_line"`
	EndLine   int    `json:"end_line"`
	Level     string `json:"annotation_level"`
	Title     string `json:"title"`
	Message   string `json:"message"`
}

// syncCheckRun shows the findings that are past the cap on annotations. Those of
// a check run cannot be withdrawn, but a new run of the same name hides the old.
func (p *Pull) syncCheckRun(ctx context.Context, plan *Plan, step Step) error {
	name := "kubevet findings " + digest(step.ID)[:6]
	annotations := checkAnnotations(plan.overflow[:min(len(plan.overflow), maxCheckAnnotations)])
	content := digest(fmt.Sprint(annotations))
	latest, err := get[struct {
		Runs []checkRun `json:"check_runs"`
	}](ctx, p.api, "commits/"+url.PathEscape(p.head)+"/check-runs?filter=latest&check_name="+url.QueryEscape(name))
	if len(annotations) == 0 && len(latest.Runs) == 0 {
		return nil // even after an error: most workflows never need this permission
	}
	if err != nil || slices.ContainsFunc(latest.Runs, func(run checkRun) bool { return run.ExternalID == content }) {
		return err
	}

	// It is neutral because the verdict is the job's.
	run := checkRun{Name: name, HeadSHA: p.head, Conclusion: "neutral"}
	output := checkOutput{
		Title:   fmt.Sprintf("%d more findings", len(plan.overflow)),
		Summary: fmt.Sprintf("GitHub shows ten errors and ten warnings of a step. Here are %d more; the job's log lists all.", len(annotations)),
	}
	next := request{method: http.MethodPost, path: "check-runs"}
	for {
		batch := min(len(annotations), annotationsPerRequest)
		run.Output = output
		run.Output.Annotations, annotations = annotations[:batch], annotations[batch:]
		if len(annotations) == 0 {
			// Only a complete run gets the mark that spares the next job from posting it again.
			run.ExternalID = content
		}
		id, err := write(ctx, p.api, next, run)
		if err != nil || len(annotations) == 0 {
			return err
		}
		run, next = checkRun{}, request{method: http.MethodPatch, path: fmt.Sprintf("check-runs/%d", id), accumulates: true}
	}
}

func checkAnnotations(findings []*finding.Finding) []checkAnnotation {
	annotations := make([]checkAnnotation, len(findings))
	for i, f := range findings {
		level, line := "warning", max(f.Line, 1)
		if f.Severity == finding.Error {
			level = "failure"
		}
		annotations[i] = checkAnnotation{Path: cmp.Or(f.File, "."), StartLine: line, EndLine: line, Level: level, Title: Title(f), Message: report.Describe(f)}
	}
	return annotations
}

// Title heads a finding's annotation.
func Title(f *finding.Finding) string { return "kubevet " + string(f.Rule) }
