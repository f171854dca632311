package rules

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// rendered is what Argo CD itself refuses in a render, before it asks the cluster.
var rendered = family{
	check: func(s *Subject) []manifest.Problem {
		if origin := s.Deployment.Origin; origin == nil || origin.Tool != deploy.ArgoCD || s.Generator != nil || !s.Deployment.Policy.IsLiteral {
			return nil
		}
		return slices.Concat(nullAnnotations(s), noNamespace(s))
	},
	// It looks up only CRDs, and a change to one reaches all of its group anyway.
	dependents: func(_, _ *deploy.Object) []cluster.Query { return nil },
}

// nullAnnotations finds what the API server would take for empty text. Argo CD reads annotations to add its own, except a CRD's.
func nullAnnotations(s *Subject) (problems []manifest.Problem) {
	annotations := manifest.Get[map[string]any](s.Resource.Object, "metadata", "annotations")
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if annotations[key] == nil && s.Kind != cluster.CRDKind {
			problems = append(problems, manifest.Problem{Severity: finding.Error, Rule: finding.WrongType, Path: manifest.Keys("metadata", "annotations", key),
				Message: fmt.Sprintf(`the annotation %s has no value, so Argo CD cannot render the Application; write "" or remove it`, key)})
		}
	}
	return problems
}

func noNamespace(s *Subject) []manifest.Problem {
	origin := s.Deployment.Origin
	if s.Destination() != "" || s.ClusterScoped || s.Name == "" || s.Apply.IsHook || origin.Owner == nil || !isNamespaced(s) {
		return nil
	}
	destination := manifest.Keys("spec", "destination")
	if origin.Holder.Kind == "ApplicationSet" {
		destination = slices.Concat(manifest.Keys("spec", "template"), destination)
	}
	return []manifest.Problem{{Severity: finding.Error, Rule: finding.NoNamespace, Path: nameField,
		Message: fmt.Sprintf("%s %s has no namespace, and neither has the destination of Application %s", s.Kind, s.Name, origin.Name),
		Related: []manifest.Reference{origin.Holder.Field(destination, "the destination")}}}
}

// isNamespaced wants evidence, as a schema from a catalog does not tell a kind's scope.
func isNamespaced(s *Subject) bool {
	if catalog := s.Model.Schemas().CatalogOf(s.Deployment.Cluster); catalog.IsBuiltInGroup(s.Group()) {
		return slices.Contains(catalog.APIVersions(), s.APIVersion+"/"+s.Kind)
	}
	if argocd.Deploys(s.Resource) || s.Is(argocd.Group, "AppProject") {
		return true
	}
	return slices.ContainsFunc(s.Model.Find(s.Deployment, cluster.Certain, cluster.Query{Group: "apiextensions.k8s.io", Kind: cluster.CRDKind}), func(crd *deploy.Object) bool {
		spec := func(keys ...string) string { return manifest.Get[string](crd.Object["spec"], keys...) }
		return spec("group") == s.Group() && spec("names", "kind") == s.Kind && spec("scope") == "Namespaced"
	})
}
