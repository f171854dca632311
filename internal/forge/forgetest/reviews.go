package forgetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// ReviewComment is a comment on lines of the pull request.
type ReviewComment struct {
	Comment
	ReplyTo   int64  `json:"in_reply_to_id,omitempty"`
	Path      string `json:"path"`
	Line      int    `json:"line,omitempty"`
	Side      string `json:"side"`
	StartLine int    `json:"start_line,omitempty"`
	StartSide string `json:"start_side,omitempty"`
	// commit is the one that its lines are in.
	commit string
}

func (g *GitHub) routeReviews(route func(method, path, permission string, handle http.HandlerFunc)) {
	route("POST", "pulls/7/reviews", "pull-requests", g.writeReview)
	route("GET", "pulls/7/comments", "", func(w http.ResponseWriter, r *http.Request) {
		now := make([]ReviewComment, len(g.ReviewComments))
		for i, c := range g.ReviewComments {
			now[i] = g.atHead(*c)
		}
		page(w, r, now)
	})
	route("DELETE", "pulls/comments/{id}", "pull-requests", func(w http.ResponseWriter, r *http.Request) {
		g.ReviewComments = slices.DeleteFunc(g.ReviewComments, func(c *ReviewComment) bool { return fmt.Sprint(c.ID) == r.PathValue("id") })
		w.WriteHeader(http.StatusNoContent)
	})
}

// writeReview takes all of a review's comments or none.
func (g *GitHub) writeReview(w http.ResponseWriter, r *http.Request) {
	var sent struct {
		Event, Body string
		CommitID    string `json:"commit_id"`
		Comments    []*ReviewComment
	}
	if err := json.NewDecoder(r.Body).Decode(&sent); err != nil || sent.Event != "COMMENT" || sent.Body == "" || sent.CommitID != g.Commit("change") {
		Refuse(w, http.StatusUnprocessableEntity, "A review that comments needs a body and a commit of the pull request")
		return
	}
	hunks := map[string][]hunk{}
	for _, file := range g.changedFiles("main...change") {
		hunks[file["filename"]] = hunksOf(file["patch"])
	}
	for _, c := range sent.Comments {
		if refusal := c.refusal(hunks[c.Path]); refusal != "" {
			Refuse(w, http.StatusUnprocessableEntity, refusal)
			return
		}
	}
	for _, c := range sent.Comments {
		g.lastID++
		c.ID, c.User.Login, c.commit = g.lastID, Bot, sent.CommitID
	}
	g.ReviewComments = append(g.ReviewComments, sent.Comments...)
	reply(w, http.StatusOK, map[string]int64{"id": g.lastID})
}

func (c *ReviewComment) refusal(hunks []hunk) string {
	holds := func(h hunk) bool { return h.first <= cmp.Or(c.StartLine, c.Line) && c.Line < h.first+h.count }
	switch {
	case c.Body == "" || utf8.RuneCountInString(c.Body) > 65536:
		return "Body is missing or too long (maximum is 65536 characters)"
	case c.StartLine >= c.Line:
		return "Start line must precede the end line"
	case c.Side != "RIGHT" || c.StartLine > 0 && c.StartSide != "RIGHT":
		return "A suggestion cannot be applied on deleted lines"
	case !slices.ContainsFunc(hunks, holds):
		return "Line could not be resolved"
	}
	return ""
}

type hunk struct{ oldFirst, oldCount, first, count int }

var hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

func hunksOf(patch string) (hunks []hunk) {
	for _, match := range hunkHeader.FindAllStringSubmatch(patch, -1) {
		number := func(i int) int {
			n, _ := strconv.Atoi(cmp.Or(match[i], "1")) // it matched as digits
			return n
		}
		hunks = append(hunks, hunk{number(1), number(2), number(3), number(4)})
	}
	return hunks
}

// atHead moves a comment along with its lines. One whose lines were edited is outdated, and has none.
func (g *GitHub) atHead(c ReviewComment) ReviewComment {
	shift := 0
	for _, h := range hunksOf(g.Origin.Git("diff", "-U0", c.commit, "change", "--", c.Path)) {
		switch last := h.oldFirst + max(h.oldCount, 1) - 1; {
		case last < cmp.Or(c.StartLine, c.Line):
			shift += h.count - h.oldCount
		case h.oldFirst < c.Line || h.oldFirst == c.Line && h.oldCount > 0:
			c.StartLine, c.Line = 0, 0
			return c
		}
	}
	if c.Line += shift; c.StartLine > 0 {
		c.StartLine += shift
	}
	return c
}

// Reply answers a review comment.
func (g *GitHub) Reply(to *ReviewComment, login, body string) {
	g.lastID++
	answer := *to
	answer.ID, answer.ReplyTo, answer.User.Login, answer.Body = g.lastID, to.ID, login, body
	g.ReviewComments = append(g.ReviewComments, &answer)
}

var suggestionStart = regexp.MustCompile("(?m)^(```+)suggestion\n")

// CommitSuggestion does what the button on a comment does.
func (g *GitHub) CommitSuggestion(comment *ReviewComment) {
	g.t.Helper()
	c, start := g.atHead(*comment), suggestionStart.FindStringSubmatchIndex(comment.Body)
	if c.Line == 0 || start == nil {
		g.t.Fatalf("this comment is outdated or suggests nothing:\n%s", c.Body)
	}
	text, _, _ := strings.Cut(c.Body[start[1]:], "\n"+c.Body[start[2]:start[3]])
	lines := strings.Split(string(g.Origin.Output("show", "change:"+c.Path)), "\n")
	g.Origin.Commit(c.Path, strings.Join(slices.Replace(lines, cmp.Or(c.StartLine, c.Line)-1, c.Line, text), "\n"))
}
