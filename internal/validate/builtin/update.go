package builtin

import (
	"cmp"
	"context"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/apis/core"
)

// GoType returns an empty object of the kind.
func (k *Kind) GoType() runtime.Object {
	object, _ := k.scheme.New(k.gvk) // Server.Kind has made one
	return object
}

// Live returns old, which oldKind handles, as a running cluster would hold it, in this kind's version.
// next is what will be applied over it. It returns nil if old could not be created.
func (k *Kind) Live(ctx context.Context, oldKind *Kind, old, next map[string]any, namespace string) map[string]any {
	defer k.server.hold()()
	ctx, stored, refusals := oldKind.decode(ctx, old, namespace)
	_, updated, nextRefusals := k.decode(ctx, next, namespace)
	if refusals != nil || nextRefusals != nil {
		return nil
	}
	assumeAssigned(stored, updated)
	if _, refusals := oldKind.prepare(ctx, stored); refusals != nil {
		return nil
	}
	oldKind.strategy.Canonicalize(stored)
	settle(stored)
	versioned, err := k.scheme.ConvertToVersion(stored, k.gvk.GroupVersion())
	if err != nil {
		return nil
	}
	k.scheme.Default(versioned)                                                 // as on every read from storage
	object, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(versioned) // it takes every API type
	return object
}

// Update returns what the server would refuse in storing object in the place of live.
func (k *Kind) Update(ctx context.Context, live, object map[string]any, namespace string) field.ErrorList {
	defer k.server.hold()()
	_, stored, refusals := k.decode(ctx, live, namespace)
	if refusals != nil {
		return nil
	}
	ctx, updated, refusals := k.decode(ctx, object, namespace)
	if refusals != nil {
		return refusals
	}
	if _, refusals := k.server.beginService(ctx, updated, stored); refusals != nil {
		return refusals
	}
	storedMeta, _ := meta.Accessor(stored) // decode has read both
	updatedMeta, _ := meta.Accessor(updated)
	storedMeta.SetResourceVersion("1")
	updatedMeta.SetResourceVersion("1")
	updatedMeta.SetGeneration(storedMeta.GetGeneration())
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
		was, is := &stored.Spec, &updated.(*core.PersistentVolumeClaim).Spec
		was.StorageClassName, was.VolumeName = cmp.Or(was.StorageClassName, is.StorageClassName), cmp.Or(was.VolumeName, is.VolumeName)
	}
}

// settle gives a new object what controllers soon would, where the rules for updates read it.
func settle(stored runtime.Object) {
	switch stored := stored.(type) {
	case *core.PersistentVolumeClaim:
		stored.Status.Phase, stored.Status.Capacity = core.ClaimBound, stored.Spec.Resources.Requests
		stored.Spec.VolumeName = cmp.Or(stored.Spec.VolumeName, "bound")
	case *core.Pod:
		if len(stored.Spec.SchedulingGates) == 0 {
			stored.Spec.NodeName = cmp.Or(stored.Spec.NodeName, "scheduled")
		}
	case *apiextensions.CustomResourceDefinition:
		stored.Status.AcceptedNames = stored.Spec.Names
		stored.Status.Conditions = []apiextensions.CustomResourceDefinitionCondition{{Type: apiextensions.Established, Status: apiextensions.ConditionTrue}}
	}
}
