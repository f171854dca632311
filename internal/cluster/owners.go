package cluster

import (
	"slices"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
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
	// These two are looked up with the deployments and holders of another tree.
	successors map[lineage][]*deploy.Deployment
	refused    map[Query]discover.Link
}

// lineage is what a deployment keeps from one tree to the next: its owner and cluster or, if nothing deploys it, its path.
type lineage struct {
	owner, path string
	cluster     deploy.Cluster
}

func lineageOf(d *deploy.Deployment) lineage {
	if d.Origin == nil {
		return lineage{path: d.Path}
	}
	return lineage{owner: d.Origin.Name, cluster: d.Cluster}
}

// isRefused reports whether a link has an error, or could not be followed at all.
func isRefused(link discover.Link) bool {
	isError := func(problem manifest.Problem) bool { return problem.Severity == finding.Error }
	return slices.ContainsFunc(link.Problems, isError) || len(link.Problems) > 0 && len(link.Deployments) == 0
}

func identityOf(o *deploy.Object) Query {
	return Query{Group: o.Group(), Kind: o.Kind, Namespace: o.Destination(), Name: o.Name}
}

type creatorKey struct {
	cluster   deploy.Cluster
	namespace string
}

func (m *Model) ownerIndex() *owners {
	return m.owners.Get(struct{}{}, func() *owners {
		all := &owners{deployed: map[ownerKey][]*deploy.Deployment{}, sources: map[*deploy.Deployment][]*deploy.Deployment{}, creators: map[string][]*deploy.Deployment{}}
		all.successors, all.refused = map[lineage][]*deploy.Deployment{}, map[Query]discover.Link{}
		for _, holder := range m.Snapshot.Deployments {
			all.successors[lineageOf(holder)] = append(all.successors[lineageOf(holder)], holder)
			if holder.Policy.CreatesNamespace {
				all.creators[holder.Namespace] = append(all.creators[holder.Namespace], holder)
			}
			for _, link := range m.Snapshot.Links[holder] {
				if isRefused(link) {
					all.refused[identityOf(link.Object)] = link
				}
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

// Successors returns the deployments that have the lineage of one in another tree.
func (m *Model) Successors(old *deploy.Deployment) []*deploy.Deployment {
	return m.ownerIndex().successors[lineageOf(old)]
}

// NamespaceCreators returns the deployments that may go to d's cluster and ask their tool to create a namespace.
func (m *Model) NamespaceCreators(d *deploy.Deployment, name string) []*deploy.Deployment {
	return m.ownerIndex().inCluster.Get(creatorKey{d.Cluster, name}, func() []*deploy.Deployment {
		return slices.DeleteFunc(slices.Clone(m.ownerIndex().creators[name]), func(creator *deploy.Deployment) bool { return !creator.Cluster.MayBe(d.Cluster) })
	})
}
