package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/change"
	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/flux"
	"github.com/kubevet/kubevet/internal/manifest"
)

// riskList gathers risks in the order in which they are first found, each with all its targets.
type riskList struct {
	risks    []finding.Risk
	position map[string]int
}

func (l *riskList) add(message string, targets ...string) {
	at, isKnown := l.position[message]
	if !isKnown {
		at, l.position[message], l.risks = len(l.risks), len(l.risks), append(l.risks, finding.Risk{Message: message})
	}
	for _, target := range targets {
		l.risks[at].Targets = withTarget(l.risks[at].Targets, target)
	}
}

// risks lists the worst first: what is lost, what stops, what gains privileges, and major versions.
func risks(delta *change.Change, steps []step, d *finding.Diff) []finding.Risk {
	list := &riskList{risks: []finding.Risk{}, position: map[string]int{}}
	addRemovals(list, delta, steps)
	for _, find := range []func(step) []string{interruptions, newPrivileges} {
		for _, s := range steps {
			if s.after != nil {
				for _, what := range find(s) {
					list.add(s.after.Kind+" "+s.after.StableName()+" "+what, s.target())
				}
			}
		}
	}
	for _, chart := range d.Charts {
		if isMajorStep(chart.Versions) {
			list.add(fmt.Sprintf("Chart %s changes its major version, from %s to %s", chart.Chart, chart.Before, chart.After), chart.Targets...)
		}
	}
	for _, image := range d.Images {
		if isMajorStep(image.Versions) {
			list.add(fmt.Sprintf("Image %s changes its major version, from %s to %s", image.Image, image.Before, image.After), image.Targets...)
		}
	}
	return list.risks
}

// addRemovals gives each object that holds data or other objects a risk of its own. The others share one for each target and fate.
func addRemovals(list *riskList, delta *change.Change, steps []step) {
	type group struct{ target, fate string }
	var groups []group
	others := map[group][]string{}
	for _, s := range steps {
		if s.after != nil || cluster.Apply(s.before).IsHook {
			continue
		}
		o, key := s.before, group{s.target(), fateOf(delta, s.before)}
		switch {
		case holdsMore(o):
			list.add(o.Kind+" "+strings.TrimPrefix(namespaceOf(o)+"/", "/")+o.StableName()+" "+key.fate, key.target)
		case o.Deployment.Origin == nil: // nothing says that it was ever applied
		case others[key] == nil:
			groups = append(groups, key)
			fallthrough
		default:
			others[key] = append(others[key], o.Kind+" "+o.StableName())
		}
	}
	for _, key := range groups {
		const named = 3
		names := others[key]
		if len(names) > named+1 {
			names = append(names[:named], fmt.Sprintf("%d more resources", len(names)-named))
		}
		subject := names[len(names)-1]
		if len(names) > 1 {
			subject = strings.Join(names[:len(names)-1], ", ") + " and " + subject
		}
		list.add(subject+" "+key.fate, key.target)
	}
}

// holdsMore reports whether deleting an object takes data or other objects with it.
func holdsMore(o *deploy.Object) bool {
	isStore := slices.ContainsFunc([]string{"Volume", "Database", "Bucket"}, func(word string) bool { return strings.Contains(o.Kind, word) })
	return isStore || slices.Contains([]string{"Namespace", cluster.CRDKind, "StatefulSet"}, o.Kind) || manifest.Get[any](o.Object, "spec", "storage") != nil
}

// isClusterWide knows the kinds without a namespace that risks and changes name most.
func isClusterWide(o *deploy.Object) bool {
	return strings.HasPrefix(o.Kind, "Cluster") && o.Kind != "Cluster" || strings.HasSuffix(o.Kind, "Class") || strings.HasSuffix(o.Kind, "WebhookConfiguration") ||
		slices.Contains([]string{"Namespace", cluster.CRDKind, "PersistentVolume"}, o.Kind)
}

// The fates of an object that leaves the repository.
const (
	deleted    = "will be deleted"
	orphaned   = "will stay in the cluster, with nothing to manage it"
	awaitsSync = "will be deleted by the next sync that prunes"
	unknown    = "is removed; nothing here says whether a tool will delete it"
)

// fateOf follows the prune setting of the object's owner or, if the owner goes too, whether its deletion cascades.
func fateOf(delta *change.Change, o *deploy.Object) string {
	d := o.Deployment
	if o.Generator != nil {
		return generatedFate(delta, o)
	}
	if d.Origin == nil {
		return unknown
	}
	if cluster.Apply(o).IsKept {
		return orphaned
	}
	if successors := delta.Head.Successors(d); len(successors) > 0 {
		switch now := successors[0]; {
		case now.Policy.Prunes:
			return deleted
		case now.Origin.Tool == deploy.Flux:
			return orphaned
		}
		return awaitsSync
	}
	if d.Origin.Tool == deploy.ArgoCD && !argocd.Cascades(d.Origin) || d.Origin.Tool == deploy.Flux && !flux.Cascades(d) {
		return orphaned
	}
	owner := d.Origin.Holder
	if d.Origin.Owner != owner.Resource {
		owner = &deploy.Object{Resource: cmp.Or(d.Origin.Owner, owner.Resource), Deployment: owner.Deployment, Generator: owner}
	}
	if fate := fateOf(delta, owner); fate != unknown {
		return fate
	}
	return "will be deleted with its " + d.Origin.Holder.Kind
}

// generatedFate is that of an Application which its ApplicationSet no longer makes.
func generatedFate(delta *change.Change, o *deploy.Object) string {
	pair := delta.PairOf(o.Generator)
	if pair == nil || pair.After == nil {
		return fateOf(delta, o.Generator)
	}
	if !argocd.DeletesApplications(pair.After) {
		return orphaned
	}
	return deleted
}

// interruptions says whether an edit stops what is running.
func interruptions(s step) (found []string) {
	if s.before == nil || !slices.ContainsFunc(s.edits, func(e edit) bool { return e.folded == "" }) {
		return nil
	}
	if apply := cluster.Apply(s.after); apply.Recreates && !apply.IsHook && s.after.Kind != "Job" && s.before.Name == s.after.Name {
		if apply.Method == deploy.Replace {
			found = append(found, "will be deleted and created anew")
		} else if holdsMore(s.after) {
			found = append(found, "will be deleted and created anew if the server refuses the change")
		}
	}
	for _, e := range s.edits {
		if e.path.String() == "spec.replicas" && e.after.real == int64(0) {
			found = append(found, "is scaled to zero")
		}
	}
	return found
}
