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
		Apply:            withOptions(deploy.Apply{Method: deploy.ClientSide}, has),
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
		apply.Method, apply.Recreates = deploy.Replace, apply.Recreates || has("Force=true")
	case has("ServerSideApply=false"):
		apply.Method = deploy.ClientSide
	case has("ServerSideApply=true"):
		apply.Method = deploy.ServerSide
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
	apply := withOptions(policy.Apply, func(option string) bool { return lists(r, optionsAnnotation, option) })
	apply.Recreates = apply.Recreates || isRecreatedHook(r)
	apply.IsHook, apply.Phase, apply.Wave = isHook(r), phaseOf(r), waveOf(r)
	// A CRD gets no tracking mark, so Argo CD forgets that it was the Application's.
	apply.IsKept = apply.IsHook || r.Is("apiextensions.k8s.io", "CustomResourceDefinition") || lists(r, optionsAnnotation, "Prune=false", "Prune=confirm")
	return apply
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
