package discover

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/flux"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/repo"
)

// newFollower decides, from the first resources found, which URLs and revisions mean the tree at hand.
func (s *Snapshot) newFollower(renderer *render.Renderer, options Options, objects []*deploy.Object) *follower {
	index, self := renderer.Index, deploy.Repository{Branches: options.Branches}
	for _, url := range options.URLs {
		self.IDs = append(self.IDs, deploy.RepositoryID(url))
	}
	paths, spelling := map[string]map[string]bool{}, map[string]string{}
	for _, object := range objects {
		if !argocd.Deploys(object.Resource) {
			continue
		}
		for _, source := range argocd.Sources(object.Resource) {
			id := deploy.RepositoryID(source.URL)
			if paths[id] == nil {
				paths[id], spelling[id] = map[string]bool{}, source.URL
			}
			paths[id][fixedPart(source.Path)] = true
		}
	}
	f := &follower{renderer: renderer, known: map[string]*deploy.Deployment{}, registrations: map[string]*deploy.Object{},
		flux: newFluxFollower(flux.Repository{Index: index, Self: self, Version: options.FluxVersion, Open: renderer.Checkout})}
	if id := inferURL(index.Tree, paths, self); id != "" {
		self.IDs = append(slices.Clip(self.IDs), id)
		s.Notes = append(s.Notes, fmt.Sprintf("Took %s for this repository, since the paths that Applications name in it are here; repo-url settles that.", spelling[id]))
	}
	f.argo = argocd.Repository{Tree: index.Tree, Files: index.Files, Self: self, Clusters: slices.Clone(options.Clusters)}
	f.argo.Open = func(source recipe.Repository) (argocd.Repository, error) {
		there, err := renderer.Checkout(source)
		if err != nil {
			return argocd.Repository{}, err
		}
		return argocd.Repository{Tree: there.Tree, Files: there.Files}, nil
	}
	return f
}

// inferURL serves forks, mirrors and copies without a remote, which no Application
// names. It picks the repository with the most paths here, if that is at least half of its paths.
func inferURL(tree *repo.Tree, paths map[string]map[string]bool, self deploy.Repository) string {
	best, most := "", 0
	for _, id := range slices.Sorted(maps.Keys(paths)) {
		if slices.Contains(self.IDs, id) {
			return ""
		}
		delete(paths[id], ".") // every repository has that
		present := 0
		for dir := range paths[id] {
			if tree.IsDir(dir) || tree.IsFile(dir) {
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
