package forge

import (
	"context"
	"io"
	"net/http"
	"net/url"
)

// maxComparedFiles is where GitHub's list of the files in a comparison ends.
const maxComparedFiles = 300

// Repository is what a forge tells about commits, with or without a pull request.
type Repository struct{ api *client }

// NewRepository makes no request.
func NewRepository(options Options) *Repository { return &Repository{&client{Options: options}} }

// Parents returns the parents of a commit.
func (r *Repository) Parents(ctx context.Context, commit string) ([]string, error) {
	answer, err := get[struct{ Parents []struct{ SHA string } }](ctx, r.api, "git/commits/"+url.PathEscape(commit))
	var parents []string
	for _, parent := range answer.Parents {
		parents = append(parents, parent.SHA)
	}
	return parents, err
}

// Archive hands the tar.gz of a commit to read, once.
func (r *Repository) Archive(ctx context.Context, commit string, read func(io.Reader) error) error {
	path := "tarball/" + url.PathEscape(commit)
	if r.api.Gitea {
		path = "archive/" + url.PathEscape(commit) + ".tar.gz"
	}
	return r.api.do(ctx, request{method: http.MethodGet, path: path, timeout: archiveTimeout},
		func(answer *http.Response) error { return read(answer.Body) })
}

// Changed lists the files that GitHub finds changed from base to head, and says whether that is all of them.
func (r *Repository) Changed(ctx context.Context, base, head string) (files []ChangedFile, complete bool) {
	answer, err := r.api.compare(ctx, base, head)
	return answer.Files, err == nil && len(answer.Files) < maxComparedFiles
}

type comparison struct {
	MergeBase struct{ SHA string } `json:"merge_base_commit"`
	Files     []ChangedFile
}

func (c *client) compare(ctx context.Context, base, head string) (comparison, error) {
	// Pages are of commits. The first holds the files of the whole comparison.
	return get[comparison](ctx, c, "compare/"+url.PathEscape(base)+"..."+url.PathEscape(head)+"?per_page=1")
}
