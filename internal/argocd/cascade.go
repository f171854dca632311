package argocd

import (
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
)

// Cascades reports whether deleting an Application deletes what it deployed. An ApplicationSet sees to that unless it is told not to.
func Cascades(origin *deploy.Origin) bool {
	holder := origin.Holder
	if holder.Kind == "ApplicationSet" && !flagAt(holder.Object, "spec", "syncPolicy", "preserveResourcesOnDeletion") {
		return true
	}
	return origin.Owner != nil && slices.ContainsFunc(textsAt(origin.Owner.Object, "metadata", "finalizers"), func(finalizer string) bool {
		return strings.HasPrefix(finalizer, "resources-finalizer.argocd.argoproj.io")
	})
}

// DeletesApplications reports whether an ApplicationSet deletes an Application that it no longer generates.
func DeletesApplications(set *deploy.Object) bool {
	policy := textAt(set.Object, "spec", "syncPolicy", "applicationsSync")
	return policy != "create-only" && policy != "create-update"
}
