package discover

import (
	"path"

	"github.com/kubevet/kubevet/internal/deploy"
)

// resolveLocal says which cluster "this cluster" is: the one that the holder is
// deployed to or, if that is not known, one that the holder's deployment sets up.
func resolveLocal(d *deploy.Deployment) {
	switch holder := d.Origin.Holder.Deployment; {
	case d.Cluster != deploy.Cluster{Server: deploy.LocalServer}:
	case holder.Cluster.IsKnown():
		d.Cluster = holder.Cluster
	default:
		d.Cluster.Bootstrap = location(holder)
	}
}

// settleClusters decides how many local clusters Argo CD deploys to. A repository has one Argo CD,
// unless two of its bootstraps hold an Application of the same name. Loose files that deploy no
// further Applications count by their folder. It also gives each deployment a holder that is still there.
func (s *Snapshot) settleClusters() {
	isFlux, isParent, isLive := map[string]bool{}, map[string]bool{}, map[*deploy.Deployment]bool{}
	for _, d := range s.Deployments {
		isLive[d] = true
	}
	for _, d := range s.Deployments {
		if d.Origin != nil {
			root, holder := d.Cluster.Bootstrap, d.Origin.Holder.Deployment
			isFlux[root] = isFlux[root] || d.Origin.Tool == deploy.Flux && !holder.Cluster.IsKnown()
			isParent[root] = isParent[root] || !holder.IsLoose() || len(s.Links[d]) > 0
		}
	}
	bootstrapOf := func(d *deploy.Deployment) string {
		if isParent[d.Cluster.Bootstrap] {
			return d.Cluster.Bootstrap
		}
		return path.Dir(d.Cluster.Bootstrap)
	}
	var local []*deploy.Deployment
	homes, areSeveral := map[string]string{}, false
	for _, d := range s.Deployments {
		if d.Cluster.Bootstrap == "" || isFlux[d.Cluster.Bootstrap] {
			continue
		}
		if local = append(local, d); d.Origin.Owner != nil {
			name := d.Origin.Owner.Namespace + "/" + d.Origin.Name
			home, isSeen := homes[name]
			homes[name], areSeveral = bootstrapOf(d), areSeveral || isSeen && home != bootstrapOf(d)
		}
	}
	for _, d := range local {
		if d.Cluster.Bootstrap = bootstrapOf(d); !areSeveral {
			d.Cluster.Bootstrap = ""
		}
	}
	for _, holder := range s.Deployments {
		for _, link := range s.Links[holder] {
			for _, d := range link.Deployments {
				// One that deploys itself keeps the root that it replaced, or its holders would form a loop.
				if !isLive[d.Origin.Holder.Deployment] && !comesFrom(holder, d) {
					d.Origin.Holder = link.Object
				}
			}
		}
	}
}

func comesFrom(d, ancestor *deploy.Deployment) bool {
	return d == ancestor || d.Origin != nil && comesFrom(d.Origin.Holder.Deployment, ancestor)
}
