package forge

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"

	"github.com/kubevet/kubevet/internal/report"
)

// maxListedFiles is where GitHub's list of a pull request's files ends.
const maxListedFiles = 3000

// Pull is a pull request at the commit that the run is for.
type Pull struct {
	api    *client
	number int
	head   string

	// Answers that are needed more than once.
	state  *pullState
	files  []ChangedFile
	owners map[string]bool
}

type pullState struct {
	Head struct{ SHA string }
	// MergeBase is Gitea's.
	MergeBase string `json:"merge_base"`
}

// ChangedFile is a file that the pull request touches.
type ChangedFile struct {
	Name string `json:"filename"`
	// Blob, git's name for the content at the head, and Patch are GitHub's.
	Blob  string `json:"sha"`
	Patch string `json:"patch"`
}

// Pull returns the pull request of that number. It makes no request.
func (r *Repository) Pull(number int, head string) *Pull {
	return &Pull{api: r.api, number: number, head: head, owners: map[string]bool{}}
}

func (p *Pull) path(suffix string) string { return fmt.Sprintf("pulls/%d%s", p.number, suffix) }

// errSuperseded means that the forge now describes a newer commit than the run's.
var errSuperseded = errors.New("the pull request has a newer commit")

// current reads the pull request, and fails if it has moved on.
func (p *Pull) current(ctx context.Context) (*pullState, error) {
	if p.state == nil {
		state, err := get[pullState](ctx, p.api, p.path(""))
		if err != nil {
			return nil, err
		}
		p.state = &state
	}
	if p.state.Head.SHA != "" && p.state.Head.SHA != p.head {
		return nil, errSuperseded
	}
	return p.state, nil
}

// MergeBase returns the commit where the head left the base branch, whose tip is given.
func (p *Pull) MergeBase(ctx context.Context, tip string) (string, error) {
	if p.api.Gitea {
		state, err := p.current(ctx)
		if err != nil {
			return "", err
		}
		return state.MergeBase, nil
	}
	answer, err := p.api.compare(ctx, tip, p.head)
	return answer.MergeBase.SHA, err
}

// ReadFile returns a file as the head has it. The error is fs.ErrNotExist when the head has none.
func (p *Pull) ReadFile(ctx context.Context, name string) ([]byte, error) {
	endpoint := "contents/"
	if p.api.Gitea {
		endpoint = "raw/"
	}
	data, err := p.api.download(ctx, endpoint+report.EscapePath(name)+"?ref="+url.QueryEscape(p.head), "application/vnd.github.raw+json")
	if hasStatus(err, http.StatusNotFound) {
		return nil, fs.ErrNotExist
	}
	return data, err
}

// Files lists what the pull request changes, and says whether that is all of it.
func (p *Pull) Files(ctx context.Context) (files []ChangedFile, complete bool, err error) {
	if _, err := p.current(ctx); err != nil {
		return nil, false, err
	}
	if p.files == nil {
		p.files, err = list[ChangedFile](ctx, p.api, p.path("/files"))
	}
	return p.files, err == nil && len(p.files) < maxListedFiles, err
}

// Diff returns the lines that the pull request's Files view shows.
func (p *Pull) Diff(ctx context.Context) (Diff, error) {
	if p.api.Gitea {
		text, err := p.api.download(ctx, p.path(".diff"), "*/*")
		return parseDiff(string(text)), err
	}
	files, _, err := p.Files(ctx)
	diff := Diff{}
	for _, file := range files {
		diff.read(file.Name, file.Patch)
	}
	return diff, err
}
