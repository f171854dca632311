package rules

import (
	"fmt"
	"slices"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

var pruning = family{
	check: emptiedApplication,
	dependents: func(before, after *deploy.Object) []cluster.Query {
		if after != nil || !refusesToEmpty(before.Deployment) {
			return nil
		}
		origin := before.Deployment.Origin
		return []cluster.Query{{Group: argocd.Group, Kind: "Application", Name: origin.Name, DeploymentID: origin.Holder.Deployment.ID()}}
	},
}

func refusesToEmpty(d *deploy.Deployment) bool {
	return isArgoCD(d) && d.Policy.Prunes && !d.Policy.AllowsEmpty
}

// emptiedApplication reports an Application of which a change leaves nothing but hooks.
func emptiedApplication(s *Subject) []manifest.Problem {
	if !s.Is(argocd.Group, "Application") || s.Before() == nil {
		return nil
	}
	sources := s.Model.DeployedBy(s.Object)
	mayHaveObjects := func(d *deploy.Deployment) bool {
		output := s.Model.Output(d)
		return len(output.Hiding()) > 0 || d.LeftOut != "" || len(output.LeftOut) > 0 || hasObject(s.Model, d, func(*deploy.Object) bool { return true })
	}
	if len(sources) == 0 || !refusesToEmpty(sources[0]) || slices.ContainsFunc(sources, mayHaveObjects) {
		return nil
	}
	hadObjects := func(d *deploy.Deployment) bool {
		// Argo CD does not track CRDs, so it has none to prune.
		return d.Cluster.Is(sources[0].Cluster) && hasObject(s.Change.Base, d, func(o *deploy.Object) bool { return o.Kind != cluster.CRDKind })
	}
	if !slices.ContainsFunc(s.Change.Base.DeployedBy(s.Before()), hadObjects) {
		return nil
	}
	return []manifest.Problem{{Severity: finding.Error, Rule: finding.EmptyApplication, Path: manifest.Keys("spec", "syncPolicy", "automated", "prune"),
		Message: fmt.Sprintf("the change leaves Application %s with no resources, and an automated sync refuses to prune them all; set allowEmpty: true, or remove the Application", s.Name),
		Related: []manifest.Reference{sources[0].Origin.Holder.Field(sources[0].Origin.Field.Key("path"), "the source that is now empty")}}}
}

// hasObject reports whether a deployment's desired state, of which hooks are no part, has an object that counts.
func hasObject(model *cluster.Model, d *deploy.Deployment, counts func(*deploy.Object) bool) bool {
	return slices.ContainsFunc(model.Find(d, cluster.Own, cluster.Query{}), func(o *deploy.Object) bool { return !cluster.Apply(o).IsHook && counts(o) })
}
