package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/report"
)

// reviewComment is one on lines of a GitHub pull request.
type reviewComment struct {
	ID      int64 `json:"id,omitempty"`
	ReplyTo int64 `json:"in_reply_to_id,omitempty"`
	User    user  `json:"user,omitzero"`

	Path string `json:"path"`
	// Line is the last of its lines. GitHub moves it along with each push, and clears it once the line is edited.
	Line      int    `json:"line"`
	Side      string `json:"side"`
	StartLine int    `json:"start_line,omitempty"`
	StartSide string `json:"start_side,omitempty"`
	Body      string `json:"body"`
}

type suggestionReview struct {
	Event    string          `json:"event"`
	CommitID string          `json:"commit_id"`
	Body     string          `json:"body"`
	Comments []reviewComment `json:"comments"`
}

// Suggest puts the fixes that lie in the diff on a GitHub pull request, as one review. It returns the
// findings that now have a suggestion, which need no annotation, and a sentence if it could not post the others.
func (p *Pull) Suggest(ctx context.Context, rep *finding.Report, step Step) (suggested map[*finding.Finding]bool, trouble []string) {
	if p.api.Gitea || p.api.Token == "" {
		return nil, nil
	}
	var fixable []*finding.Finding
	for _, severity := range []finding.Severity{finding.Error, finding.Warning} {
		for i := range rep.Findings {
			if f := &rep.Findings[i]; f.Fix != nil && f.Severity == severity {
				fixable = append(fixable, f)
			}
		}
	}
	suggested = map[*finding.Finding]bool{}
	err := p.syncSuggestions(ctx, fixable, len(rep.Failures) == 0, step, suggested)
	// Post speaks of a newer commit and of a token that may not write, which stop the summary comment too.
	if err != nil && len(suggested) < len(fixable) && !errors.Is(err, errSuperseded) && !isRefusal(err) {
		trouble = []string{fmt.Sprintf("Could not post the fixes as suggestions: %v.", err)}
	}
	return suggested, trouble
}

// syncSuggestions marks each finding whose suggestion stands. Only a complete run withdraws any.
func (p *Pull) syncSuggestions(ctx context.Context, fixable []*finding.Finding, isComplete bool, step Step, suggested map[*finding.Finding]bool) error {
	if _, err := p.current(ctx); err != nil {
		return err
	}
	all, err := list[reviewComment](ctx, p.api, p.path("/comments"))
	if err != nil {
		return err
	}
	standing, err := p.standingSuggestions(ctx, all, step)
	if err != nil {
		return err
	}
	var diff Diff
	if len(fixable) > 0 {
		if diff, err = p.Diff(ctx); err != nil {
			return err
		}
	}
	review := suggestionReview{Event: "COMMENT", CommitID: p.head, Body: step.tag() + "review -->\nkubevet checked that each of these edits clears its finding and adds none."}
	var posted []*finding.Finding
	isPlaced := map[finding.Fix]bool{} // a batch takes one suggestion for each line
	for _, f := range fixable {
		if isPlaced[*f.Fix] || len(isPlaced) == maxLineComments || !diff.ShowsAll(f.Fix.File, f.Fix.Line, f.Fix.EndLine) {
			continue
		}
		isPlaced[*f.Fix] = true
		wanted := suggestionFor(f, step)
		if i := slices.IndexFunc(standing, wanted.isSame); i >= 0 {
			suggested[f], standing = true, slices.Delete(standing, i, i+1)
		} else {
			review.Comments, posted = append(review.Comments, wanted), append(posted, f)
		}
	}
	if len(posted) > 0 {
		if _, err := write(ctx, p.api, request{method: http.MethodPost, path: p.path("/reviews")}, review); err != nil {
			return err
		}
	}
	for _, f := range posted {
		suggested[f] = true
	}
	for _, stale := range standing {
		if isComplete && !slices.ContainsFunc(all, func(other reviewComment) bool { return other.ReplyTo == stale.ID }) {
			if err := p.api.remove(ctx, fmt.Sprintf("pulls/comments/%d", stale.ID)); err != nil {
				return err
			}
		}
	}
	return nil
}

// standingSuggestions picks the step's own comments that can still be applied. GitHub folds the others away.
func (p *Pull) standingSuggestions(ctx context.Context, all []reviewComment, step Step) (standing []reviewComment, err error) {
	for _, c := range all {
		if c.Line == 0 || !strings.HasPrefix(c.Body, step.tag()) {
			continue
		}
		isOwn, err := p.isSelf(ctx, c.User)
		if err != nil {
			return nil, err
		}
		if isOwn {
			standing = append(standing, c)
		}
	}
	return standing, nil
}

func suggestionFor(f *finding.Finding, step Step) reviewComment {
	c := reviewComment{Path: f.Fix.File, Line: f.Fix.EndLine, Side: "RIGHT",
		Body: fmt.Sprintf("%s%s -->\n%s", step.tag(), digest(f.Fix.Old, f.Fix.Text), report.Suggestion(f))}
	if f.Fix.Line < f.Fix.EndLine { // GitHub refuses a range of one line
		c.StartLine, c.StartSide = f.Fix.Line, "RIGHT"
	}
	return c
}

// isSame reports whether two comments suggest the same edit of the same lines.
func (c reviewComment) isSame(other reviewComment) bool {
	marker, _, _ := strings.Cut(c.Body, "\n")
	return c.Path == other.Path && c.Line == other.Line && strings.HasPrefix(other.Body, marker)
}
