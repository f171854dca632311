package argocd

import (
	"slices"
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
	return deploy.Policy{Apply: withOptions(deploy.Apply{Method: deploy.ClientSide}, func(option string) bool { return slices.Contains(options, option) })}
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
	return apply
}

// Apply says how Argo CD applies one object of a deployment.
func Apply(policy deploy.Policy, r *manifest.Resource) deploy.Apply {
	if isNeverApplied(r) {
		return deploy.Apply{Method: deploy.Skip}
	}
	apply := withOptions(policy.Apply, func(option string) bool { return lists(r, optionsAnnotation, option) })
	apply.Recreates = apply.Recreates || isRecreatedHook(r)
	return apply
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
