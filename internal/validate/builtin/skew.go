package builtin

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/apis/apps"
	"k8s.io/kubernetes/pkg/apis/batch"
	"k8s.io/kubernetes/pkg/apis/core"
)

// lastSkewedMinor is the newest release known to differ from the library in these ways, whatever its feature gates.
const lastSkewedMinor = 33

// IsFromLaterRelease reports whether a refusal comes from a check that the library
// has gained, behind no feature gate, since the server's release. That server would
// store the object, though its controller could do nothing with it.
func (k *Kind) IsFromLaterRelease(refusal *field.Error) bool {
	if k.server.release.Minor() > lastSkewedMinor {
		return false
	}
	switch k.gvk.Kind {
	case "StatefulSet":
		if name, inPod := strings.CutPrefix(refusal.Field, "spec.template.spec"); inPod {
			return name != ".restartPolicy" && name != ".activeDeadlineSeconds"
		}
		return strings.HasPrefix(refusal.Field, "spec.volumeClaimTemplates")
	case "HorizontalPodAutoscaler":
		return strings.HasPrefix(refusal.Field, "spec.") && strings.HasSuffix(refusal.Field, ".apiVersion")
	}
	return false
}

// warningsOnCreate leaves out the library's warnings about CRDs where the server's release has none.
func (k *Kind) warningsOnCreate(ctx context.Context, object runtime.Object) []string {
	if k.gvk.Kind == "CustomResourceDefinition" && k.server.release.Minor() <= lastSkewedMinor {
		return nil
	}
	return k.strategy.WarningsOnCreate(ctx, object)
}

// prepareForCreate keeps the restart policies of containers. The library drops those
// that a later feature gate allows, where earlier releases refuse them.
func (k *Kind) prepareForCreate(ctx context.Context, object runtime.Object) {
	if pod := podSpecOf(object); pod != nil && k.server.release.Minor() <= lastSkewedMinor {
		for _, containers := range [...][]core.Container{pod.InitContainers, pod.Containers} {
			for i := range containers {
				if policy := containers[i].RestartPolicy; policy != nil {
					defer func() { containers[i].RestartPolicy = policy }()
				}
			}
		}
	}
	k.strategy.PrepareForCreate(ctx, object)
}

func podSpecOf(object runtime.Object) *core.PodSpec {
	switch object := object.(type) {
	case *core.Pod:
		return &object.Spec
	case *core.PodTemplate:
		return &object.Template.Spec
	case *core.ReplicationController:
		if object.Spec.Template != nil {
			return &object.Spec.Template.Spec
		}
	case *apps.Deployment:
		return &object.Spec.Template.Spec
	case *apps.ReplicaSet:
		return &object.Spec.Template.Spec
	case *apps.StatefulSet:
		return &object.Spec.Template.Spec
	case *apps.DaemonSet:
		return &object.Spec.Template.Spec
	case *batch.Job:
		return &object.Spec.Template.Spec
	case *batch.CronJob:
		return &object.Spec.JobTemplate.Spec.Template.Spec
	}
	return nil
}
