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
	return d.Cluster.IsKnown() && m.completeness.Get(completenessKey{d.Cluster, strings.Join(q.words(), "\n")}, func() bool {
		if slices.ContainsFunc(m.Snapshot.Deployments, func(other *deploy.Deployment) bool { return m.mayBringAnything(other, scopeOf(d, Possible)) }) {
			return false
		}
		return !slices.Contains(parallel.MapN(m.Renderer.Width(), m.Holders(d, Possible, q), func(holder *deploy.Deployment) bool {
			return !holder.IsLoose() && m.hides(holder, q) // a loose file that does not parse is mostly a template
		}), true)
	})
}

// mayBringAnything reports whether a deployment has a source that was not followed, a plugin that was not run, or a file that is not there.
func (m *Model) mayBringAnything(d *deploy.Deployment, within scope) bool {
	if slices.ContainsFunc(m.Snapshot.Links[d], func(link discover.Link) bool { return len(link.Problems) > 0 }) {
		return true
	}
	if d.Recipe.Source != nil && (m.Renderer.Render(d).HasUnfollowed || m.Renderer.Render(d).Failed) {
		return true
	}
	in := m.Renderer.Index.Of(d)
	return within.has(d) && (d.LeftOut != "" || in.UsesPlugin || len(in.Broken) > 0)
}

func (m *Model) hides(d *deploy.Deployment, q Query) bool {
	return len(m.Output(d).Hiding(cmp.Or(q.Kind, q.Group))) > 0
}

// MayStillHold reports whether a fault here could hide what the query selects in a deployment of another tree.
// The fault is in what its owner deploys now or, if the deployment is gone, in the resource that asked for it.
func (m *Model) MayStillHold(old *deploy.Deployment, q Query) bool {
	successors := m.Successors(old)
	if slices.ContainsFunc(successors, func(d *deploy.Deployment) bool { return m.hides(d, q) }) {
		return true
	}
	if old.Origin == nil || slices.ContainsFunc(successors, func(d *deploy.Deployment) bool { return d.ID() == old.ID() }) {
		return false
	}
	// An ApplicationSet that makes other Applications but not this one has dropped it, whatever its faults.
	link, isRefused := m.ownerIndex().refused[identityOf(old.Origin.Holder)]
	return isRefused && (len(link.Generated) == 0 || slices.ContainsFunc(link.Generated, func(r *manifest.Resource) bool { return r.Name == old.Origin.Name }))
}
