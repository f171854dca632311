package rules

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// owners is the objects that two Applications or Flux Kustomizations claim. Duplicates finds those within one deployment.
var owners = family{
	check: func(s *Subject) []manifest.Problem {
		if s.Name == "" || isFilledLater(s.Name+s.Destination()) {
			return nil
		}
		if problems := sharedApplication(s); problems != nil {
			return problems
		}
		return sharedObject(s)
	},
	dependents: func(before, after *deploy.Object) []cluster.Query {
		either := cmp.Or(after, before)
		if !either.Deployment.Cluster.IsKnown() && !either.Is(argocd.Group, "Application") || before != nil && after != nil && claimOf(before) == claimOf(after) {
			return nil
		}
		q := cluster.Query{Group: either.Group(), Kind: either.Kind, Name: either.Name}
		// The namespace spares renders, but what has none may still be given one.
		if _, isWorkload := either.PodTemplate(); isWorkload || slices.Contains([]string{"ConfigMap", "Secret", "Service", "ServiceAccount"}, either.Kind) {
			q.Namespace = either.Destination()
		}
		return []cluster.Query{q}
	},
	reads: claimOf,
}

// claimOf is all that decides, besides its identity, the verdict on a shared object.
func claimOf(o *deploy.Object) string {
	if o.Is("", "Namespace") {
		return fmt.Sprint(o.Object)
	}
	return fmt.Sprint(o.Name, isOwned(o))
}

// isOwned reports whether an object gets its owner's tracking mark, and is rendered as it will be sent.
func isOwned(o *deploy.Object) bool {
	return o.Deployment.Origin != nil && o.Generator == nil && o.Deployment.LeftOut == "" && o.Kind != cluster.CRDKind && !cluster.Apply(o).IsHook
}

// rival returns a claimant that comes before the subject and conflicts with it. The conflict is an
// error only if both come from one root folder, since two folders may set up different clusters.
func (s *Subject) rival(claimants []*deploy.Object, conflicts func(*deploy.Object) bool) (first *deploy.Object, severity finding.Severity) {
	for _, o := range claimants {
		switch {
		case s.isSame(o):
			return first, finding.Warning
		case !conflicts(o):
		case o.Deployment.RootFolder() == s.Deployment.RootFolder() && o.Deployment.LeftOut+s.Deployment.LeftOut == "":
			return o, finding.Error
		case first == nil:
			first = o
		}
	}
	return nil, finding.Warning
}

// sharedApplication reports an Application's name that is taken, where at least one of the two is generated or deployed by nothing.
func sharedApplication(s *Subject) []manifest.Problem {
	if !s.Is(argocd.Group, "Application") {
		return nil
	}
	claimants := s.Model.Find(s.Deployment, cluster.Possible, cluster.Query{Group: argocd.Group, Kind: s.Kind, Name: s.Name})
	first, severity := s.rival(claimants, func(o *deploy.Object) bool {
		mine, theirs := s.Deployment, o.Deployment
		if o.Destination() != s.Destination() || generatorName(o) == generatorName(s.Object) && (o.Generator != nil || mine == theirs || mine.Origin != nil) {
			return false
		}
		return mine.Cluster.Is(theirs.Cluster) || mine == theirs || mine.IsLoose() && theirs.IsLoose() && mine.RootFolder() == theirs.RootFolder()
	})
	if first == nil {
		return nil
	}
	if first.Deployment != s.Deployment && s.Deployment.IsLoose() && first.Generator == nil && s.Generator == nil {
		severity = finding.Warning // they may be alternatives, of which someone applies one
	}
	return []manifest.Problem{{Severity: severity, Rule: finding.SharedResource, Path: nameField,
		Message: fmt.Sprintf("two Applications are called %s, and Argo CD can have only one", s.Name),
		Related: []manifest.Reference{first.Field(nameField, "the other one")}}}
}

func sharedObject(s *Subject) []manifest.Problem {
	d := s.Deployment
	if !isOwned(s.Object) || !d.Cluster.IsKnown() {
		return nil
	}
	q := cluster.Query{Group: s.Group(), Kind: s.Kind, Name: s.Name}
	if !s.ClusterScoped {
		if q.Namespace = s.Destination(); q.Namespace == "" {
			return nil
		}
	}
	first, severity := s.rival(s.Model.Find(d, cluster.Certain, q), func(o *deploy.Object) bool { return isOwned(o) && o.Deployment.Origin.Name != d.Origin.Name })
	if first == nil {
		return nil
	}
	theirs := first.Deployment
	if severity != finding.Error && !s.isFirstSharedWith(theirs) {
		return nil
	}
	outcome := "one of them stays OutOfSync"
	switch {
	case !isArgoCD(d) || !isArgoCD(theirs):
		severity, outcome = finding.Warning, "each overwrites the other's copy, and either can prune it"
	case d.Policy.RefusesShared || theirs.Policy.RefusesShared:
		outcome = "FailOnSharedResource=true fails the sync"
	case s.Is("", "Namespace") && (!d.Policy.IsAutomated || !theirs.Policy.IsAutomated) && reflect.DeepEqual(s.Resource.Object, first.Object):
		severity = finding.Warning // this is common, nothing is lost, and no two automated syncs fight over it
	}
	return []manifest.Problem{{Severity: severity, Rule: finding.SharedResource, Path: nameField,
		Message: fmt.Sprintf("both %s and %s deploy the %s %s to this cluster, so %s", theirs.Origin.Name, d.Origin.Name, s.Kind, s.Name, outcome),
		Related: []manifest.Reference{first.Field(nameField, "the copy in "+theirs.Name)}}}
}

// isFirstSharedWith keeps to one warning for two deployments that may be meant for different clusters.
func (s *Subject) isFirstSharedWith(other *deploy.Deployment) bool {
	return s.isFirst(everything, "", func(o *deploy.Object) bool {
		return isOwned(o) && len(s.Model.Find(other, cluster.Own, cluster.Query{Group: o.Group(), Kind: o.Kind, Namespace: o.Destination(), Name: o.Name})) > 0
	})
}

var everything = &cluster.Keyed{Keys: func(*deploy.Object) []string { return []string{""} }}
