package forge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/report"
)

const (
	// MaxAnnotations is how many of each severity GitHub shows for a step.
	MaxAnnotations = 10
	// maxCheckAnnotations keeps a run well under GitHub's 80 writes a minute.
	maxCheckAnnotations = 1000
	maxLineComments     = 50
	// maxBody is under GitHub's 65,536 characters, and the 65,535 bytes of a TEXT column behind Gitea.
	maxBody = 60_000

	tagStart = "<!-- kubevet "
)

// Plan says where each finding of a report is shown.
type Plan struct {
	// Annotations are for workflow commands.
	Annotations []*finding.Finding

	report *finding.Report
	// faults holds the errors and warnings that the base did not have: errors first, then those in the diff.
	faults []*finding.Finding
	// overflow holds the faults that are past the cap on annotations.
	overflow []*finding.Finding
	diff     Diff
	diffErr  error
}

// NewPlan places a report's findings. pull may be nil. reserved counts, by
// severity, the annotations that the caller needs for other things. The suggested findings get none.
func NewPlan(ctx context.Context, pull *Pull, rep *finding.Report, reserved map[finding.Severity]int, suggested map[*finding.Finding]bool) *Plan {
	plan := &Plan{report: rep}
	var fresh []*finding.Finding
	for i := range rep.Findings {
		if f := &rep.Findings[i]; f.Status != finding.Existing {
			fresh = append(fresh, f)
		}
	}
	// On GitHub the diff only decides which findings go first.
	if pull != nil && len(fresh) > 0 && (pull.api.Gitea || len(fresh) > MaxAnnotations) {
		plan.diff, plan.diffErr = pull.Diff(ctx)
	}
	slices.SortStableFunc(fresh, func(a, b *finding.Finding) int { return cmp.Compare(plan.rank(a), plan.rank(b)) })
	used := map[finding.Severity]int{}
	for _, f := range fresh {
		if suggested[f] {
			plan.faults = append(plan.faults, f)
			continue
		}
		used[f.Severity]++
		fits := used[f.Severity]+reserved[f.Severity] <= MaxAnnotations
		if fits {
			plan.Annotations = append(plan.Annotations, f)
		}
		if f.Severity == finding.Notice {
			continue
		}
		plan.faults = append(plan.faults, f)
		if !fits {
			plan.overflow = append(plan.overflow, f)
		}
	}
	return plan
}

func (plan *Plan) rank(f *finding.Finding) int {
	rank := 2 * slices.Index([]finding.Severity{finding.Error, finding.Warning, finding.Notice}, f.Severity)
	if !plan.diff.Shows(f.File, f.Line) {
		rank++
	}
	return rank
}

// isClean reports whether there is nothing that deserves a comment.
func (plan *Plan) isClean() bool {
	// An edit to something that was not checked at all has no diff to show for it.
	isUnchecked := func(f finding.Finding) bool {
		return f.Rule == finding.NotChecked && f.Status == finding.New &&
			slices.ContainsFunc(plan.report.NotChecked, func(gap finding.Gap) bool { return !gap.Partial && gap.Reason == f.Message })
	}
	return !slices.ContainsFunc(plan.report.Findings, isUnchecked) && len(plan.faults)+len(plan.report.Failures)+len(plan.report.Loosened) == 0 && !plan.report.Diff.ChangesAnything()
}

// summary lists findings outside the diff first: if the list is cut, the others are still on their lines.
func (plan *Plan) summary(page report.Page) string {
	var outside, inside []finding.Finding
	for _, f := range plan.report.Findings {
		if plan.diff.Shows(f.File, f.Line) {
			inside = append(inside, f)
		} else {
			outside = append(outside, f)
		}
	}
	reordered := *plan.report
	reordered.Findings = slices.Concat(outside, inside)
	page.Limit = maxBody
	return report.Markdown(&reordered, page)
}

// Step is one kubevet step of a workflow. It touches only what it posted itself.
type Step struct {
	// ID is the same on every run of the step, and differs from that of any other.
	ID   string
	Page report.Page
}

// tag starts everything that a step posts. Only the start of a body counts,
// where neither a quotation nor text from the repository can be.
func (s Step) tag() string { return tagStart + digest(s.ID) + " " }

func digest(parts ...string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// Post brings the pull request in line with the plan. It does all it can, and
// returns a sentence for each thing it could not do.
func (p *Pull) Post(ctx context.Context, plan *Plan, step Step) (trouble []string) {
	if p.api.Token == "" {
		if plan.isClean() {
			return nil
		}
		return []string{"Nothing was posted on the pull request: the token input is empty."}
	}
	// Any other error will come up again below, where it can be put in context.
	if _, err := p.current(ctx); errors.Is(err, errSuperseded) {
		return []string{"Nothing was posted on the pull request: it has a newer commit, and that one's run reports on it."}
	}
	attempt := func(what, permission string, err error) {
		if err == nil {
			return
		}
		text := fmt.Sprintf("Could not update %s: %v.", what, err)
		if isRefusal(err) {
			text += " The token needs " + permission + "."
		}
		trouble = append(trouble, text)
	}
	if p.api.Gitea {
		attempt("the line comments", `"pull-requests: write" (a personal token: write:repository and write:issue)`, p.syncThreads(ctx, plan, step))
		attempt("the summary comment", `"issues: write" (a personal token: write:issue)`, p.syncSummary(ctx, plan, step))
		return trouble
	}
	const forks = ", which runs from forks and Dependabot do not get"
	// The summary goes first, as a long check run could use up the rate limit.
	attempt("the summary comment", `"pull-requests: write"`+forks, p.syncSummary(ctx, plan, step))
	attempt(fmt.Sprintf("the check run for %d more annotations", len(plan.overflow)), `"checks: write"`+forks, p.syncCheckRun(ctx, plan, step))
	return trouble
}
