package cluster

import (
	"slices"

	"github.com/kubevet/kubevet/internal/admission"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/parallel"
)

// engineQueries starts with the engines that can enforce.
func engineQueries() (queries []Query) {
	for _, group := range admission.EngineGroups() {
		queries = append(queries, Query{Group: group})
	}
	return append(queries, Query{Group: admission.Group, Kind: "MutatingWebhookConfiguration"}, Query{Group: admission.Group, Kind: "MutatingAdmissionPolicy"})
}

func enginesAmong(objects []*deploy.Object) (engines []*admission.Engine) {
	for _, o := range objects {
		if engine := admission.EngineOf(o); engine != nil {
			engines = append(engines, engine)
		}
	}
	return engines
}

// enginesKey is shared by a cluster's deployments, but an unused chart's engines count only for itself.
func (m *Model) enginesKey(d *deploy.Deployment) admissionKey {
	if m.isUnusedChart(d) {
		return admissionKey{own: d, cluster: d.Cluster}
	}
	return admissionKey{cluster: d.Cluster}
}

func (m *Model) ownEngines(key admissionKey) []*admission.Engine {
	if key.own == nil {
		return nil
	}
	return enginesAmong(m.within(key.own, engineQueries()))
}

// Engines returns the policies and webhooks that may be in d's cluster, and that kubevet does not run.
func (m *Model) Engines(d *deploy.Deployment) []*admission.Engine {
	key := m.enginesKey(d)
	return m.admissions.engines.Get(key, func() []*admission.Engine {
		return append(enginesAmong(m.around(d.Cluster, engineQueries())), m.ownEngines(key)...)
	})
}

// FirstEngine returns one that enforces, or else one that mutates, or nil. It renders no more than
// that takes. A known cluster has only those of deployments whose cluster is known too.
func (m *Model) FirstEngine(d *deploy.Deployment) *admission.Engine {
	key := m.enginesKey(d)
	return m.admissions.firstEngine.Get(key, func() (first *admission.Engine) {
		choose := func(engines []*admission.Engine) {
			for _, engine := range engines {
				if first == nil || engine.Enforces && !first.Enforces {
					first = engine
				}
			}
		}
		choose(m.ownEngines(key))
		for _, q := range engineQueries() {
			holders := slices.DeleteFunc(m.mayHold(installedScope(d.Cluster), q.words()), func(holder *deploy.Deployment) bool { return d.Cluster.IsKnown() && !holder.Cluster.IsKnown() })
			// Those of Kubernetes' own group only mutate.
			for done := 0; done < len(holders) && (first == nil || !first.Enforces && q.Group != admission.Group); done = 2*done + 1 {
				next := holders[done:min(2*done+1, len(holders))]
				found := parallel.MapN(m.Renderer.Width(), next, func(holder *deploy.Deployment) []*deploy.Object { return m.Find(holder, Own, q) })
				choose(enginesAmong(slices.Concat(found...)))
			}
		}
		return first
	})
}
