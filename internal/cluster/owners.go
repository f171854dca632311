package cluster

import (
	"slices"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/parallel"
)

// ownerKey is an Application or a Flux Kustomization: its name, and the deployment that holds or generates it.
type ownerKey struct {
	holder *deploy.Deployment
	name   string
}

// owners indexes what the links of a snapshot tell without a render.
type owners struct {
	deployed  map[ownerKey][]*deploy.Deployment
	sources   map[*deploy.Deployment][]*deploy.Deployment
	creators  map[string][]*deploy.Deployment
	inCluster parallel.Memo[creatorKey, []*deploy.Deployment]
}

type creatorKey struct {
	cluster   deploy.Cluster
	namespace string
}

func (m *Model) ownerIndex() *owners {
	return m.owners.Get(struct{}{}, func() *owners {
		all := &owners{deployed: map[ownerKey][]*deploy.Deployment{}, sources: map[*deploy.Deployment][]*deploy.Deployment{}, creators: map[string][]*deploy.Deployment{}}
		for _, holder := range m.Snapshot.Deployments {
			if holder.Policy.CreatesNamespace {
				all.creators[holder.Namespace] = append(all.creators[holder.Namespace], holder)
			}
			for _, link := range m.Snapshot.Links[holder] {
				byName := map[string][]*deploy.Deployment{}
				for _, d := range link.Deployments {
					byName[d.Origin.Name] = append(byName[d.Origin.Name], d)
				}
				for _, d := range link.Deployments {
					if all.sources[d] = byName[d.Origin.Name]; len(link.Problems) == 0 {
						all.deployed[ownerKey{holder, d.Origin.Name}] = all.sources[d]
					}
				}
			}
		}
		return all
	})
}

// DeployedBy returns the deployments of an Application, or nothing unless all its sources were followed.
func (m *Model) DeployedBy(application *deploy.Object) []*deploy.Deployment {
	return m.ownerIndex().deployed[ownerKey{application.Deployment, application.Name}]
}

// Sources returns the deployments that are synced together with d, which is one of them.
func (m *Model) Sources(d *deploy.Deployment) []*deploy.Deployment {
	if sources := m.ownerIndex().sources[d]; sources != nil {
		return sources
	}
	return []*deploy.Deployment{d}
}

// NamespaceCreators returns the deployments that may go to d's cluster and ask their tool to create a namespace.
func (m *Model) NamespaceCreators(d *deploy.Deployment, name string) []*deploy.Deployment {
	return m.ownerIndex().inCluster.Get(creatorKey{d.Cluster, name}, func() []*deploy.Deployment {
		return slices.DeleteFunc(slices.Clone(m.ownerIndex().creators[name]), func(creator *deploy.Deployment) bool { return !creator.Cluster.MayBe(d.Cluster) })
	})
}
