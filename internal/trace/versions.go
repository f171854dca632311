package trace

import (
	"path"
	"slices"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/remote"
)

// Versions returns the lines that choose which version a target gets of what it takes from elsewhere: charts, bases, sources and values.
func (t *Tracer) Versions(d *deploy.Deployment) (places []finding.Place) {
	if !d.IsBuilt() {
		return nil
	}
	if d.Origin != nil {
		places = t.versionsInOrigin(d)
	}
	s := t.sourcesOf(d)
	add := func(at *entry) {
		places = append(places, finding.Place{File: at.file, Line: at.valueAt.Line, Column: at.valueAt.Column})
	}
	for _, at := range s.entries(func(one layer, _ *section) bool { return one.Role == kustomize.Settings }) {
		if isVersionIn("helmCharts", at) || at.text() != "" && slices.ContainsFunc(s.inputs.Remote, func(ref remote.Ref) bool { return ref.URL == at.text() }) {
			add(at)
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
						add(at)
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
