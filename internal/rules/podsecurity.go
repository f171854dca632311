package rules

import (
	"fmt"
	"maps"
	"strings"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
)

const enforceLabel = "pod-security.kubernetes.io/enforce"

var podSecurity = family{
	check: breaksPodSecurity,
	dependents: func(before, after *deploy.Object) []cluster.Query {
		namespace := changed(before, after, "", "Namespace", "metadata", "labels")
		if namespace == nil || before != nil && after != nil && maps.Equal(enforcedBy(before), enforcedBy(after)) {
			return nil
		}
		return []cluster.Query{{Namespace: namespace.Name}}
	},
}

// breaksPodSecurity warns only of what every copy of the Namespace would refuse, as they may be for different clusters.
func breaksPodSecurity(s *Subject) []manifest.Problem {
	if _, isWorkload := s.PodTemplate(); !isWorkload || s.Destination() == "" {
		return nil
	}
	namespaces, _ := s.Model.Nearest(s.Deployment, cluster.Query{Kind: "Namespace", Name: s.Destination()})
	var fewest []manifest.Problem
	for i, namespace := range namespaces {
		problems := s.Model.Validator(s.Deployment).PodSecurity(s.Resource, enforcedBy(namespace))
		if len(problems) == 0 {
			return nil
		}
		for j := range problems {
			problems[j].Related = []manifest.Reference{namespace.Field(manifest.Keys("metadata", "labels", enforceLabel), "the namespace's level")}
		}
		if i == 0 || len(problems) < len(fewest) {
			fewest = problems
		}
	}
	return fewest
}

// enforcedBy returns the labels by which a Namespace enforces a Pod Security level.
func enforcedBy(namespace *deploy.Object) map[string]string {
	labels := map[string]string{}
	for key, value := range manifest.Get[map[string]any](namespace.Resource.Object, "metadata", "labels") {
		if strings.HasPrefix(key, enforceLabel) {
			labels[key] = fmt.Sprint(value)
		}
	}
	return labels
}
