package admission

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/plugin/pkg/admission/defaulttolerationseconds"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"
	"k8s.io/kubernetes/plugin/pkg/admission/serviceaccount"
	"k8s.io/utils/ptr"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/validate/builtin"
)

// request is a create or an update that a subject leads to.
type request struct {
	subject     *Subject
	object, old runtime.Object
	plural      string
	// root is where the subject holds the object's metadata and spec.
	root manifest.Path
	// copies is how many such objects are sure to exist at once.
	copies int64
	// isMade says that a controller sends the request, and isBrief that the object goes away by itself.
	isMade, isBrief bool
}

// Plural gives the usual name of a kind's resource, which is that of every built-in kind.
func Plural(kind string) string {
	if lower := strings.ToLower(kind); strings.HasSuffix(lower, "ay") || strings.HasSuffix(lower, "ey") {
		return lower + "s"
	}
	plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind})
	return plural.Resource
}

func (r *request) kind() schema.GroupVersionKind { return r.object.GetObjectKind().GroupVersionKind() }

func (r *request) resource() schema.GroupVersionResource {
	return r.kind().GroupVersion().WithResource(r.plural)
}

func (r *request) attributes(object runtime.Object) admission.Attributes {
	operation, options := admission.Create, runtime.Object(&metav1.CreateOptions{})
	if r.old != nil {
		operation, options = admission.Update, &metav1.UpdateOptions{}
	}
	metadata := metadataOf(r.object)
	return admission.NewAttributesRecord(object, r.old, r.kind(), metadata.GetNamespace(), metadata.GetName(), r.resource(), "", operation, options, false, &user.DefaultInfo{})
}

// isWritten reports whether the subject's manifest has a field.
func (r *request) isWritten(path manifest.Path) bool {
	_, steps := path.Follow(r.subject.Resource.Object)
	return steps == len(path)
}

func metadataOf(object runtime.Object) metav1.Object {
	metadata, _ := meta.Accessor(object) // all that the server stores has metadata
	return metadata
}

func fieldsOf(object runtime.Object) map[string]any {
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(object) // it was decoded from such a map
	return fields
}

// requests returns the subject's own request, and those of the controllers that act on it.
func (c *Chain) requests(ctx context.Context, s *Subject) []*request {
	own := &request{subject: s, object: s.Stored, old: s.Old, plural: s.Plural, copies: 1}
	all := []*request{own}
	root, isWorkload := s.PodTemplate()
	if pod, isPod := s.Stored.(*corev1.Pod); isPod {
		own.object, own.old, own.isBrief = c.mutated(ctx, pod), nil, pod.Spec.RestartPolicy != corev1.RestartPolicyAlways
		return append(all, ephemeralClaims(own)...)
	}
	copies, isBrief := podCount(s.Stored)
	if !isWorkload || copies == 0 {
		return all
	}
	owner := s.Stored
	if _, isCronJob := owner.(*batchv1.CronJob); isCronJob {
		job := &request{subject: s, plural: "jobs", root: root[:2], copies: 1, isMade: true, isBrief: true}
		made := &unstructured.Unstructured{Object: manifest.Get[map[string]any](fieldsOf(owner), "spec", "jobTemplate")}
		made.SetGroupVersionKind(batchv1.SchemeGroupVersion.WithKind("Job"))
		adopt(made, owner, "-00000000")
		if job.object = c.Validator.Stored(ctx, manifest.NewResource(made.Object), s.Scope); job.object == nil {
			return all
		}
		all, owner = append(all, job), job.object
	}
	pod := podOf(owner)
	adopt(pod, owner, "-xxxxx")
	pods := &request{subject: s, object: pod, plural: "pods", root: root, copies: copies, isMade: true, isBrief: isBrief}
	all = append(all, ephemeralClaims(pods)...)
	switch owner := owner.(type) {
	case *appsv1.Deployment:
		metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey, someHash)
		pod.OwnerReferences[0].Kind, pod.OwnerReferences[0].Name = "ReplicaSet", owner.Name+"-"+someHash
	case *appsv1.DaemonSet:
		metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.ControllerRevisionHashLabelKey, someHash)
	case *appsv1.StatefulSet:
		all = append(all, giveIdentity(pods, pod, owner)...)
	}
	legacyscheme.Scheme.Default(pod)
	pods.object = c.mutated(ctx, pod)
	return append(all, pods)
}

