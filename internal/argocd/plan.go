// Package argocd works out what Applications and ApplicationSets deploy, by the
// rules of Argo CD 3.3. It reads the repository but renders and downloads nothing.
//
// An ApplicationSet's generators give rows of parameters, its template turns each
// row into an Application, and each source of an Application becomes a recipe.
// Resources may be malformed: what has the wrong shape is passed over here and
// left for validation to report. Everything is safe for concurrent use.
package argocd

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
)

// Group is the API group of Argo CD's kinds.
const Group = "argoproj.io"

// Repository is the checkout, and what is known of the clusters around it.
type Repository struct {
	Tree *repo.Tree
	// Files names every file that git does not ignore, in any order.
	Files []string
	// IsSelf reports whether a repoURL names this repository.
	IsSelf func(url string) bool
	// IsWorkingTree reports whether a revision stands for the files at hand.
	IsWorkingTree func(revision string) bool
	Clusters      []Cluster
}

// Result is the plan for one Application or ApplicationSet.
type Result struct {
	Deployments []Deployment
	// Generated holds those of an ApplicationSet's Applications that are known in full.
	Generated []*manifest.Resource
	Problems  []Problem
}

// Deployment is a source that yields manifests. An ApplicationSet gives one
// for all its Applications that differ only in name.
type Deployment struct {
	Application string
	Recipe      recipe.Recipe
	// Dir is the source's folder, or empty for a remote chart.
	Dir string
	// Namespace is the destination's, or empty if it has none or it is not known.
	Namespace   string
	SyncOptions []string
	// Plugin says that something may substitute placeholders.
	Plugin bool
	// Partial says why the recipe is only part of what Argo CD would render.
	Partial string
	// Field is where the source is written in the planned resource.
	Field manifest.Path
	// Reads names the other files that shaped the recipe.
	Reads []string
}

// Problem is a fault in the planned resource, or a part of it that was not checked.
type Problem struct {
	Severity finding.Severity
	// Rule is MissingPath, NotChecked, BuildFailed, OutsideRepository or Limit.
	Rule finding.Rule
	// Path is within the planned resource.
	Path    manifest.Path
	Message string
	// Target names what was left out, for NotChecked.
	Target string
	// Dir is the absent folder or file, for MissingPath.
	Dir string
	// Generated says that the absent path was made for a cluster or a live
	// generator's item that is not known. It matters only if a change removed it.
	Generated bool
}

// planner gathers one Result.
type planner struct {
	Repository
	resource *manifest.Resource
	result   Result
	seen     map[string]bool
}

// Plan plans an Application or an ApplicationSet. Other resources give nothing.
func Plan(r *manifest.Resource, repository Repository) Result {
	p := &planner{Repository: repository, resource: r, seen: map[string]bool{}}
	switch {
	case r.Is(Group, "Application"):
		p.planApplication(application{object: r.Object})
	case r.Is(Group, "ApplicationSet"):
		p.planSet()
	}
	return p.result
}

func (p *planner) isNew(key string) bool {
	seen := p.seen[key]
	p.seen[key] = true
	return !seen
}

func (p *planner) report(problem Problem) {
	problem.Message = shown(problem.Message)
	if problem.Rule == finding.NotChecked {
		problem.Severity, problem.Target = finding.Notice, p.resource.Kind+" "+p.resource.Name
	}
	if p.isNew(problem.Path.String() + problem.Message) {
		p.result.Problems = append(p.result.Problems, problem)
	}
}

func (p *planner) deploy(deployment Deployment) {
	name := deployment.Application
	deployment.Application = ""
	key, _ := json.Marshal(deployment) // it is plain data
	if deployment.Application = name; p.isNew(string(key)) {
		p.result.Deployments = append(p.result.Deployments, deployment)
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
