package action

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/git"
)

// FindCheckout gives the folder that holds the job's repository. That is ".", unless
// the checkout step was given a path, of up to three levels, and so left none there.
func (r *Run) FindCheckout() string {
	commits := []string{r.env["GITHUB_SHA"]}
	if pr := r.event.PullRequest; pr != nil {
		// The head goes first: under pull_request_target, GITHUB_SHA is the base.
		commits = []string{pr.Head.SHA, commits[0]}
	}
	isOurs := func(remote string) bool {
		// An SSH address has a colon before the owner.
		remote = strings.ReplaceAll(strings.TrimSuffix(strings.ToLower(remote), ".git"), ":", "/")
		return strings.HasSuffix(remote, "/"+strings.ToLower(r.env["GITHUB_REPOSITORY"]))
	}
	// A job may check out tools or the base as well: the right commit beats the right remote.
	best, bestRank := ".", len(commits)+1
	for _, pattern := range []string{".git", "*/.git", "*/*/.git", "*/*/*/.git"} {
		found, _ := filepath.Glob(pattern) // only a bad pattern is an error
		for _, gitDir := range found {
			if gitDir == ".git" {
				return "."
			}
			repository, err := git.Open(filepath.Dir(gitDir))
			if err != nil {
				continue
			}
			rank := len(commits) + 1
			if commit, _, err := repository.Head(); err == nil && slices.Contains(commits, commit) {
				rank = slices.Index(commits, commit)
			} else if slices.ContainsFunc(repository.Remotes(), isOurs) {
				rank = len(commits)
			}
			if rank < bestRank {
				best, bestRank = filepath.Dir(gitDir), rank
			}
		}
	}
	return best
}
