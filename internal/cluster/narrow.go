package cluster

import (
	"iter"
	"strings"
	"sync"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/manifest"
)

// The indexes here keep a lookup by home or by labels from reading every object.

func (s scope) at(home string) scope {
	if s.own == nil {
		s.home = home
	}
	return s
}

func indexHomes(snapshot *discover.Snapshot) func() map[string][]*deploy.Deployment {
	return sync.OnceValue(func() map[string][]*deploy.Deployment {
		homes := map[string][]*deploy.Deployment{}
		for _, d := range snapshot.Deployments {
			homes[d.Home()] = append(homes[d.Home()], d)
		}
		return homes
	})
}

// LabelsOf returns the labels by which selectors find an object, and where they are. Those of a workload are its pods'.
func LabelsOf(o *deploy.Object) (map[string]any, manifest.Path) {
	template, _ := o.PodTemplate()
	path := template.Key("metadata", "labels")
	if labels, steps := path.Follow(o.Object); steps == len(path) {
		return manifest.Get[map[string]any](labels), path
	}
	return nil, path
}

func labelsIn(list string) iter.Seq[string] {
	return strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' })
}

func hasLabels(o *deploy.Object, wanted string) bool {
	if wanted == "" {
		return true
	}
	labels, _ := LabelsOf(o)
	for label := range labelsIn(wanted) {
		if key, value, _ := strings.Cut(label, "="); labels[key] != value {
			return false
		}
	}
	return true
}

func indexLabels(objects []*deploy.Object) func() map[string][]*deploy.Object {
	return sync.OnceValue(func() map[string][]*deploy.Object {
		byLabel := map[string][]*deploy.Object{}
		for _, o := range objects {
			labels, _ := LabelsOf(o)
			for key, value := range labels {
				label := key + "=" + manifest.Get[string](value)
				byLabel[label] = append(byLabel[label], o)
			}
		}
		return byLabel
	})
}
