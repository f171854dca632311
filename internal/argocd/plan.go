// Package argocd works out what Applications and ApplicationSets deploy, by the
// rules of Argo CD 3.3. It reads the repository but renders and downloads nothing.
//
// It has Argo CD's stages. The ApplicationSet controller turns generators into rows of parameters
// (generators.go) and each row into an Application (expand.go). The application controller checks the
// spec (application.go). The repo server picks a tool for each source (source.go), which becomes a recipe here.
//
// Resources may be malformed: what has the wrong shape is passed over here and
// left for validation to report. Everything is safe for concurrent use.
package argocd

import (
	"slices"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// Group is the API group of Argo CD's kinds.
const Group = "argoproj.io"

// Deploys reports whether a resource is an Application or an ApplicationSet.
func Deploys(r *manifest.Resource) bool {
	return r.Is(Group, "Application") || r.Is(Group, "ApplicationSet")
}

// planner gathers the plan of one resource.
type planner struct {
	repository Repository
	resource   *manifest.Resource
	result     deploy.Plan
	seen       map[string]bool
}

// PlanApplication plans an Application.
func PlanApplication(r *manifest.Resource, repository Repository) deploy.Plan {
	p := &planner{repository: repository, resource: r, seen: map[string]bool{}}
	p.planApplication(application{object: r.Object, owner: r})
	return p.result
}

// PlanSet plans the Applications that an ApplicationSet was expanded to.
func PlanSet(r *manifest.Resource, expansion Expansion, repository Repository) deploy.Plan {
	p := &planner{repository: repository, resource: r, seen: map[string]bool{}}
	for _, problem := range expansion.Problems {
		p.report(problem)
	}
	for _, one := range expansion.Applications {
		app := application{object: one.Object, generated: &one}
		if !one.From.Open {
			app.owner = manifest.NewResource(fields{"apiVersion": r.APIVersion, "kind": "Application", "spec": one.Object["spec"],
				"metadata": overlay(fieldsAt(one.Object, "metadata"), fields{"namespace": fieldsAt(r.Object, "metadata")["namespace"]})})
			if !p.isNew("name " + app.owner.Name) {
				p.report(app.problem(finding.BuildFailed, manifest.Keys("metadata", "name"), "more than one Application is called %q", app.owner.Name))
				continue
			}
			p.result.Generated = append(p.result.Generated, app.owner)
		}
		p.planApplication(app)
	}
	isExplained := slices.ContainsFunc(p.result.Problems, func(problem manifest.Problem) bool { return problem.Rule == finding.NotChecked })
	if len(p.result.Deployments) == 0 && !isExplained {
		p.report(manifest.Problem{Rule: finding.NotChecked, Path: manifest.Keys("spec", "generators"), Message: "it gives no Application that can be rendered"})
	}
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
