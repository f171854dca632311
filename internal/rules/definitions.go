package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/schema"
)

// definitions is the CRDs that custom resources need. A changed CRD reaches its whole group without being asked to.
var definitions = family{
	check: func(s *Subject) []manifest.Problem {
		if !s.mayLack() || !needsCRD(s.Model, s.Object) {
			return nil
		}
		if len(crdsFor(s.Model, s.Object)) == 0 {
			return missingCRD(s)
		}
		return crdDeadlock(s)
	},
	dependents: func(_, _ *deploy.Object) []cluster.Query { return nil },
	reads:      func(o *deploy.Object) string { return fmt.Sprint(cluster.Apply(o).SkipsDryRunIfKindMissing) },
}

// providedGroups matches the APIs that come with the deploying tool or the platform, or whose CRDs an operator writes.
var providedGroups = regexp.MustCompile(`(^|\.)(argoproj\.io|fluxcd\.io|k8s\.io|openshift\.io|gke\.io|cloud\.google\.com|cattle\.io|constraints\.gatekeeper\.sh|cilium\.io|projectcalico\.org)$`)

func needsCRD(model *cluster.Model, o *deploy.Object) bool {
	return o.Generator == nil && model.IsCustom(o) && !model.Schemas().CatalogOf(o.Deployment.Cluster).IsBuiltInGroup(o.Group())
}

func kindKey(o *deploy.Object) string { return o.Kind + "." + o.Group() }

var byKind = &cluster.Keyed{Keys: func(o *deploy.Object) []string { return []string{kindKey(o)} }}

// crdsFor returns the CRDs of an object's kind that may be in its cluster.
func crdsFor(model *cluster.Model, o *deploy.Object) []*deploy.Object {
	return model.FindCRDs(o.Deployment, cluster.Possible, o.Group(), o.Kind)
}

func missingCRD(s *Subject) []manifest.Problem {
	if !s.isFirst(byKind, kindKey(s.Object), nil) {
		return nil
	}
	if s.Change != nil && s.Change.Base != nil {
		if was := s.Change.Base.FindCRDs(s.Deployment, cluster.Possible, s.Group(), s.Kind); len(was) > 0 {
			if !was[0].Deployment.Cluster.IsKnown() {
				return nil
			}
			return s.missing(finding.MissingCRD, manifest.Keys("kind"), cluster.Query{Group: was[0].Group(), Kind: cluster.CRDKind, Name: was[0].Name})
		}
	}
	// Where a person starts each sync, a person may have installed a CRD that is in no file.
	isInFiles := func(crd *schema.Definition) bool { return crd.Group == s.Group() && crd.Kind == s.Kind }
	if !s.Deployment.Policy.IsAutomated && !slices.ContainsFunc(s.Model.Schemas().InFiles(), isInFiles) {
		return nil
	}
	if providedGroups.MatchString(s.Group()) || s.Model.IsKeptElsewhere(s.Object) || !s.Model.IsComplete(s.Deployment, cluster.Query{Group: s.Group()}) || s.hasInstaller() {
		return nil
	}
	mayHide := func(output *render.Output) bool { return output.Failed || hidesCRDs(output, s.Group()) != nil }
	if slices.ContainsFunc(s.Model.Outputs(s.Model.CRDHolders(s.Object)), mayHide) {
		return nil
	}
	return []manifest.Problem{{Severity: finding.Warning, Rule: finding.MissingCRD, Path: manifest.Keys("kind"),
		Message: fmt.Sprintf("nothing that is deployed to this cluster installs the CRD of %s", kindKey(s.Object))}}
}

// awaited returns the CRD without which an object stops its whole sync, if exactly one other Application brings that.
func awaited(model *cluster.Model, o *deploy.Object) *deploy.Object {
	if !isArgoCD(o.Deployment) || !needsCRD(model, o) || cluster.Apply(o).SkipsDryRunIfKindMissing {
		return nil
	}
	crds := crdsFor(model, o)
	if len(crds) != 1 || !crds[0].Deployment.Cluster.Is(o.Deployment.Cluster) || slices.Contains(model.Sources(o.Deployment), crds[0].Deployment) {
		return nil
	}
	return crds[0]
}

var customResources = &cluster.Keyed{Keys: func(o *deploy.Object) []string {
	if !strings.Contains(o.Group(), ".") {
		return nil
	}
	return []string{""}
}}

// waitsFor returns a resource, of d or of what d waits for in turn, that needs a CRD of one of the goals.
func waitsFor(model *cluster.Model, d *deploy.Deployment, goals []*deploy.Deployment, isSeen map[*deploy.Deployment]bool) *deploy.Object {
	for _, source := range model.Sources(d) {
		if isSeen[source] {
			continue
		}
		isSeen[source] = true
		for _, o := range model.FindBy(source, cluster.Own, customResources, "") {
			if crd := awaited(model, o); crd != nil && slices.Contains(goals, crd.Deployment) {
				return o
			} else if crd != nil {
				if last := waitsFor(model, crd.Deployment, goals, isSeen); last != nil {
					return last
				}
			}
		}
	}
	return nil
}

// crdDeadlock reports Applications that each need a CRD of the next. One unknown kind stops a whole sync, so none of them starts.
func crdDeadlock(s *Subject) []manifest.Problem {
	crd := awaited(s.Model, s.Object)
	if crd == nil || !s.isFirst(byKind, kindKey(s.Object), func(o *deploy.Object) bool { return awaited(s.Model, o) != nil }) {
		return nil
	}
	other := waitsFor(s.Model, crd.Deployment, s.Model.Sources(s.Deployment), map[*deploy.Deployment]bool{})
	if other == nil {
		return nil
	}
	problem := manifest.Problem{Severity: finding.Error, Rule: finding.SyncOrder, Path: manifest.Keys("kind"),
		Message: fmt.Sprintf("the Applications %s and %s each wait for the other's CRD, so neither starts a first sync; give %s the sync option SkipDryRunOnMissingResource=true",
			s.Deployment.Origin.Name, crd.Deployment.Origin.Name, s.Kind),
		Related: []manifest.Reference{other.Field(manifest.Keys("kind"), "what waits for this Application's CRD")}}
	wasInstalled := func(o *deploy.Object) bool {
		return len(s.Change.Base.FindCRDs(s.Deployment, cluster.Certain, o.Group(), o.Kind)) > 0
	}
	if s.bringsFault(func(past *Subject) bool { return crdDeadlock(past) != nil }) && (wasInstalled(s.Object) || wasInstalled(other)) {
		problem.Severity = finding.Warning
	}
	return []manifest.Problem{problem}
}
