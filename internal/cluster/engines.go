package cluster

import (
	"slices"

	"github.com/kubevet/kubevet/internal/admission"
	"github.com/kubevet/kubevet/internal/deploy"
)

func engineQueries() []Query {
	queries := []Query{{Group: admission.Group, Kind: "MutatingWebhookConfiguration"}, {Group: admission.Group, Kind: "MutatingAdmissionPolicy"}}
	for _, group := range admission.EngineGroups() {
		queries = append(queries, Query{Group: group})
	}
	return queries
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

// SomeEngines returns enough of them to tell which families there are, and the first that enforces. It renders
// no more than that takes. A known cluster has only those of deployments whose cluster is known too.
func (m *Model) SomeEngines(d *deploy.Deployment) []*admission.Engine {
	key := m.enginesKey(d)
	return m.admissions.someEngines.Get(key, func() (engines []*admission.Engine) {
		for _, q := range engineQueries() {
			holders := slices.DeleteFunc(m.mayInstall(d.Cluster, q), func(holder *deploy.Deployment) bool { return d.Cluster.IsKnown() && !holder.Cluster.IsKnown() })
			// Those of Kubernetes' own group only mutate.
			settles := func(engine *admission.Engine) bool { return engine.Enforces || q.Group == admission.Group }
			for done := 0; done < len(holders); done = 2*done + 1 {
				found := enginesAmong(m.inEach(holders[done:min(2*done+1, len(holders))], q))
				if engines = append(engines, found...); slices.ContainsFunc(found, settles) {
					break
				}
			}
		}
		return append(engines, m.ownEngines(key)...)
	})
}
