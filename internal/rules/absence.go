package rules

import (
	"fmt"
	"slices"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// A real cluster holds things that the repository does not. So an absent object is reported only on the evidence below.

// removed returns an object that the subject's cluster was sure to have before the change, if nothing like it can be there now.
func (s *Subject) removed(q cluster.Query) *deploy.Object {
	if s.Change == nil || s.Change.Base == nil {
		return nil
	}
	was := s.Change.Base.FindIn(s.Deployment.Cluster, q)
	if before := s.Before(); before != nil {
		was = s.Change.Base.Find(before.Deployment, cluster.Certain, q)
	}
	if found, _ := s.Model.Nearest(s.Deployment, q); len(was) == 0 || len(found) > 0 || s.Model.MayStillHold(was[0].Deployment, q) {
		return nil
	}
	return was[0]
}

// whereItWas is the other end of a removal, and its line if the change only renames the object.
func whereItWas(o *deploy.Object) manifest.Reference {
	reference := o.Field(nameField, fmt.Sprintf("%s %s before the change", o.Kind, o.StableName()))
	reference.IsRemoved = true
	return reference
}

// lacks reports whether everything that may go to the subject's cluster was rendered, and holds nothing that the query selects.
func (s *Subject) lacks(q cluster.Query) bool {
	found, _ := s.Model.Nearest(s.Deployment, q)
	return len(found) == 0 && s.Model.IsComplete(s.Deployment, q) && !s.hasInstaller()
}

// installers are the kinds by which an operator installs software that kubevet does not render.
var installers = []cluster.Query{
	{Group: "operators.coreos.com", Kind: "Subscription"},
	{Group: "pkg.crossplane.io", Kind: "Provider"},
	{Group: "helm.cattle.io", Kind: "HelmChart"},
}

func (s *Subject) hasInstaller() bool {
	return slices.ContainsFunc(installers, func(q cluster.Query) bool { return len(s.Model.Find(s.Deployment, cluster.Possible, q)) > 0 })
}

// removal says how bad it is to need what removed returned. It is an error if the
// object is sure to be pruned, and nothing that was left unrendered can bring it back.
func (s *Subject) removal(gone *deploy.Object, q cluster.Query) finding.Severity {
	old := gone.Deployment
	// What an owner deployed may outlive the owner.
	isOwner := func(d *deploy.Deployment) bool {
		return d.Origin != nil && d.Origin.Name == old.Origin.Name && d.Cluster.Is(old.Cluster) && d.Policy.Prunes
	}
	if old.Origin != nil && !cluster.Apply(gone).IsKept && slices.ContainsFunc(s.Model.Snapshot.Deployments, isOwner) && s.lacks(q) {
		return finding.Error
	}
	return finding.Warning
}

// bringsFault reports whether the subject is in the head of a change, and did not have a fault before it.
func (s *Subject) bringsFault(has func(past *Subject) bool) bool {
	if s.Change == nil || s.Change.Base == nil {
		return false
	}
	before := s.Before()
	return before == nil || !has(&Subject{Object: before, Model: s.Change.Base, Apply: cluster.Apply(before), ClusterScoped: s.ClusterScoped})
}

// isFirst reports whether the subject is the first of its Application's objects with a key that counts.
// What they all lack is reported on that one.
func (s *Subject) isFirst(by *cluster.Keyed, key string, counts func(*deploy.Object) bool) bool {
	for _, d := range s.Model.Sources(s.Deployment) {
		for _, o := range s.Model.FindBy(d, cluster.Own, by, key) {
			if isSubject := s.isSame(o); isSubject || counts == nil || counts(o) {
				return isSubject
			}
		}
	}
	return true
}

// isSame compares by name, since a loose file is parsed anew for a lookup.
func (s *Subject) isSame(o *deploy.Object) bool {
	return o.Deployment == s.Deployment && o.Is(s.Group(), s.Kind) && o.Namespace == s.Namespace && o.Name == s.Name && generatorName(o) == generatorName(s.Object)
}

func generatorName(o *deploy.Object) string {
	if o.Generator == nil {
		return ""
	}
	return o.Generator.Name
}

// mayLack reports whether there can be any evidence that something the subject needs is absent.
func (s *Subject) mayLack() bool {
	d := s.Deployment
	return s.Generator == nil && !d.IsLoose() && d.LeftOut == "" && (d.Cluster.IsKnown() || s.Change != nil)
}

// missing reports an object that the subject cannot do without, if the change removes it or nothing creates it.
func (s *Subject) missing(rule finding.Rule, at manifest.Path, q cluster.Query) []manifest.Problem {
	switch gone := s.removed(q); {
	case gone != nil && cluster.Apply(gone).IsKept && !cluster.Apply(gone).IsHook:
		return nil
	case gone != nil:
		return []manifest.Problem{{Severity: s.removal(gone, q), Rule: rule, Path: at, Related: []manifest.Reference{whereItWas(gone)},
			Message: fmt.Sprintf("the change removes the %s %s, which %s %s needs", q.Kind, q.Name, s.Kind, s.Name)}}
	case s.lacks(q):
		return []manifest.Problem{{Severity: finding.Warning, Rule: rule, Path: at,
			Message: fmt.Sprintf("nothing that is deployed to this cluster creates the %s %s", q.Kind, q.Name)}}
	}
	return nil
}
