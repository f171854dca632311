package argocd

import (
	"slices"
	"strings"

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

func hasOption(r *manifest.Resource, syncOptions []string, option string) bool {
	return slices.Contains(syncOptions, option) || lists(r, "argocd.argoproj.io/sync-options", option)
}

func isHook(r *manifest.Resource) bool {
	return r.Annotation(argoHook) != "" || r.Annotation(helmHook) != "" && !lists(r, helmHook, "crd-install")
}

// NeverApplied reports whether Argo CD renders the resource but does not send
// it to the cluster: a Skip hook, or one of Helm's test and rollback hooks.
func NeverApplied(r *manifest.Resource) bool {
	if !isHook(r) || lists(r, argoHook, "PreSync", "Sync", "PostSync", "SyncFail", "PreDelete", "PostDelete") {
		return false
	}
	return lists(r, argoHook, "Skip") || r.Annotation(helmHook) != "" &&
		!lists(r, helmHook, "pre-install", "pre-upgrade", "post-install", "post-upgrade", "pre-delete", "post-delete")
}

// Recreated reports whether a sync deletes the resource and creates it anew, so that no field is immutable.
func Recreated(r *manifest.Resource, syncOptions []string) bool {
	if hasOption(r, syncOptions, "Force=true") && hasOption(r, syncOptions, "Replace=true") {
		return true
	}
	const argoPolicy, helmPolicy = "argocd.argoproj.io/hook-delete-policy", "helm.sh/hook-delete-policy"
	// A hook with no policy is deleted before it is created.
	onFailure := lists(r, argoPolicy, "HookFailed") || lists(r, helmPolicy, "hook-failed")
	otherwise := lists(r, argoPolicy, "BeforeHookCreation", "HookSucceeded") || lists(r, helmPolicy, "before-hook-creation", "hook-succeeded")
	return isHook(r) && (otherwise || !onFailure || r.Name == "")
}

// Unvalidated reports whether the resource is applied with Validate=false.
func Unvalidated(r *manifest.Resource, syncOptions []string) bool {
	return hasOption(r, syncOptions, "Validate=false")
}

// ServerSide reports whether the resource is applied with server-side apply.
func ServerSide(r *manifest.Resource, syncOptions []string) bool {
	return hasOption(r, syncOptions, "ServerSideApply=true") &&
		!hasOption(r, nil, "ServerSideApply=false") && !hasOption(r, syncOptions, "Replace=true")
}

// KeepsCopy reports whether a sync stores the whole resource in one of its own annotations, as a client-side apply does.
func KeepsCopy(r *manifest.Resource, syncOptions []string) bool {
	return !ServerSide(r, syncOptions) && !hasOption(r, syncOptions, "Replace=true")
}
