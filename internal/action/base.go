package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/kubevet/kubevet/internal/forge"
	"github.com/kubevet/kubevet/internal/git"
	"github.com/kubevet/kubevet/internal/repo"
	"github.com/kubevet/kubevet/internal/report"
)

var (
	errNoAPI     = errors.New("GITHUB_API_URL or GITHUB_REPOSITORY is not set")
	errElsewhere = errors.New("the checkout is not the pull request's head or merge commit")
)

// checkout is the commit that the job has checked out.
type checkout struct {
	// repository is nil when there is no .git, as after a checkout on a runner without git.
	repository *git.Repository
	commit     string
	// mergedInto is the base branch's tip, when commit is GitHub's merge of the head into it.
	mergedInto string
	// isElsewhere marks a checkout that does not hold the pull request, as pull_request_target gives by default.
	isElsewhere bool
}

func (r *Run) locate(ctx context.Context, head *repo.Tree) *checkout {
	if r.checkout != nil {
		return r.checkout
	}
	c := &checkout{commit: r.env["GITHUB_SHA"]}
	r.checkout = c
	var parents []string
	if repository, err := git.Open(head.Root()); err == nil {
		if commit, commitParents, err := repository.Head(); err == nil {
			c.repository, c.commit, parents = repository, commit, commitParents
		}
	}
	pr := r.event.PullRequest
	if pr == nil || c.commit == pr.Head.SHA {
		return c
	}
	if c.repository == nil && r.api != nil && c.commit != "" {
		parents, _ = r.api.Parents(ctx, c.commit) // without them there is no base, which Base reports
	}
	if len(parents) == 2 && parents[1] == pr.Head.SHA {
		c.mergedInto = parents[0]
		return c
	}
	c.isElsewhere = c.commit == pr.Base.SHA || r.env["GITHUB_EVENT_NAME"] == "pull_request_target" && c.commit == r.env["GITHUB_SHA"]
	return c
}

// Base compares the checkout with what the pull request or merge group started
// from: from local objects if they are there, else from the forge's archive. It
// returns nil for other events, or when the settings ask for no comparison.
func (r *Run) Base(ctx context.Context, head *repo.Tree, files []string) (*git.Base, error) {
	if r.event.PullRequest == nil && r.event.MergeGroup == nil || !r.settings.OnlyNew {
		return nil, nil
	}
	c := r.locate(ctx, head)
	commit, err := r.baseCommit(ctx, c)
	if err != nil {
		return nil, withAdvice(err)
	}
	localErr := errors.New("there is no .git")
	if c.repository != nil {
		base, err := c.repository.BaseAt(ctx, commit, head, files)
		if localErr = err; err == nil {
			return base, nil
		}
	}
	base, err := r.downloadBase(ctx, commit, head, files)
	if err != nil {
		return nil, withAdvice(fmt.Errorf("commit %s could not be read from the checkout (%w), nor downloaded: %w", report.ShortCommit(commit), localErr, err))
	}
	return base, nil
}

func withAdvice(err error) error {
	if errors.Is(err, errElsewhere) {
		return err
	}
	return fmt.Errorf(`%w; pass a token with "contents: read", or check out with "fetch-depth: 0"`, err)
}

// baseCommit finds the commit from which the checkout differs by just the pull request.
func (r *Run) baseCommit(ctx context.Context, c *checkout) (string, error) {
	pr := r.event.PullRequest
	if pr == nil {
		return r.event.MergeGroup.BaseSHA, nil
	}
	if c.mergedInto != "" {
		return c.mergedInto, nil
	}
	if c.isElsewhere {
		return "", errElsewhere
	}
	if c.repository != nil {
		commit, err := c.repository.MergeBase(ctx, pr.Base.SHA)
		if err == nil && commit == c.commit && commit != pr.Head.SHA {
			return "", errElsewhere // it is an older commit of the base branch
		}
		if err == nil {
			return commit, nil
		}
	}
	if c.commit != pr.Head.SHA {
		return "", errElsewhere
	}
	commit, err := "", errNoAPI
	if r.pull != nil {
		commit, err = r.pull.MergeBase(ctx, pr.Base.SHA)
	}
	if commit = cmp.Or(commit, pr.MergeBase); commit != "" {
		return commit, nil
	}
	return "", fmt.Errorf("the merge base is unknown: %w", cmp.Or(err, errors.New("the forge names none")))
}

func (r *Run) downloadBase(ctx context.Context, commit string, head *repo.Tree, files []string) (base *git.Base, err error) {
	if r.api == nil {
		return nil, errNoAPI
	}
	touched := sync.OnceValue(func() []forge.ChangedFile { return r.touched(ctx, commit) })
	isUntouched := func(name string) bool {
		return len(touched()) > 0 && !slices.ContainsFunc(touched(), func(file forge.ChangedFile) bool { return file.Name == name })
	}
	err = r.api.Archive(ctx, commit, func(archive io.Reader) (err error) {
		base, err = git.BaseFromArchive(ctx, commit, archive, head, files, isUntouched)
		return err
	})
	return base, err
}

// touched lists all that sets the checkout's commit apart from the base, or nothing if that cannot be told.
func (r *Run) touched(ctx context.Context, base string) []forge.ChangedFile {
	var files []forge.ChangedFile
	var complete bool
	if c := r.checkout; r.pull == nil {
		files, complete = r.api.Changed(ctx, base, c.commit)
	} else if c.mergedInto != "" || c.commit == r.event.PullRequest.Head.SHA {
		files, complete, _ = r.pull.Files(ctx)
	}
	if !complete {
		return nil
	}
	return files
}
