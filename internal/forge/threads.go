package forge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/report"
)

const (
	withdrawnLead = "✅ No longer reported. It was:\n\n"
	// textEnd separates what a comment said at first from what was added later.
	textEnd = "\n\n<!-- later -->\n"
)

// thread is a line comment of this step. Its marker names the finding, the text of the line and its number.
type thread struct {
	comment
	finding, lineText string
	// answered is true once a person has replied or resolved it. It is then never deleted.
	answered bool
}

// threadChanges is what brings the line comments in line with the findings.
type threadChanges struct {
	post   []newComment
	edit   []threadEdit
	delete []comment
}

type threadEdit struct {
	comment comment
	body    string
}

// syncThreads keeps one line comment for each new error and warning in the diff.
func (p *Pull) syncThreads(ctx context.Context, plan *Plan, step Step) error {
	if plan.diffErr != nil {
		return plan.diffErr
	}
	all, hasDraft, err := p.lineComments(ctx, step)
	if err != nil {
		return err
	}
	own, err := p.own(ctx, all, step.tag())
	if err != nil {
		return err
	}
	changes := planThreads(plan, step, threadsOf(own, all, step))
	for _, edit := range changes.edit {
		if err := p.edit(ctx, edit.comment, edit.body); err != nil {
			return err
		}
	}
	if err := p.deleteLineComments(ctx, changes.delete); err != nil || len(changes.post) == 0 {
		return err
	}
	if hasDraft {
		return errDraft
	}
	if err := p.postReview(ctx, changes.post); err != nil {
		_, _, _ = p.lineComments(ctx, step) // clears what was left pending; failing that, the next run does
		return err
	}
	return nil
}

func threadsOf(own, all []comment, step Step) []thread {
	var threads []thread
	for _, c := range own {
		t := thread{comment: c}
		marker, _, _ := strings.Cut(strings.TrimPrefix(c.Body, step.tag()), " -->")
		// Forgejo gives back the line's number in the commit that last touched it, so the marker's wins.
		_, _ = fmt.Sscan(marker, &t.finding, &t.lineText, &t.Line) // a short marker leaves the forge's
		// Gitea shows all comments on a line as one conversation, whichever review they are in.
		t.answered = c.Resolver != nil || slices.ContainsFunc(all, func(other comment) bool {
			return other.Path == c.Path && other.Line == c.Line && other.ID > c.ID && !strings.HasPrefix(other.Body, tagStart)
		})
		threads = append(threads, t)
	}
	return threads
}

// planThreads decides about each finding and thread. A comment cannot move: when
// its line does, it is replaced or, if answered, told where the line is now.
func planThreads(plan *Plan, step Step, threads []thread) threadChanges {
	var changes threadChanges
	kept, reported := 0, map[string]bool{}
	for _, f := range plan.faults {
		identity, lineText := digest(f.Fingerprint), digest(f.Excerpt)
		reported[identity] = true
		isInPlace := func(t thread) bool { return t.finding == identity && t.Path == f.File && t.Line == f.Line }
		i := slices.IndexFunc(threads, func(t thread) bool { return isInPlace(t) && (t.answered || t.lineText == lineText) })
		if i < 0 {
			i = slices.IndexFunc(threads, func(t thread) bool { return t.finding == identity && t.answered })
		}
		line := f.Line
		if i >= 0 {
			line = threads[i].Line
		}
		body := fmt.Sprintf("%s%s %s %d -->\n%s", step.tag(), identity, lineText, line, report.Comment(f))
		if i < 0 {
			if plan.diff.Shows(f.File, f.Line) {
				changes.post = append(changes.post, newComment{f.File, f.Line, body})
			}
			continue
		}
		if !isInPlace(threads[i]) {
			body += textEnd + "The line has moved to " + step.Page.Place(f) + "."
		}
		changes.edit = append(changes.edit, threadEdit{threads[i].comment, body})
		threads = slices.Delete(threads, i, i+1)
		kept++
	}
	changes.post = changes.post[:min(len(changes.post), max(0, maxLineComments-kept))]

	for _, t := range threads {
		switch {
		case len(plan.report.Failures) > 0 && !reported[t.finding]:
			// The run did not finish, so the finding may be unseen rather than fixed.
		case t.answered:
			changes.edit = append(changes.edit, threadEdit{t.comment, withdrawn(t.Body)})
		default:
			changes.delete = append(changes.delete, t.comment)
		}
	}
	return changes
}

// withdrawn marks a comment as settled, and keeps its text for the replies to make sense.
func withdrawn(body string) string {
	marker, text, _ := strings.Cut(body, "\n")
	text, _, _ = strings.Cut(strings.TrimPrefix(text, withdrawnLead), textEnd)
	return marker + "\n" + withdrawnLead + text
}
