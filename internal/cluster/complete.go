package cluster

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
)

// A lookup that finds nothing proves nothing where something did not render. This file tells when it does.

type completenessKey struct {
	cluster deploy.Cluster
	words   string
}

// IsComplete reports whether d's cluster is known, and all that could bring it what the query selects was rendered in full.
func (m *Model) IsComplete(d *deploy.Deployment, q Query) bool {
	q = Query{Group: q.Group, Kind: q.Kind} // one answer serves every name
	return d.Cluster.IsKnown() && m.isFollowedInFull() && m.completeness.Get(completenessKey{d.Cluster, strings.Join(q.words(), "\n")}, func() bool {
		mayBringAnything := func(other *deploy.Deployment) bool {
			in := m.Renderer.Index.Of(other)
			return scopeOf(d, Possible).has(other) && (other.LeftOut != "" || in.UsesPlugin || len(in.Broken) > 0)
		}
		hides := func(holder *deploy.Deployment) bool {
			return !holder.IsLoose() && m.hides(holder, q) // a loose file that does not parse is mostly a template
		}
		return !slices.ContainsFunc(m.Snapshot.Deployments, mayBringAnything) && !slices.Contains(parallel.MapN(m.Renderer.Width(), m.Holders(d, Possible, q), hides), true)
	})
}

// isFollowedInFull reports whether every source was followed. From one that was not, anything may come to any cluster.
func (m *Model) isFollowedInFull() bool {
	return m.followed.Get(struct{}{}, func() bool {
		return !slices.ContainsFunc(m.Snapshot.Deployments, func(d *deploy.Deployment) bool {
			if d.Recipe.Source != nil {
				return m.Renderer.Render(d).HasUnfollowed || m.Renderer.Render(d).Failed
			}
			return slices.ContainsFunc(m.Snapshot.Links[d], func(link discover.Link) bool { return len(link.Problems) > 0 }) || discover.HidesDeployers(m.Renderer, d)
		})
	})
}

func (m *Model) hides(d *deploy.Deployment, q Query) bool {
	return len(m.Output(d).Hiding(cmp.Or(q.Kind, q.Group))) > 0
}

// MayStillHold reports whether a fault here could hide what the query selects in a deployment of another tree.
// The fault is in what its owner deploys now or, if the deployment is gone, in the resource that asked for it or in what held that.
func (m *Model) MayStillHold(old *deploy.Deployment, q Query) bool {
	successors := m.Successors(old)
	if slices.ContainsFunc(successors, func(d *deploy.Deployment) bool { return m.hides(d, q) }) {
		return true
	}
	if old.Origin == nil || slices.ContainsFunc(successors, func(d *deploy.Deployment) bool { return d.ID() == old.ID() }) {
		return false
	}
	holder := old.Origin.Holder
	link, found := m.ownerIndex().refused[identityOf(holder)]
	if !found {
		return m.MayStillHold(holder.Deployment, Query{Kind: holder.Kind})
	}
	// An ApplicationSet that makes other Applications but not this one has dropped it, whatever its faults.
	return len(link.Generated) == 0 || slices.ContainsFunc(link.Generated, func(r *manifest.Resource) bool { return r.Name == old.Origin.Name })
}
