package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

type user struct{ Login string }

// comment is one in the conversation or, on Gitea, on a line.
type comment struct {
	ID   int64
	Body string
	User user
	// The rest is set for line comments.
	Path     string
	Line     int   `json:"position"`
	Review   int64 `json:"pull_request_review_id"`
	Resolver *user
}

type commentBody struct {
	Body string `json:"body"`
}

func commentPath(id int64) string { return fmt.Sprintf("issues/comments/%d", id) }

// syncSummary keeps one comment up to date. A clean pull request gets none, unless it has one from before.
func (p *Pull) syncSummary(ctx context.Context, plan *Plan, step Step) error {
	path := fmt.Sprintf("issues/%d/comments", p.number)
	marker := step.tag() + "summary -->"
	comments, err := list[comment](ctx, p.api, path)
	if err == nil {
		comments, err = p.own(ctx, comments, marker)
	}
	if err != nil {
		return err
	}
	body := marker + "\n" + plan.summary(step.Page)
	if len(comments) == 0 {
		if !plan.isClean() {
			_, err = write(ctx, p.api, request{method: http.MethodPost, path: path}, commentBody{body})
		}
		return err
	}
	// Two runs at once can each have made one.
	for _, extra := range comments[1:] {
		if err := p.api.remove(ctx, commentPath(extra.ID)); err != nil {
			return err
		}
	}
	return p.edit(ctx, comments[0], body)
}

// edit changes a comment's body, unless that would change nothing.
func (p *Pull) edit(ctx context.Context, c comment, body string) error {
	if strings.TrimSpace(c.Body) == strings.TrimSpace(body) {
		return nil
	}
	_, err := write(ctx, p.api, request{method: http.MethodPatch, path: commentPath(c.ID)}, commentBody{body})
	return err
}

// own picks the comments that start with prefix and that the token's user wrote.
func (p *Pull) own(ctx context.Context, comments []comment, prefix string) ([]comment, error) {
	var own []comment
	for _, c := range comments {
		if !strings.HasPrefix(c.Body, prefix) {
			continue
		}
		isOwn, err := p.isSelf(ctx, c.User)
		if err != nil {
			return nil, err
		}
		if isOwn {
			own = append(own, c)
		}
	}
	return own, nil
}

// isSelf reports whether the token acts as this user. Most tokens may not ask for their own name.
func (p *Pull) isSelf(ctx context.Context, author user) (bool, error) {
	if isSelf, known := p.owners[author.Login]; known {
		return isSelf, nil
	}
	self, err := get[user](ctx, p.api, "/user")
	isSelf := self.Login == author.Login
	switch {
	case isRefusal(err) && p.api.Gitea:
		// Unless they administer the repository, users may look up only their own permission.
		_, err = get[struct{}](ctx, p.api, "collaborators/"+url.PathEscape(author.Login)+"/permission")
		isSelf = err == nil
	case isRefusal(err):
		// It is an app's token, and no person's name ends like this.
		isSelf = strings.HasSuffix(author.Login, "[bot]")
	}
	if err != nil && !isRefusal(err) {
		return false, err
	}
	p.owners[author.Login] = isSelf
	return isSelf, nil
}
