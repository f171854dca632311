package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

type review struct {
	ID       int64
	State    string
	Body     string
	User     user
	Comments int `json:"comments_count"`
}

type newReview struct {
	// Without an event the review would stay pending.
	Event    string       `json:"event"`
	CommitID string       `json:"commit_id"`
	Comments []newComment `json:"comments"`
}

type newComment struct {
	Path string `json:"path"`
	Line int    `json:"new_position"`
	Body string `json:"body"`
}

var errDraft = errors.New("the token's user has a review in draft, which posting would publish")

func (p *Pull) reviewPath(id int64) string { return p.path(fmt.Sprintf("/reviews/%d", id)) }

func (p *Pull) reviewComments(ctx context.Context, id int64) ([]comment, error) {
	// This list ignores paging.
	return get[[]comment](ctx, p.api, p.reviewPath(id)+"/comments")
}

// lineComments returns everyone's line comments, oldest first. On the way it
// clears what a failed attempt left pending, which would fail every later review.
func (p *Pull) lineComments(ctx context.Context, step Step) (all []comment, hasDraft bool, err error) {
	reviews, err := list[review](ctx, p.api, p.path("/reviews"))
	if err != nil {
		return nil, false, err
	}
	for _, r := range reviews {
		var comments []comment
		if r.Comments > 0 {
			if comments, err = p.reviewComments(ctx, r.ID); err != nil {
				return nil, false, err
			}
		}
		if r.State != "PENDING" {
			all = append(all, comments...)
			continue
		}
		isDraft, err := p.clearPending(ctx, r, comments, step)
		if err != nil {
			return nil, false, err
		}
		hasDraft = hasDraft || isDraft
	}
	slices.SortFunc(all, func(a, b comment) int { return cmp.Compare(a.ID, b.ID) })
	return all, hasDraft, nil
}

// clearPending deletes a pending review that holds nothing but this step's
// comments. With a personal token it may instead be that person's draft.
func (p *Pull) clearPending(ctx context.Context, r review, comments []comment, step Step) (isDraft bool, err error) {
	if isSelf, err := p.isSelf(ctx, r.User); !isSelf {
		return false, err
	}
	lacks := func(prefix string) bool {
		return slices.ContainsFunc(comments, func(c comment) bool { return !strings.HasPrefix(c.Body, prefix) })
	}
	if r.Body != "" || lacks(tagStart) {
		return true, nil
	}
	if lacks(step.tag()) {
		return false, nil // another step is posting right now
	}
	return false, p.api.remove(ctx, p.reviewPath(r.ID))
}

func (p *Pull) postReview(ctx context.Context, comments []newComment) error {
	_, err := write(ctx, p.api, request{method: http.MethodPost, path: p.path("/reviews")},
		newReview{Event: "COMMENT", CommitID: p.head, Comments: comments})
	return err
}

// deleteLineComments deletes comments one by one, and then each review left empty.
// Deleting a review outright would take people's replies with it.
func (p *Pull) deleteLineComments(ctx context.Context, comments []comment) error {
	var reviews []int64
	for _, c := range comments {
		if err := p.api.remove(ctx, commentPath(c.ID)); err != nil {
			return err
		}
		if !slices.Contains(reviews, c.Review) {
			reviews = append(reviews, c.Review)
		}
	}
	for _, id := range reviews {
		left, err := p.reviewComments(ctx, id)
		if err == nil && len(left) == 0 {
			err = p.api.remove(ctx, p.reviewPath(id))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
