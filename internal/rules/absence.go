package rules

import (
	"slices"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
)

// A real cluster holds things that the repository does not. So an absent object is reported only on the evidence below.

// removed returns an object that the subject's cluster was sure to have before the change, if nothing like it can be there now.
func (s *Subject) removed(q cluster.Query) *deploy.Object {
	if s.Change == nil || s.Change.Base == nil {
		return nil
	}
	was := s.Change.Base.FindIn(s.Deployment.Cluster, q)
	if before := s.Before(); before != nil {
		was = s.Change.Base.Find(before.Deployment, cluster.Certain, q)
	}
	if found, _ := s.Model.Nearest(s.Deployment, q); len(was) == 0 || len(found) > 0 {
		return nil
	}
	// What no longer renders has not been removed.
	isUnrendered := func(d *deploy.Deployment) bool { return d.ID() == was[0].Deployment.ID() && s.Model.Output(d).Failed }
	if slices.ContainsFunc(s.Model.Snapshot.Deployments, isUnrendered) {
		return nil
	}
	return was[0]
}

// lacks reports whether everything that may go to the subject's cluster was rendered, and holds nothing that the query selects.
func (s *Subject) lacks(q cluster.Query) bool {
	found, _ := s.Model.Nearest(s.Deployment, q)
	return len(found) == 0 && s.Model.IsComplete(s.Deployment, q)
}
