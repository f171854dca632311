// Package argocd works out what Applications and ApplicationSets deploy, by the
// rules of Argo CD 3.3. It reads the repository but renders and downloads nothing.
//
// An ApplicationSet's generators give rows of parameters, its template turns each
// row into an Application (Expand), and each source of an Application becomes a recipe.
// Resources may be malformed: what has the wrong shape is passed over here and
// left for validation to report. Everything is safe for concurrent use.
package argocd

import (
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/repo"
)

// Group is the API group of Argo CD's kinds.
const Group = "argoproj.io"

// Repository is the checkout, and the clusters that are registered with its Argo CD.
type Repository struct {
	Tree *repo.Tree
	// Files names, in sorted order, every file that git does not ignore.
	Files    func() []string
	Self     deploy.Repository
	Clusters []Cluster
}

// filesFrom lists the files whose names start with prefix.
func (r Repository) filesFrom(prefix string) []string {
	files := r.Files()
	from, _ := slices.BinarySearch(files, prefix)
	to, _ := slices.BinarySearch(files, prefix+"\xff")
	return files[from:to:to]
}

// planner gathers one plan.
type planner struct {
	Repository
	resource *manifest.Resource
	result   deploy.Plan
	seen     map[string]bool
}

// PlanApplication plans an Application.
func PlanApplication(r *manifest.Resource, repository Repository) deploy.Plan {
	p := &planner{Repository: repository, resource: r, seen: map[string]bool{}}
	p.planApplication(application{object: r.Object, owner: r})
	return p.result
}

func (p *planner) isNew(key string) bool {
	seen := p.seen[key]
	p.seen[key] = true
	return !seen
}

func (p *planner) report(problem manifest.Problem) {
	problem.Message = shown(problem.Message)
	if problem.Rule == finding.NotChecked {
		problem.Severity = finding.Notice
	}
	if p.isNew(problem.Path.String() + problem.Message) {
		p.result.Problems = append(p.result.Problems, problem)
	}
}

// Source is a git repository and a folder in it.
type Source struct{ URL, Path string }

// Sources lists the sources of an Application, or of an ApplicationSet's template
// and git generators, whose repository and path are both written out. A path may have wildcards.
func Sources(r *manifest.Resource) []Source {
	object := r.Object
	if r.Is(Group, "ApplicationSet") {
		object = fieldsAt(object, "spec", "template")
	}
	var all []Source
	sources, _ := sourcesOf(object)
	for _, source := range sources {
		all = append(all, Source{textAt(source, "repoURL"), textAt(source, "path")})
	}
	return slices.DeleteFunc(append(all, gitSources(fieldsAt(r.Object, "spec"))...), func(one Source) bool {
		return one.URL == "" || one.Path == "" || strings.Contains(one.URL+one.Path, "{{")
	})
}

// gitSources lists what the git generators of a spec, a matrix or a merge read.
func gitSources(holder fields) []Source {
	var all []Source
	for _, generator := range listAt(holder, "generators") {
		for _, entry := range slices.Concat(listAt(generator, "git", "directories"), listAt(generator, "git", "files")) {
			all = append(all, Source{textAt(generator, "git", "repoURL"), textAt(entry, "path")})
		}
		all = slices.Concat(all, gitSources(fieldsAt(generator, "matrix")), gitSources(fieldsAt(generator, "merge")))
	}
	return all
}
