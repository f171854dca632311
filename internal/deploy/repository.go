package deploy

import (
	"slices"
	"strings"
)

// Repository holds the names under which a source means the files at hand.
type Repository struct {
	// IDs holds RepositoryID of each of its URLs.
	IDs []string
	// Branches holds the names of the working tree, besides the usual ones.
	Branches []string
}

// HasURL reports whether a URL names this repository.
func (r Repository) HasURL(url string) bool { return slices.Contains(r.IDs, RepositoryID(url)) }

// IsWorkingTree reports whether a revision stands for the files at hand.
func (r Repository) IsWorkingTree(revision string) bool {
	revision = strings.TrimPrefix(revision, "refs/heads/")
	return slices.Contains([]string{"", "HEAD", "main", "master"}, revision) || slices.Contains(r.Branches, revision)
}

// RepositoryID reduces a git URL to host/owner/name, whatever its scheme, user, port and case.
func RepositoryID(url string) string {
	url = strings.ToLower(strings.TrimSpace(url))
	_, rest, hasScheme := strings.Cut(url, "://")
	if !hasScheme {
		rest = strings.Replace(url, ":", "/", 1) // git@host:owner/name
	}
	host, name, _ := strings.Cut(rest, "/")
	host, _, _ = strings.Cut(host[strings.LastIndexByte(host, '@')+1:], ":")
	return host + "/" + strings.TrimSuffix(strings.Trim(name, "/"), ".git")
}
