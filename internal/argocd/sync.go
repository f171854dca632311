package argocd

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
)

const (
	argoHook = "argocd.argoproj.io/hook"
	helmHook = "helm.sh/hook"
)

// lists reports whether a comma-separated annotation holds any of the words.
func lists(r *manifest.Resource, annotation string, words ...string) bool {
	for word := range strings.SplitSeq(r.Annotation(annotation), ",") {
		if slices.Contains(words, strings.TrimSpace(word)) {
			return true
		}
	}
	return false
}

func isHook(r *manifest.Resource) bool {
	return r.Annotation(argoHook) != "" || r.Annotation(helmHook) != "" && !lists(r, helmHook, "crd-install")
}

const optionsAnnotation = "argocd.argoproj.io/sync-options"

// policyOf reads an Application's sync options.
func policyOf(application fields) deploy.Policy {
	options := textsAt(application, "spec", "syncPolicy", "syncOptions")
	has := func(option string) bool { return slices.Contains(options, option) }
	policy := deploy.Policy{
		Apply:            withOptions(deploy.Apply{Method: deploy.ClientSide, Diff: deploy.ClientSide}, has),
		SkipsUnchanged:   has("ApplyOutOfSyncOnly=true"),
		Ignored:          ignoredBy(application),
		KeepsIgnored:     has("RespectIgnoreDifferences=true"),
		CreatesNamespace: has("CreateNamespace=true"),
		RefusesShared:    has("FailOnSharedResource=true"),
	}
	if automated := fieldsAt(application, "spec", "syncPolicy", "automated"); automated != nil && automated["enabled"] != false {
		policy.IsAutomated, policy.Prunes, policy.AllowsEmpty = true, flagAt(automated, "prune"), flagAt(automated, "allowEmpty")
	}
	if policy.CreatesNamespace {
		policy.NamespaceLabels = pairsAt(application, "spec", "syncPolicy", "managedNamespaceMetadata", "labels")
		maps.DeleteFunc(policy.NamespaceLabels, func(key, value string) bool { return hasUnknown(key + value) })
	}
	return policy
}

func withOptions(apply deploy.Apply, has func(option string) bool) deploy.Apply {
	switch {
	case has("Replace=true") || apply.Method == deploy.Replace:
		apply.Method = deploy.Replace
	case has("ServerSideApply=false"):
		apply.Method = deploy.ClientSide
	case has("ServerSideApply=true"):
		apply.Method = deploy.ServerSide
	}
	if has("ServerSideApply=true") { // no other option takes this back
		apply.Diff = deploy.ServerSide
	}
	apply.Unvalidated = apply.Unvalidated || has("Validate=false")
	apply.SkipsDryRunIfKindMissing = apply.SkipsDryRunIfKindMissing || has("SkipDryRunOnMissingResource=true")
	return apply
}

// Apply says how Argo CD applies one object of a deployment.
func Apply(policy deploy.Policy, r *manifest.Resource) deploy.Apply {
	if isNeverApplied(r) {
		return deploy.Apply{Method: deploy.Skip}
	}
	apply := withOptions(policy.Apply, func(option string) bool { return HasOption(r, option) })
	// kubectl auth reconcile goes first, and recreates a binding whose role has changed.
	isReconciled := policy.Method != deploy.Unknown && r.Group() == "rbac.authorization.k8s.io"
	apply.Recreates = isForced(apply.Method, r) || isRecreatedHook(r) || isReconciled
	if isHook(r) {
		apply.Diff = deploy.Unknown
	}
	apply.IsHook, apply.Phase, apply.Wave = isHook(r), phaseOf(r), waveOf(r)
	// A CRD gets no tracking mark, so Argo CD forgets that it was the Application's.
	apply.IsKept = apply.IsHook || r.Is("apiextensions.k8s.io", "CustomResourceDefinition") || lists(r, optionsAnnotation, "Prune=false", "Prune=confirm")
	return apply
}

// isForced reads Force=true, which counts only on the resource.
// Argo CD replaces a CRD or a Namespace by an update, so as not to lose what is in it.
func isForced(method deploy.Method, r *manifest.Resource) bool {
	isContainer := r.Is("apiextensions.k8s.io", "CustomResourceDefinition") || r.Is("", "Namespace")
	return HasOption(r, "Force=true") && (method == deploy.ClientSide || method == deploy.Replace && !isContainer)
}

