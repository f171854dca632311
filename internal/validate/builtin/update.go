package builtin

import (
	"context"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/kubevet/kubevet/internal/manifest"
)

// Update returns what the server would refuse in applying object over old,
// which oldKind handles. An old object that could not be created refuses nothing.
func (k *Kind) Update(ctx context.Context, oldKind *Kind, old, object map[string]any, namespace string) field.ErrorList {
	oldCtx, stored, refusals := oldKind.decode(ctx, old, namespace)
	if refusals != nil {
		return nil
	}
	ctx, updated, refusals := k.decode(ctx, object, namespace)
	if refusals != nil {
		return nil
	}
	assumeAssigned(stored, updated)
	keepDerived(stored, updated, old, object)
	if _, refusals := oldKind.prepare(oldCtx, stored); refusals != nil {
		return nil
	}
	oldKind.strategy.Canonicalize(stored)
	settle(stored)

	if _, refusals := k.server.beginService(ctx, updated, stored); refusals != nil {
		return refusals
	}
	// An apply keeps what the create added, such as a Job's selector.
	k.strategy.PrepareForCreate(ctx, updated)
	storedMeta, _ := meta.Accessor(stored) // decode has read both
	updatedMeta, _ := meta.Accessor(updated)
	storedMeta.SetResourceVersion("1")
	updatedMeta.SetResourceVersion("1")
	k.strategy.PrepareForUpdate(ctx, updated, stored)
	return rest.ValidateUpdate(ctx, updated, stored, k.strategy)
}

// assumeAssigned takes a value that is newly written down to be the one that the cluster had assigned.
func assumeAssigned(stored, updated runtime.Object) {
	switch stored := stored.(type) {
	case *core.Service:
		was, is := &stored.Spec, &updated.(*core.Service).Spec
		if was.Type == core.ServiceTypeExternalName {
			return
		}
		if was.ClusterIP == "" && is.ClusterIP != core.ClusterIPNone {
			was.ClusterIP, was.ClusterIPs = is.ClusterIP, is.ClusterIPs
		}
		if len(was.IPFamilies) == 0 && len(is.IPFamilies) > 0 {
			was.IPFamilies = is.IPFamilies[:1]
		}
		if was.HealthCheckNodePort == 0 && was.Type == is.Type && was.ExternalTrafficPolicy == is.ExternalTrafficPolicy {
			was.HealthCheckNodePort = is.HealthCheckNodePort
		}
	case *core.PersistentVolumeClaim:
		if stored.Spec.StorageClassName == nil {
			stored.Spec.StorageClassName = updated.(*core.PersistentVolumeClaim).Spec.StorageClassName
		}
	}
}

// keepDerived keeps what the server worked out from the old manifest. An apply does not take that away.
func keepDerived(stored, updated runtime.Object, old, object map[string]any) {
	switch stored := stored.(type) {
	case *core.Secret:
		secret := updated.(*core.Secret)
		for key := range manifest.Get[map[string]any](old, "stringData") {
			if manifest.Get[any](object, "stringData", key) == nil && manifest.Get[any](object, "data", key) == nil {
				if secret.Data == nil {
					secret.Data = map[string][]byte{}
				}
				secret.Data[key] = stored.Data[key]
			}
		}
	case *core.PersistentVolumeClaim:
		// The server copies either source into the other.
		was, is := &stored.Spec, &updated.(*core.PersistentVolumeClaim).Spec
		if is.DataSource == nil && is.DataSourceRef == nil && (was.DataSource == nil || was.DataSourceRef == nil) {
			is.DataSource, is.DataSourceRef = was.DataSource, was.DataSourceRef
		}
	case *core.Pod:
		// The default pull policy depends on the image's tag.
		keep := func(name string, was, is []core.Container) {
			for i := range min(len(was), len(is)) {
				policy := manifest.Keys("spec", name).Index(i).Key("imagePullPolicy")
				_, oldSteps := policy.Follow(old)
				if _, steps := policy.Follow(object); max(oldSteps, steps) < len(policy) {
					is[i].ImagePullPolicy = was[i].ImagePullPolicy
				}
			}
		}
		keep("containers", stored.Spec.Containers, updated.(*core.Pod).Spec.Containers)
		keep("initContainers", stored.Spec.InitContainers, updated.(*core.Pod).Spec.InitContainers)
	}
}

// settle gives a new object the status that controllers soon would, where the rules for updates read it.
func settle(stored runtime.Object) {
	switch stored := stored.(type) {
	case *core.PersistentVolumeClaim:
		stored.Status.Phase, stored.Status.Capacity = core.ClaimBound, stored.Spec.Resources.Requests
	case *apiextensions.CustomResourceDefinition:
		stored.Status.AcceptedNames = stored.Spec.Names
		stored.Status.Conditions = []apiextensions.CustomResourceDefinitionCondition{{Type: apiextensions.Established, Status: apiextensions.ConditionTrue}}
	}
}
