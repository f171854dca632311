package rules

import (
	"fmt"
	"slices"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
)

// podKinds selects the kinds that run pods, the commonest first.
func podKinds() []cluster.Query {
	return []cluster.Query{
		{Group: "apps", Kind: "Deployment"}, {Group: "apps", Kind: "StatefulSet"}, {Group: "apps", Kind: "DaemonSet"}, {Group: "apps", Kind: "ReplicaSet"},
		{Group: "batch", Kind: "Job"}, {Group: "batch", Kind: "CronJob"}, {Kind: "ReplicationController"}, {Kind: "Pod"},
	}
}

// around narrows queries to an object's namespace or, if that is not known, to what stands beside it.
func around(o *deploy.Object, queries ...cluster.Query) []cluster.Query {
	for i := range queries {
		if queries[i].Namespace = o.Destination(); o.Destination() == "" {
			queries[i].Home = o.Deployment.Home()
		}
	}
	return queries
}

// beside returns what the query selects in the subject's home and in exactly the query's namespace.
func (s *Subject) beside(q cluster.Query) []*deploy.Object {
	q.Home, q.IsNamespaceExact = s.Deployment.Home(), true
	return s.Model.Find(s.Deployment, cluster.Possible, q)
}

// named returns the nearest objects that the subject can mean by a name.
func (s *Subject) named(q cluster.Query) []*deploy.Object {
	if found := s.beside(q); len(found) > 0 || q.Namespace == "" {
		return found
	}
	if found := s.Model.Find(s.Deployment, cluster.Certain, q); len(found) > 0 {
		return found
	}
	return s.anyOther(q)
}

// anyOther returns what the query selects among all that may share the subject's cluster.
// A deployment with its own copy of the subject is a sibling for another cluster, as dev is to prod.
func (s *Subject) anyOther(q cluster.Query) []*deploy.Object {
	self := cluster.Query{Group: s.Group(), Kind: s.Kind, Namespace: s.Namespace, Name: s.Name}
	return slices.DeleteFunc(s.Model.Find(s.Deployment, cluster.Possible, q), func(o *deploy.Object) bool {
		return o.Deployment != s.Deployment && !o.Deployment.Cluster.Is(s.Deployment.Cluster) && len(s.Model.Find(o.Deployment, cluster.Own, self)) > 0
	})
}

// lost returns the object that the change took from the subject, unless it may only have moved.
func (s *Subject) lost(q cluster.Query) *deploy.Object {
	near := q
	if q.Namespace == "" || !s.Deployment.Cluster.IsKnown() {
		near.Home = s.Deployment.Home()
	}
	if was := s.removed(near); was != nil && len(s.anyOther(q)) == 0 {
		return was
	}
	return nil
}

// differs reports whether a change adds or removes an object, or alters what describe tells of it.
func differs(before, after *deploy.Object, describe func(*deploy.Object) string) bool {
	return before == nil || after == nil || describe(before) != describe(after)
}

// causeIn names a part that an object lacks or, with no part, the object itself.
func causeIn(o *deploy.Object, part string) string {
	return fmt.Sprint(o.Deployment.ID(), "\n", o.Kind, "\n", o.Destination(), "\n", o.Name, "\n", part)
}
