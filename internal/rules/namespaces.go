package rules

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

var namespaces = family{
	check: missingNamespace,
	dependents: func(before, after *deploy.Object) []cluster.Query {
		if namespace := changed(before, after, "", "Namespace", "metadata", "name"); namespace != nil {
			return []cluster.Query{{Namespace: namespace.Name}}
		}
		return nil
	},
	reads: readsOnlyNames,
}

// readsOnlyNames is for a family that looks at nothing of the subject but its kind, namespace and name.
func readsOnlyNames(*deploy.Object) string { return "" }

var namespaceField = manifest.Keys("metadata", "namespace")

func missingNamespace(s *Subject) []manifest.Problem {
	d, name, q := s.Deployment, s.Destination(), cluster.Query{Kind: "Namespace", Name: s.Destination()}
	if !s.mayLack() || s.ClusterScoped || len(validation.IsDNS1123Label(name)) > 0 || isProvidedNamespace(d, name) ||
		len(s.Model.NamespaceCreators(d, name)) > 0 || !s.isScopeKnown() || !s.isFirstInNamespace() {
		return nil
	}
	if s.Change != nil && s.Change.Base != nil && len(s.Change.Base.NamespaceCreators(d, name)) > 0 {
		return nil // what CreateNamespace=true made is never pruned
	}
	problems := s.missing(finding.MissingNamespace, namespaceField, q)
	if problems == nil || d.Origin == nil || d.Origin.Tool != deploy.ArgoCD {
		return problems
	}
	holder, at := d.Origin.Holder, manifest.Keys("spec", "destination", "namespace")
	if holder.Kind == "ApplicationSet" {
		at = slices.Concat(manifest.Keys("spec", "template"), at)
	}
	if name == d.Namespace {
		problems[0].Message += "; add the Namespace, or the sync option CreateNamespace=true"
		problems[0].Related = append(problems[0].Related, holder.Field(at, "the Application's destination"))
	} else if d.Policy.CreatesNamespace {
		problems[0].Message += "; CreateNamespace=true creates only the Application's destination"
	}
	return problems
}

// isProvidedNamespace recognises the namespaces that come with a cluster, and the one that the deploying tool runs in.
func isProvidedNamespace(d *deploy.Deployment, name string) bool {
	for ; d.Origin != nil; d = d.Origin.Holder.Deployment {
		if holder := d.Origin.Holder; holder.Destination() == name && !holder.Deployment.Cluster.IsKnown() {
			return true
		}
	}
	return slices.Contains([]string{"default", "kube-system", "kube-public", "kube-node-lease", "argocd", "flux-system"}, name) || strings.HasPrefix(name, "openshift")
}

var byNamespace = &cluster.Keyed{Keys: func(o *deploy.Object) []string { return []string{o.Destination()} }}

func (s *Subject) isFirstInNamespace() bool {
	return s.isFirst(byNamespace, s.Destination(), func(o *deploy.Object) bool {
		isClusterScoped, isKnown := s.Model.ScopeOfKind(o)
		return isKnown && !isClusterScoped && o.Generator == nil
	})
}

func (s *Subject) isScopeKnown() bool {
	_, isKnown := s.Model.ScopeOfKind(s.Object)
	return isKnown
}
