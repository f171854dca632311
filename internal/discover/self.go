package discover

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/render"
)

// settle decides which URLs and revisions mean the tree at hand, and which clusters are known.
func (f *follower) settle(items []render.Item) {
	own := map[string]bool{}
	for _, url := range f.options.URLs {
		own[repositoryID(url)] = true
	}
	clusters := slices.Clone(f.options.Clusters)
	paths, spelling := map[string]map[string]bool{}, map[string]string{}
	for _, item := range items {
		if cluster, ok := argocd.ClusterFromSecret(item.Resource); ok &&
			!slices.ContainsFunc(clusters, func(known argocd.Cluster) bool { return known.Name == cluster.Name }) {
			clusters = append(clusters, cluster)
		}
		if !isApplication(item.Resource) {
			continue
		}
		for _, source := range argocd.Sources(item.Resource) {
			id := repositoryID(source.URL)
			if paths[id] == nil {
				paths[id], spelling[id] = map[string]bool{}, source.URL
			}
			paths[id][fixedPart(source.Path)] = true
		}
	}
	if id := f.inferURL(paths, own); id != "" {
		own[id] = true
		f.notes = append(f.notes, fmt.Sprintf("Took %s for this repository, since the paths that Applications name in it are here; repo-url settles that.", fetch.Redact(spelling[id])))
	}
	branches := append([]string{"", "HEAD", "main", "master"}, f.options.Branches...)
	f.repository = &argocd.Repository{
		Tree: f.index.Tree, Files: f.index.Files(), Clusters: clusters,
		IsSelf: func(url string) bool { return own[repositoryID(url)] },
		IsWorkingTree: func(revision string) bool {
			return slices.Contains(branches, strings.TrimPrefix(revision, "refs/heads/"))
		},
	}
}

// inferURL serves forks, mirrors and copies without a remote, which no Application
// names. It picks the repository with the most paths here, if that is at least half of its paths.
func (f *follower) inferURL(paths map[string]map[string]bool, own map[string]bool) string {
	best, most := "", 0
	for _, id := range slices.Sorted(maps.Keys(paths)) {
		if own[id] {
			return ""
		}
		delete(paths[id], ".") // every repository has that
		present := 0
		for dir := range paths[id] {
			if f.index.Tree.IsDir(dir) || f.index.Tree.IsFile(dir) {
				present++
			}
		}
		if present > most && 2*present >= len(paths[id]) {
			best, most = id, present
		}
	}
	return best
}

// fixedPart is the folder in which a path's first template action or wildcard stands, or else the path.
func fixedPart(name string) string {
	if i := strings.IndexAny(name, "{*?["); i >= 0 {
		return path.Dir(name[:i])
	}
	return path.Clean(name)
}

// repositoryID reduces a git URL to host/owner/name, whatever its scheme, user, port and case.
func repositoryID(url string) string {
	url = strings.ToLower(strings.TrimSpace(url))
	_, rest, hasScheme := strings.Cut(url, "://")
	if !hasScheme {
		rest = strings.Replace(url, ":", "/", 1) // git@host:owner/name
	}
	host, name, _ := strings.Cut(rest, "/")
	host, _, _ = strings.Cut(host[strings.LastIndexByte(host, '@')+1:], ":")
	return host + "/" + strings.TrimSuffix(strings.Trim(name, "/"), ".git")
}
