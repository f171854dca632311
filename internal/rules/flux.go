package rules

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/flux"
	"github.com/kubevet/kubevet/internal/manifest"
)

// reconciled reports what Flux never gets to apply: a Kustomization or a HelmRelease that waits for ever, and an object without a namespace.
var reconciled = family{
	check: func(s *Subject) []manifest.Problem {
		if !flux.Deploys(s.Resource) {
			return noTargetNamespace(s)
		}
		return slices.Concat(noTargetNamespace(s), missingDependencies(s), missingSources(s), dependencyCycle(s))
	},
	dependents: func(before, after *deploy.Object) []cluster.Query {
		either, comesOrGoes := cmp.Or(after, before), before == nil || after == nil || before.Name != after.Name
		switch {
		case flux.Deploys(either.Resource):
			if comesOrGoes || !reflect.DeepEqual(flux.Dependencies(before), flux.Dependencies(after)) {
				return []cluster.Query{{Group: either.Group(), Kind: either.Kind}}
			}
		case comesOrGoes && either.Group() == "source"+flux.GroupSuffix:
			return fluxUsersIn("")
		case comesOrGoes && (either.Is("", "ConfigMap") || either.Is("", "Secret")):
			return fluxUsersIn(either.Destination())
		}
		return nil
	},
}

func fluxUsersIn(namespace string) []cluster.Query {
	return []cluster.Query{
		{Group: "kustomize" + flux.GroupSuffix, Kind: "Kustomization", Namespace: namespace},
		{Group: "helm" + flux.GroupSuffix, Kind: "HelmRelease", Namespace: namespace},
	}
}