// podOf copies a pod from a workload, all of whose types have the field Spec.Template. A ReplicationController's may be nil.
func podOf(workload runtime.Object) *corev1.Pod {
	var template corev1.PodTemplateSpec
	if field := reflect.Indirect(reflect.ValueOf(workload).Elem().FieldByName("Spec").FieldByName("Template")); field.IsValid() {
		written, _ := reflect.TypeAssert[corev1.PodTemplateSpec](field)
		written.DeepCopyInto(&template)
	}
	return &corev1.Pod{APIVersion: "v1", Kind: "Pod", ObjectMeta: template.ObjectMeta, Spec: template.Spec}
}

// someHash stands for the hash of a pod template.
const someHash = "0000000000"

// podCount returns how many pods a workload must be able to run at once, and whether they come to an end.
func podCount(workload runtime.Object) (count int64, isBrief bool) {
	one := func(isSuspended *bool) (int64, bool) {
		if ptr.Deref(isSuspended, false) {
			return 0, true
		}
		return 1, true // the rest of a Job can wait for room
	}
	var replicas *int32
	switch workload := workload.(type) {
	case *appsv1.Deployment:
		if !workload.Spec.Paused {
			replicas = workload.Spec.Replicas
		}
	case *appsv1.StatefulSet:
		replicas = workload.Spec.Replicas
	case *appsv1.ReplicaSet:
		replicas = workload.Spec.Replicas
	case *corev1.ReplicationController:
		replicas = workload.Spec.Replicas
	case *appsv1.DaemonSet:
		return 1, false
	case *batchv1.Job:
		return one(workload.Spec.Suspend)
	case *batchv1.CronJob:
		return one(workload.Spec.Suspend)
	}
	return int64(ptr.Deref(replicas, 0)), false
}

// adopt gives an object the metadata that its controller and the server would.
func adopt(made metav1.Object, owner runtime.Object, suffix string) {
	metadata := metadataOf(owner)
	made.SetName(metadata.GetName() + suffix)
	made.SetNamespace(metadata.GetNamespace())
	builtin.Assign(made, true, "")
	made.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(metadata, owner.GetObjectKind().GroupVersionKind())})
}

// giveIdentity makes a pod the first of a StatefulSet, and returns the requests for its claims.
func giveIdentity(pods *request, pod *corev1.Pod, set *appsv1.StatefulSet) (claims []*request) {
	pod.Name = set.Name + "-0"
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, set.Spec.ServiceName
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.ControllerRevisionHashLabelKey, set.Name+"-"+someHash)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.StatefulSetPodNameLabel, pod.Name)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.PodIndexLabel, "0")
	for i, template := range set.Spec.VolumeClaimTemplates {
		claim := template.DeepCopy()
		claim.Name = template.Name + "-" + pod.Name
		if set.Spec.Selector != nil {
			for key, value := range set.Spec.Selector.MatchLabels {
				metav1.SetMetaDataLabel(&claim.ObjectMeta, key, value)
			}
		}
		claims = append(claims, claimRequest(pods, claim, manifest.Keys("spec", "volumeClaimTemplates").Index(i)))
		volume := corev1.Volume{Name: template.Name, PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}
		if at := slices.IndexFunc(pod.Spec.Volumes, func(other corev1.Volume) bool { return other.Name == volume.Name }); at >= 0 {
			pod.Spec.Volumes[at] = volume
		} else {
			pod.Spec.Volumes = append(pod.Spec.Volumes, volume)
		}
	}
	return claims
}

