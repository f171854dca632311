// Package diff tells a reviewer what a change does to the clusters: the risks,
// the images and charts, and each changed field once, however many targets have it.
package diff

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/kubevet/kubevet/internal/change"
	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/secret"
)

// step is what happens to one object. before is nil if it is added, and after if it is removed.
type step struct {
	before, after *deploy.Object
	edits         []edit
}

func (s step) object() *deploy.Object { return cmp.Or(s.after, s.before) }

func (s step) target() string { return s.object().Deployment.Name }

// Of describes a change. Every value in it has passed the gate.
func Of(delta *change.Change, gate *secret.Gate) *finding.Diff {
	d, known, shown := &finding.Diff{}, newCoverage(delta), newScreen(delta, gate)
	steps := stepsOf(delta, known)
	renamed := generatedNames(steps)
	steps = parallel.Map(steps, func(s step) step {
		if s.before != nil && s.after != nil {
			s.edits = compare(s.before, s.after, shown)
			fold(s, renamed[s.after.Deployment], func() map[string]bool { return randomFields(delta, s, shown) })
		}
		return s
	})
	d.Changes, d.Folded = changes(steps, shown), folds(steps)
	d.Images, d.Charts = images(steps), charts(delta, steps)
	d.Risks = risks(delta, steps, d)
	d.NotCompared, d.Failures = known.gaps()
	gate.Diff(d)
	return d
}

// stepsOf picks the pairs that differ in what the user asked for, and that both trees can speak for.
func stepsOf(delta *change.Change, known *coverage) []step {
	applied := func(o *deploy.Object) *deploy.Object {
		if o == nil || !known.isShown[o.Deployment] || cluster.Apply(o).Method == deploy.Skip {
			return nil
		}
		return o
	}
	var steps []step
	for _, pair := range delta.Pairs {
		s := step{before: applied(pair.Before), after: applied(pair.After)}
		// A folder that no Application deploys any more, or one that did not before, is still rendered on its own.
		if s.before != nil && s.after != nil && (s.before.Deployment.Origin == nil) != (s.after.Deployment.Origin == nil) {
			if s.after.Deployment.Origin == nil {
				s.after = nil
			} else {
				s.before = nil
			}
		}
		switch {
		case s.before == nil && s.after == nil:
		case s.after == nil && !known.inHead(s.before), s.before == nil && !known.inBase(s.after):
		case s.before == nil || s.after == nil || pair.IsEdited || isMove(s):
			steps = append(steps, s)
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.target(), b.target()) })
	return steps
}

// isMove reports whether something else owns the object now. An Application that takes it from another folder is no move.
func isMove(s step) bool {
	from, to := s.before.Deployment, s.after.Deployment
	if from.Origin == nil {
		return from.Path != to.Path
	}
	return from.Origin.Name != to.Origin.Name
}

// changes makes one entry of all the steps that do the same to a kind and name.
func changes(steps []step, shown *screen) []finding.Change {
	all, position := []finding.Change{}, map[string]int{}
	for i, one := range parallel.Map(steps, func(s step) *finding.Change { return entry(s, shown) }) {
		if one == nil {
			continue
		}
		key, _ := json.Marshal(one) // it is plain data
		at, isKnown := position[string(key)]
		if namespace := namespaceOf(steps[i].object()); !isKnown {
			one.Resource.Namespace, one.Hunk = namespace, hunk(steps[i], shown)
			at, position[string(key)], all = len(all), len(all), append(all, *one)
		} else if all[at].Resource.Namespace != namespace {
			all[at].Resource.Namespace = ""
		}
		all[at].Targets = withTarget(all[at].Targets, steps[i].target())
	}
	order := []finding.Action{finding.Removed, finding.Changed, finding.Added, finding.Moved}
	slices.SortStableFunc(all, func(a, b finding.Change) int {
		return cmp.Or(slices.Index(order, a.Action)-slices.Index(order, b.Action), cmp.Compare(a.Resource.Kind, b.Resource.Kind), cmp.Compare(a.Resource.Name, b.Resource.Name))
	})
	return all
}

// entry describes a step without its target and namespace. It is nil if all that changed is folded.
func entry(s step, shown *screen) *finding.Change {
	o := s.object()
	one := &finding.Change{Action: finding.Changed, Resource: finding.Resource{APIVersion: o.APIVersion, Kind: o.Kind, Name: o.StableName()}, Fields: []finding.Field{}}
	for _, e := range s.edits {
		if e.folded == "" {
			one.Fields = append(one.Fields, e.field())
		}
	}
	switch {
	case s.before == nil:
		one.Action = finding.Added
		one.Object, _ = json.Marshal(shownWhole(o, shown)) // it came from JSON or YAML
	case s.after == nil:
		one.Action = finding.Removed
	case isMove(s):
		one.Action, one.From = finding.Moved, s.before.Deployment.Name
	case len(one.Fields) == 0:
		return nil
	}
	return one
}

// shownWhole is an added object as it is printed: under its stable name, and without its namespace or the schemas of a CRD.
func shownWhole(o *deploy.Object, shown *screen) map[string]any {
	object := shown.object(o)
	if metadata, isMap := object["metadata"].(map[string]any); isMap && o.Name != "" {
		metadata = maps.Clone(metadata)
		delete(metadata, "namespace")
		object["metadata"], metadata["name"] = metadata, shown.gate.Text(o.StableName())
	}
	return object
}

// namespaceOf is where an object lands, as far as that can be told without its schema.
func namespaceOf(o *deploy.Object) string {
	if o.Namespace == "" && isClusterWide(o) {
		return ""
	}
	return o.Destination()
}

// withTarget adds a target to a list. Steps come in the order of their targets.
func withTarget(targets []string, target string) []string {
	if len(targets) > 0 && targets[len(targets)-1] == target {
		return targets
	}
	return append(targets, target)
}