func queryFor(ref flux.Reference) cluster.Query {
	return cluster.Query{Group: ref.Group, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
}

// knownNeeds leaves out the references that cannot be looked up.
func knownNeeds(needs []flux.Need) []flux.Need {
	return slices.DeleteFunc(needs, func(need flux.Need) bool {
		return need.Kind == "" || need.Name == "" || need.Namespace == "" || isFilledLater(need.Name+need.Namespace)
	})
}

func missingDependencies(s *Subject) (problems []manifest.Problem) {
	for _, need := range knownNeeds(flux.Dependencies(s.Object)) {
		if need.Name == "flux-system" { // the Flux Operator makes it without a manifest
			continue
		}
		found := removedNeed(s, need)
		if found == nil && s.lacks(queryFor(need.Reference)) {
			found = []manifest.Problem{{Severity: finding.Warning, Rule: finding.MissingDependency, Path: need.Path,
				Message: fmt.Sprintf("nothing that is deployed to this cluster creates the %s %s/%s, so %s is never applied", need.Kind, need.Namespace, need.Name, s.Name)}}
		} else if found == nil {
			found = misplacedNeed(s, need)
		}
		problems = append(problems, found...)
	}
	return problems
}

// missingSources says nothing of what is merely absent, as Secrets and sources are often made by hand.
func missingSources(s *Subject) (problems []manifest.Problem) {
	for _, need := range knownNeeds(flux.Sources(s.Object)) {
		found := removedNeed(s, need)
		if found == nil && need.Group != "" {
			found = misplacedNeed(s, need)
		}
		problems = append(problems, found...)
	}
	return problems
}

func removedNeed(s *Subject, need flux.Need) []manifest.Problem {
	gone := s.removed(queryFor(need.Reference))
	if gone == nil {
		return nil
	}
	problem := manifest.Problem{Severity: finding.Warning, Rule: finding.MissingDependency, Path: need.Path, Related: []manifest.Reference{whereItWas(gone)},
		Message: fmt.Sprintf("the change removes the %s %s, without which %s %s is not applied", need.Kind, need.Name, s.Kind, s.Name)}
	if gone.Deployment.Policy.Prunes && !cluster.Apply(gone).IsKept {
		problem.Severity = finding.Error
	}
	return []manifest.Problem{problem}
}

// misplacedNeed reports a reference to an object that the cluster has only in another namespace.
func misplacedNeed(s *Subject, need flux.Need) []manifest.Problem {
	q := queryFor(need.Reference)
	if found, _ := s.Model.Nearest(s.Deployment, q); len(found) > 0 || need.Name == "flux-system" && need.Namespace == "flux-system" {
		return nil
	}
	q.Namespace = ""
	for _, other := range s.Model.Find(s.Deployment, cluster.Certain, q) {
		if other.Destination() != "" && !isFilledLater(other.Destination()) {
			return []manifest.Problem{{Severity: finding.Warning, Rule: finding.MissingDependency, Path: need.Path,
				Message: fmt.Sprintf("%s %s looks for the %s %s in the namespace %s, but it is in %s", s.Kind, s.Name, need.Kind, need.Name, need.Namespace, other.Destination()),
				Related: []manifest.Reference{other.Field(nameField, "the "+need.Kind)}}}
		}
	}
	return nil
}

func dependencyCycle(s *Subject) []manifest.Problem {
	self := flux.Reference{Group: s.Group(), Kind: s.Kind, Namespace: s.Destination(), Name: s.Name}
	isSeen := map[flux.Reference]bool{}
	var wayBack func(ref flux.Reference) []string
	wayBack = func(ref flux.Reference) []string {
		if ref == self {
			return []string{ref.Name}
		}
		if isSeen[ref] {
			return nil
		}
		isSeen[ref] = true
		for _, o := range s.Model.Find(s.Deployment, cluster.Certain, queryFor(ref)) {
			for _, need := range knownNeeds(flux.Dependencies(o)) {
				if rest := wayBack(need.Reference); rest != nil {
					return append([]string{ref.Name}, rest...)
				}
			}
		}
		return nil
	}
	for _, need := range knownNeeds(flux.Dependencies(s.Object)) {
		if way := wayBack(need.Reference); way != nil {
			return []manifest.Problem{{Severity: finding.Error, Rule: finding.DependencyCycle, Path: need.Path,
				Message: fmt.Sprintf("none of these is ever applied, as each waits for the next: %s → %s", s.Name, strings.Join(way, " → "))}}
		}
	}
	return nil
}

// noTargetNamespace reports a namespaced object that a Flux Kustomization sends without a namespace.
func noTargetNamespace(s *Subject) []manifest.Problem {
	d := s.Deployment
	if d.Recipe.Flux == nil || d.Recipe.Kustomize == nil || s.Destination() != "" || s.ClusterScoped || s.Generator != nil ||
		!strings.HasSuffix(s.Group(), flux.GroupSuffix) && !isNamespaced(s) {
		return nil
	}
	return []manifest.Problem{{Severity: finding.Error, Rule: finding.NoNamespace, Path: nameField,
		Message: fmt.Sprintf("%s %s has no namespace, and the Kustomization %s has no targetNamespace", s.Kind, s.Name, d.Origin.Name),
		Related: []manifest.Reference{d.Origin.Holder.Field(d.Origin.Field, "the Kustomization")}}}
}

// mayRestOnMissingValues reports whether values that a HelmRelease was rendered without could fix a problem.
// They cannot fix what its own values say, which win over all others.
func mayRestOnMissingValues(s *Subject, problem manifest.Problem) bool {
	if !s.Deployment.Policy.LacksValues || problem.Rule != finding.MissingField && problem.Rule != finding.InvalidValue && problem.Rule != finding.WrongType && problem.Rule != finding.CELRule {
		return false
	}
	value, steps := problem.Path.Follow(s.Resource.Object)
	return steps < len(problem.Path) || value == "" || !holdsValue(s.Deployment.Origin.Owner.Object["spec"], fmt.Sprint(value))
}

func holdsValue(within any, text string) bool {
	inner := slices.AppendSeq(slices.Clone(manifest.Get[[]any](within)), maps.Values(manifest.Get[map[string]any](within)))
	return len(inner) == 0 && fmt.Sprint(within) == text || slices.ContainsFunc(inner, func(value any) bool { return holdsValue(value, text) })
}
