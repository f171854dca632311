package check

import (
	"fmt"

	"github.com/kubevet/kubevet/internal/deploy"
)

func (s Settings) clusterVersions() (versions deploy.Versions) {
	for _, known := range s.Clusters {
		if known.KubernetesVersion != "" {
			versions = append(versions, deploy.Version{Name: known.Name, Server: known.Server, Kubernetes: known.KubernetesVersion})
		}
	}
	return versions
}

// unusedVersions names the clusters' versions that apply to nothing, as after a typo in a name.
func (r *revision) unusedVersions() (notes []string) {
	versions, isUsed := r.schemas.Versions, map[deploy.Version]bool{}
	for _, d := range r.model().Snapshot.Deployments {
		isUsed[versions.Of(d.Cluster)] = true
	}
	for _, entry := range versions {
		if !isUsed[entry] {
			notes = append(notes, fmt.Sprintf("The kubernetes-version of the cluster %s applies to no target; kubevet targets --json names each target's cluster.", entry.Name))
		}
	}
	return notes
}
