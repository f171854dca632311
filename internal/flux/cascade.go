package flux

import (
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
)

// Cascades reports whether deleting a deployment's Kustomization or HelmRelease deletes what it deployed.
func Cascades(d *deploy.Deployment) bool {
	switch manifest.Get[string](d.Origin.Holder.Object, "spec", "deletionPolicy") {
	case "Delete", "WaitForTermination":
		return true
	case "Orphan":
		return false
	}
	return d.Policy.Prunes
}