// HasOption reports whether a resource itself sets a sync option.
func HasOption(r *manifest.Resource, option string) bool { return lists(r, optionsAnnotation, option) }

// OptionField returns where a sync option that holds for an object is written: in the object, or else in its Application.
func OptionField(o *deploy.Object, option string) (holder *deploy.Object, path manifest.Path) {
	if HasOption(o.Resource, option) {
		return o, manifest.Keys("metadata", "annotations", optionsAnnotation)
	}
	holder, path = o.Deployment.Origin.Holder, manifest.Keys("spec", "syncPolicy", "syncOptions")
	if holder.Kind == "ApplicationSet" {
		path = append(manifest.Keys("spec", "template"), path...)
	}
	options, _ := path.Follow(holder.Object)
	if i := slices.Index(textsAt(options), option); i >= 0 {
		path = path.Index(i)
	}
	return holder, path
}

// AsSent returns an object with what Argo CD adds before it applies it. It shares all but the metadata.
func AsSent(o *deploy.Object, isClusterScoped bool) map[string]any {
	added, namespace := fields{"annotations": fields{}}, o.Destination()
	if !isClusterScoped {
		added["namespace"] = namespace
	}
	if !o.Is("apiextensions.k8s.io", "CustomResourceDefinition") {
		added["annotations"] = fields{"argocd.argoproj.io/tracking-id": o.Deployment.Origin.Name + ":" + o.Group() + "/" + o.Kind + ":" + namespace + "/" + o.Name}
	}
	return overlay(o.Object, fields{"metadata": added})
}

// hookPhases gives the words for each phase, in the order of a sync.
var hookPhases = []struct {
	phase      deploy.Phase
	argo, helm []string
}{
	{deploy.BeforeSync, []string{"PreSync"}, []string{"pre-install", "pre-upgrade"}},
	{deploy.DuringSync, []string{"Sync"}, nil},
	{deploy.AfterSync, []string{"PostSync"}, []string{"post-install", "post-upgrade"}},
	{deploy.OnFailure, []string{"SyncFail"}, nil},
	{deploy.OnDeletion, []string{"PreDelete", "PostDelete"}, []string{"pre-delete", "post-delete"}},
}

// phaseOf reads Helm's hook only if there is none of Argo CD's own.
func phaseOf(r *manifest.Resource) deploy.Phase {
	for _, hook := range hookPhases {
		if lists(r, argoHook, hook.argo...) {
			return hook.phase
		}
	}
	for _, hook := range hookPhases {
		if lists(r, helmHook, hook.helm...) {
			return hook.phase
		}
	}
	return deploy.DuringSync
}

// WaveAnnotation orders the objects of a phase. Argo CD passes over a value that is no whole number.
const WaveAnnotation = "argocd.argoproj.io/sync-wave"

func waveOf(r *manifest.Resource) int {
	for _, annotation := range []string{WaveAnnotation, "helm.sh/hook-weight"} {
		if text := r.Annotation(annotation); text != "" {
			if wave, err := strconv.Atoi(text); err == nil {
				return wave
			}
		}
	}
	return 0
}

// isNeverApplied recognises a Skip hook, and Helm's test and rollback hooks.
func isNeverApplied(r *manifest.Resource) bool {
	if !isHook(r) || lists(r, argoHook, "PreSync", "Sync", "PostSync", "SyncFail", "PreDelete", "PostDelete") {
		return false
	}
	return lists(r, argoHook, "Skip") || r.Annotation(helmHook) != "" &&
		!lists(r, helmHook, "pre-install", "pre-upgrade", "post-install", "post-upgrade", "pre-delete", "post-delete")
}

func isRecreatedHook(r *manifest.Resource) bool {
	const argoPolicy, helmPolicy = "argocd.argoproj.io/hook-delete-policy", "helm.sh/hook-delete-policy"
	// A hook with no policy is deleted before it is created.
	onFailure := lists(r, argoPolicy, "HookFailed") || lists(r, helmPolicy, "hook-failed")
	otherwise := lists(r, argoPolicy, "BeforeHookCreation", "HookSucceeded") || lists(r, helmPolicy, "before-hook-creation", "hook-succeeded")
	return isHook(r) && (otherwise || !onFailure || r.Name == "")
}
