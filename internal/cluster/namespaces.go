package cluster

import (
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubevet/kubevet/internal/admission"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
)

// creators returns the deployments that have a namespace of d's cluster created for them.
func (m *Model) creators(d *deploy.Deployment, namespace string) []*deploy.Deployment {
	if !d.Cluster.IsKnown() && d.Policy.CreatesNamespace && d.Namespace == namespace {
		return []*deploy.Deployment{d}
	}
	return m.admissions.creators.Get(d.Cluster, func() map[string][]*deploy.Deployment {
		all := map[string][]*deploy.Deployment{}
		for _, other := range m.Snapshot.Deployments {
			if other.Policy.CreatesNamespace && other.Namespace != "" && other.Cluster.Is(d.Cluster) {
				all[other.Namespace] = append(all[other.Namespace], other)
			}
		}
		return all
	})[namespace]
}

// namespace joins what a manifest, which may be nil, and the deployments that create a namespace say of it.
func (m *Model) namespace(d *deploy.Deployment, name string, written *deploy.Object) admission.Namespace {
	const level = "the namespace's level"
	stored := &corev1.Namespace{Name: name, Labels: map[string]string{}, Status: corev1.NamespaceStatus{Phase: corev1.NamespaceActive}}
	result := admission.Namespace{Stored: stored, IsDefined: written != nil}
	for _, creator := range m.creators(d, name) {
		// A manifest among the deployment's own objects takes the place of its labels.
		if result.IsDefined = true; written != nil && written.Deployment == creator {
			continue
		}
		if maps.Copy(stored.Labels, creator.Policy.NamespaceLabels); creator.Policy.NamespaceLabels[admission.LevelLabel] != "" {
			holder, path := creator.Origin.Holder, manifest.Keys("spec", "syncPolicy", "managedNamespaceMetadata", "labels", admission.LevelLabel)
			if holder.Kind == "ApplicationSet" {
				path = append(manifest.Keys("spec", "template"), path...)
			}
			result.Level = []manifest.Reference{holder.Field(path, level)}
		}
		if creator.Origin.Owner != nil {
			copyText(&stored.Annotations, manifest.Get[map[string]any](creator.Origin.Owner.Object, "spec", "syncPolicy", "managedNamespaceMetadata", "annotations"))
		}
	}
	if written != nil {
		own := manifest.Get[map[string]any](written.Object, "metadata", "labels")
		copyText(&stored.Labels, own)
		copyText(&stored.Annotations, manifest.Get[map[string]any](written.Object, "metadata", "annotations"))
		if own[admission.LevelLabel] != nil {
			result.Level = []manifest.Reference{written.Field(manifest.Keys("metadata", "labels", admission.LevelLabel), level)}
		}
	}
	stored.Labels[corev1.LabelMetadataName] = name
	return result
}

func copyText(into *map[string]string, fields map[string]any) {
	for key, value := range fields {
		if *into == nil {
			*into = map[string]string{}
		}
		if value != nil {
			(*into)[key] = fmt.Sprint(value)
		}
	}
}
