package trace

import (
	"path"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/remote"
)

// Causes returns the lines that can bring a fault into a target without showing in it, the likeliest first:
// the versions of what it downloads, and its Helm values. kind is that of the resource at fault, or empty for a build that fails.
func (t *Tracer) Causes(d *deploy.Deployment, kind string) []finding.Place {
	if !d.IsBuilt() {
		return nil
	}
	return t.causes.Get(causeKey{d, kind}, func() []finding.Place {
		causes := append(t.versions(d), t.values(d, kind)...)
		if kind == "" {
			causes = append(causes, t.onlyChangedFile(d)...)
		}
		return causes
	})
}

type causeKey struct {
	target *deploy.Deployment
	kind   string
}

// changedEntries returns the entries in changed files: those of a target's sources, and of the resource that asks for it.
func (t *Tracer) changedEntries(d *deploy.Deployment) (found []*entry) {
	search := func(s *targetSources, isOwn func(layer, *section) bool) {
		for _, at := range s.entries(func(one layer, part *section) bool { return t.changed.Has(one.Name) && isOwn(one, part) }) {
			found = append(found, at)
		}
	}
	search(t.sourcesOf(d), func(layer, *section) bool { return true })
	if d.Origin != nil {
		search(t.holderSources(d.Origin.Holder), mayMake(d.Origin.Holder.Kind, d.Origin.Holder.Name))
	}
	return found
}

// values returns the lines of a target's Helm values in changed files. Those named after the kind, as ingress.enabled is, come first.
func (t *Tracer) values(d *deploy.Deployment, kind string) []finding.Place {
	if !t.index.Of(d).UsesHelm {
		return nil
	}
	var named, others []finding.Place
	for _, at := range t.changedEntries(d) {
		switch {
		case at.text() == "" || at.role != kustomize.Values && !slices.ContainsFunc(at.path(), holdsValues):
		case kind != "" && slices.ContainsFunc(at.path(), func(step manifest.Step) bool { return strings.EqualFold(step.Key, kind) }):
			named = append(named, placeOf(at))
		default:
			others = append(others, placeOf(at))
		}
	}
	return append(named, others...)
}

// onlyChangedFile returns a target's lines in the one file of it that changed. Among several files nothing tells which is to blame.
func (t *Tracer) onlyChangedFile(d *deploy.Deployment) (places []finding.Place) {
	entries := t.changedEntries(d)
	for _, at := range entries {
		if at.file != entries[0].file {
			return nil
		}
		places = append(places, finding.Place{File: at.file, Line: at.keyAt.Line, Column: at.keyAt.Column})
	}
	return places
}

func holdsValues(step manifest.Step) bool {
	return step.Key == "helm" || step.Key == "values" || step.Key == "valuesInline"
}

func placeOf(at *entry) finding.Place {
	return finding.Place{File: at.file, Line: at.valueAt.Line, Column: at.valueAt.Column}
}

// versions returns the lines that choose which version a target gets of a chart, a base, a source or values from elsewhere.
func (t *Tracer) versions(d *deploy.Deployment) (places []finding.Place) {
	if d.Origin != nil {
		places = t.versionsInOrigin(d)
	}
	s := t.sourcesOf(d)
	for _, at := range s.entries(func(one layer, _ *section) bool { return one.Role == kustomize.Settings }) {
		if isVersionIn("helmCharts", at) || at.text() != "" && slices.ContainsFunc(s.inputs.Remote, func(ref remote.Ref) bool { return ref.URL == at.text() }) {
			places = append(places, placeOf(at))
		}
	}
	for _, one := range s.layers {
		if one.Role != kustomize.Chart {
			continue
		}
		for _, name := range []string{"Chart.yaml", "requirements.yaml", "Chart.lock", "requirements.lock"} {
			for _, part := range t.sections(path.Join(one.Name, name), kustomize.Values) {
				for _, at := range part.entries() {
					if isVersionIn("dependencies", at) {
						places = append(places, placeOf(at))
					}
				}
			}
		}
	}
	return places
}

func isVersionIn(list string, at *entry) bool {
	steps := at.path()
	return len(steps) == 3 && steps[0].Key == list && steps[2].Key == "version"
}

func (t *Tracer) versionsInOrigin(d *deploy.Deployment) (places []finding.Place) {
	version := ""
	if d.Recipe.Source != nil {
		version = d.Recipe.Source.Revision
	} else if d.Recipe.Helm != nil {
		version = d.Recipe.Helm.Chart.Version
	}
	if d.Origin.Pin != nil {
		places = append(places, t.pin(d).Place)
	} else if version != "" { // by its text, as a generator may have filled it in
		places = append(places, t.inOrigin(d, manifest.Keys("targetRevision"), version, false).Place)
	}
	for _, one := range d.Origin.Copies {
		places = append(places, t.inHolder(d, one.Revision).Place)
	}
	return places
}
