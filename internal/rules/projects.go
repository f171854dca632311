package rules

import (
	"fmt"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

var projects = family{
	check: missingProject,
	dependents: func(before, after *deploy.Object) []cluster.Query {
		if changed(before, after, argocd.Group, "AppProject", "metadata", "name") == nil {
			return nil
		}
		return []cluster.Query{{Group: argocd.Group, Kind: "Application"}, {Group: argocd.Group, Kind: "ApplicationSet"}}
	},
}

func missingProject(s *Subject) []manifest.Problem {
	path := manifest.Keys("spec", "project")
	if s.Is(argocd.Group, "ApplicationSet") {
		path = manifest.Keys("spec", "template", "spec", "project")
	} else if !s.Is(argocd.Group, "Application") {
		return nil
	}
	value, _ := path.Follow(s.Resource.Object)
	wanted := manifest.Get[string](value)
	if wanted == "" || wanted == "default" || isFilledLater(wanted) {
		return nil
	}
	var names []string
	for _, project := range s.Model.Find(s.Deployment, cluster.Possible, cluster.Query{Group: argocd.Group, Kind: "AppProject"}) {
		if names = append(names, project.Name); project.Name == wanted {
			return nil
		}
	}
	if len(names) == 0 { // they are kept somewhere else
		return nil
	}
	return []manifest.Problem{{Severity: finding.Warning, Rule: finding.MissingProject, Path: path,
		Message: fmt.Sprintf("the repository has no AppProject %q; it has %s", wanted, few(names))}}
}