func ephemeralClaims(pods *request) (claims []*request) {
	pod, _ := pods.object.(*corev1.Pod)
	for i, volume := range pod.Spec.Volumes {
		if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
			template := volume.Ephemeral.VolumeClaimTemplate.DeepCopy()
			claim := &corev1.PersistentVolumeClaim{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
			adopt(claim, pod, "-"+volume.Name)
			claims = append(claims, claimRequest(pods, claim, pods.root.Key("spec", "volumes").Index(i).Key("ephemeral", "volumeClaimTemplate")))
		}
	}
	return claims
}

func claimRequest(pods *request, claim *corev1.PersistentVolumeClaim, root manifest.Path) *request {
	claim.TypeMeta, claim.Namespace = metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}, metadataOf(pods.object).GetNamespace()
	legacyscheme.Scheme.Default(claim)
	return &request{subject: pods.subject, object: claim, plural: "persistentvolumeclaims", root: root, copies: pods.copies, isMade: true, isBrief: pods.isBrief}
}

func internalPod(pod *corev1.Pod) *core.Pod {
	internal := new(core.Pod)
	_ = legacyscheme.Scheme.Convert(pod, internal, nil) // the scheme converts every pod
	return internal
}

// mutated returns a copy of a pod after the server's mutating plugins: LimitRanger, ServiceAccount and DefaultTolerationSeconds.
func (c *Chain) mutated(ctx context.Context, original *corev1.Pod) *corev1.Pod {
	pod := internalPod(original.DeepCopy())
	for _, limits := range c.Ranges {
		_ = limitranger.PodMutateLimitFunc(limits.Stored, pod) // it never fails
	}
	// The ServiceAccount plugin would need the account, which is seldom in the repository.
	pod.Spec.ServiceAccountName = cmp.Or(pod.Spec.ServiceAccountName, serviceaccount.DefaultServiceAccountName)
	if ptr.Deref(pod.Spec.AutomountServiceAccountToken, true) {
		mount := core.VolumeMount{Name: serviceaccount.ServiceAccountVolumeName + "-xxxxx", ReadOnly: true, MountPath: serviceaccount.DefaultAPITokenMountPath}
		pod.Spec.Volumes = append(pod.Spec.Volumes, core.Volume{Name: mount.Name, Projected: serviceaccount.TokenVolumeSource()})
		for _, containers := range [][]core.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
			for i := range containers {
				containers[i].VolumeMounts = append(containers[i].VolumeMounts, mount)
			}
		}
	}
	asked := &request{object: original, plural: "pods"}
	_ = defaulttolerationseconds.NewDefaultTolerationSeconds().Admit(ctx, asked.attributes(pod), nil) // it fails only for what is no pod
	result := new(corev1.Pod)
	_ = legacyscheme.Scheme.Convert(pod, result, nil)
	result.TypeMeta = original.TypeMeta
	return result
}

// container is one of a pod's containers, and where its manifest has it.
type container struct {
	corev1.Container
	path manifest.Path
}

func (r *request) containers() (all []container) {
	if pod, isPod := r.object.(*corev1.Pod); isPod {
		for i, one := range pod.Spec.Containers {
			all = append(all, container{one, r.root.Key("spec", "containers").Index(i)})
		}
		for i, one := range pod.Spec.InitContainers {
			all = append(all, container{one, r.root.Key("spec", "initContainers").Index(i)})
		}
	}
	return all
}

// alone returns a pod that has only this container.
func (c container) alone() *corev1.Pod {
	return &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{c.Container}}}
}

// amounts returns the fields in which containers give a resource: under "limits" or "requests" as preferred, or else under the other.
// If none gives it, that is the place where the first one would.
func (r *request) amounts(containers []container, preferred string, name corev1.ResourceName) (fields []manifest.Path) {
	for _, one := range containers {
		for _, list := range []string{preferred, "limits", "requests"} {
			if path := one.path.Key("resources", list, string(name)); r.isWritten(path) {
				fields = append(fields, path)
				break
			}
		}
	}
	if fields == nil && len(containers) > 0 {
		return []manifest.Path{containers[0].path.Key("resources", preferred, string(name))}
	}
	return fields
}

func namesIn(list corev1.ResourceList) []corev1.ResourceName { return slices.Sorted(maps.Keys(list)) }
