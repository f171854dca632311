package diff

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/change"
	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/secret"
)

// bump is a step from one version of an image or a chart to another.
type bump struct{ name, before, after string }

// bumps holds the targets of each bump.
type bumps map[bump][]string

// add notes how the versions of each name differ between two sets.
func (b bumps) add(before, after map[string][]string, target string) {
	names := maps.Clone(before)
	maps.Copy(names, after)
	for name := range names {
		only := func(these, those []string) string {
			return strings.Join(slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(these), func(v string) bool { return slices.Contains(those, v) })))), ", ")
		}
		if one := (bump{name, only(before[name], after[name]), only(after[name], before[name])}); one.before != one.after && !slices.Contains(b[one], target) {
			b[one] = append(b[one], target)
		}
	}
}

func (b bumps) sorted() []bump {
	return slices.SortedFunc(maps.Keys(b), func(a, b bump) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.before, b.before), cmp.Compare(a.after, b.after))
	})
}

func (b bumps) versions(one bump) finding.Versions {
	return finding.Versions{Before: one.before, After: one.after, Targets: slices.Sorted(slices.Values(b[one]))}
}

func images(steps []step) []finding.ImageChange {
	found, all := bumps{}, []finding.ImageChange{}
	for _, s := range steps {
		found.add(imagesIn(s.before), imagesIn(s.after), s.target())
	}
	for _, one := range found.sorted() {
		all = append(all, finding.ImageChange{Image: one.name, Versions: found.versions(one)})
	}
	return all
}

var imageReference = regexp.MustCompile(`^((?:[\w.-]+(?::\d+)?/)*[\w.-]+?)(?:[:@]([\w.:@-]+))?$`)

// imagesIn finds the tags of each image in any field called image, as custom resources have them too. The object may be nil.
func imagesIn(o *deploy.Object) map[string][]string {
	found := map[string][]string{}
	var search func(value any)
	search = func(value any) {
		for _, item := range manifest.Get[[]any](value) {
			search(item)
		}
		for key, field := range manifest.Get[map[string]any](value) {
			if text, isText := field.(string); isText && (key == "image" || key == "imageName") {
				if parts := imageReference.FindStringSubmatch(text); parts != nil {
					found[parts[1]] = append(found[parts[1]], cmp.Or(parts[2], "latest"))
				}
			} else if key != schemaKey {
				search(field)
			}
		}
	}
	// What an Application passes on shows in the objects that it deploys.
	if o != nil && !secret.Is(o.Resource) && o.Kind != "ConfigMap" && !strings.HasPrefix(o.Kind, "Application") && !strings.HasSuffix(o.Group(), ".toolkit.fluxcd.io") {
		search(o.Object)
	}
	return found
}

var chartLabel = regexp.MustCompile(`^(.+?)-(v?\d+\.\d+\.\d+.*)$`)

// charts goes by Helm's label, which subcharts and charts under kustomize have too, and by what Applications ask for.
func charts(delta *change.Change, steps []step) []finding.ChartChange {
	found := bumps{}
	labelled := func(o *deploy.Object) map[string][]string {
		labels := manifest.Get[any](o.Object, "metadata", "labels")
		if parts := chartLabel.FindStringSubmatch(cmp.Or(manifest.Get[string](labels, "helm.sh/chart"), manifest.Get[string](labels, "chart"))); parts != nil {
			return map[string][]string{parts[1]: {parts[2]}}
		}
		return map[string][]string{}
	}
	isLabelled := map[string]bool{}
	for _, s := range steps {
		if s.before != nil && s.after != nil {
			before, after := labelled(s.before), labelled(s.after)
			for name, versions := range after {
				if before[name] != nil && before[name][0] != versions[0] {
					found.add(before, after, s.target())
					isLabelled[name+"\n"+s.target()] = true
				}
			}
		}
	}
	asked := func(model *cluster.Model, d *deploy.Deployment) map[string][]string {
		versions := map[string][]string{}
		for _, ref := range model.Renderer.Index.Of(d).Remote {
			if chart := ref.Chart; chart.Name != "" {
				versions[chart.Name] = append(versions[chart.Name], cmp.Or(chart.Version, "latest"))
			}
		}
		return versions
	}
	earlier := map[string]*deploy.Deployment{}
	for _, d := range delta.Reached(delta.Base.Snapshot.Selected) {
		earlier[d.ID()] = d
	}
	for _, d := range delta.Reached(delta.Head.Snapshot.Selected) {
		if old := earlier[d.ID()]; old != nil {
			before, after := asked(delta.Base, old), asked(delta.Head, d)
			isSaid := func(name string, _ []string) bool { return isLabelled[name+"\n"+d.Name] }
			maps.DeleteFunc(before, isSaid)
			maps.DeleteFunc(after, isSaid)
			found.add(before, after, d.Name)
		}
	}
	var all []finding.ChartChange
	for _, one := range found.sorted() {
		all = append(all, finding.ChartChange{Chart: one.name, Versions: found.versions(one)})
	}
	return all
}

// semanticVersion leaves out tags that are dates, build numbers or hashes.
var semanticVersion = regexp.MustCompile(`^v?(\d{1,3})\.\d+(?:[.+@-][^,]*)?$`)

func isMajorStep(v finding.Versions) bool {
	before, after := semanticVersion.FindStringSubmatch(v.Before), semanticVersion.FindStringSubmatch(v.After)
	return before != nil && after != nil && before[1] != after[1]
}
