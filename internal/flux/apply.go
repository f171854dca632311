package flux

import (
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
)

// Apply says how Flux applies one object of a deployment.
func Apply(d *deploy.Deployment, r *manifest.Resource) deploy.Apply {
	apply := d.Policy.Apply
	if d.Origin != nil && d.Recipe.Helm != nil {
		return applyByHelm(apply, r)
	}
	const prefix = kustomizeGroup + "/"
	says := func(key, value string) bool {
		return strings.EqualFold(r.Annotation(key), value) || strings.EqualFold(manifest.Get[string](r.Object, "metadata", "labels", key), value)
	}
	apply.Recreates = apply.Recreates || says(prefix+"force", "enabled") || says(prefix+"ssa", "IfNotPresent")
	apply.IsKept = says(prefix+"prune", "disabled") || says(prefix+"reconcile", "disabled") || says(prefix+"ssa", "ignore")
	return apply
}

const hookAnnotation = "helm.sh/hook"

func applyByHelm(apply deploy.Apply, r *manifest.Resource) deploy.Apply {
	apply.IsKept = r.Annotation("helm.sh/resource-policy") == "keep"
	if r.Annotation(hookAnnotation) == "" {
		return apply
	}
	events := strings.Split(strings.ReplaceAll(r.Annotation(hookAnnotation), " ", ""), ",")
	apply.IsHook, apply.Recreates, apply.Phase = true, true, deploy.AfterSync
	if slices.Contains(events, "pre-install") || slices.Contains(events, "pre-upgrade") {
		apply.Phase = deploy.BeforeSync
	}
	return apply
}
