package cluster

import (
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
)

// Query selects objects. An empty field matches anything, but Group counts as it is when Kind is set.
type Query struct {
	// Group may be AnyGroup.
	Group, Kind string
	// Namespace is where the object lands. Leave it empty for a kind that has none.
	Namespace, Name string
	// IsNamespaceExact makes an empty Namespace select only what lands in no known one.
	IsNamespaceExact bool
	// Home selects only what deployments with this Home hold.
	Home string
	// Labels, as KEY=VALUE with commas between, are those of the object or, for a workload, of its pods.
	Labels string
	// LabelKey is the key of a label that the object has.
	LabelKey string
	// Project, which may be AnyProject, and DeploymentID select deployments. A change follows them into every cluster.
	Project, DeploymentID string
	// Most, if set, ends the lookup when it has found that many.
	Most int
}

// AnyGroup selects a kind in every group, and AnyProject the deployments that have a project.
const (
	AnyGroup   = "*"
	AnyProject = "*"
)

// NamesDeployments reports whether the query itself says which deployments to look in.
func (q Query) NamesDeployments() bool { return q.Project != "" || q.DeploymentID != "" }

func (q Query) admits(d *deploy.Deployment) bool {
	return (q.Project == "" || q.Project == d.Project || q.Project == AnyProject && d.Project != "") && (q.DeploymentID == "" || q.DeploymentID == d.ID())
}

func (q Query) hasNamespace() bool { return q.Namespace != "" || q.IsNamespaceExact }

// Matches reports whether the query selects an object.
func (q Query) Matches(o *deploy.Object) bool {
	return (q.Kind == "" && q.Group == "" || q.Group == AnyGroup || q.Group == o.Group()) && (q.Kind == "" || q.Kind == o.Kind) &&
		(!q.hasNamespace() || q.Namespace == o.Destination()) && (q.Name == "" || q.Name == o.Name) &&
		(q.Home == "" || q.Home == o.Deployment.Home()) && hasLabels(o, q.Labels) && q.admits(o.Deployment) &&
		(q.LabelKey == "" || manifest.Get[any](o.Object, "metadata", "labels", q.LabelKey) != nil)
}

// words returns text that stands in whatever makes such an object, the most widely shared first.
// Of names only a Namespace's is among it, as kustomize adds to the others.
func (q Query) words() []string {
	words := []string{q.Kind, "", q.Namespace, q.LabelKey}
	if q.Group != "" && q.Group != AnyGroup {
		words[1] = q.Group + "/" // as in an apiVersion; the group alone is in every role that grants it
	}
	if q.Kind == "Namespace" {
		words = append(words, q.Name)
	}
	return slices.DeleteFunc(words, func(word string) bool { return word == "" })
}

// Reach is how far from a deployment a lookup goes. Each takes in the ones before it.
type Reach uint8

// The reaches.
const (
	// Own is the deployment itself.
	Own Reach = iota
	// Certain is what goes to the same cluster.
	Certain
	// Possible adds what may go there: all that has an unknown cluster or, from there, everything.
	Possible
	// Anywhere adds other clusters, and fragments.
	Anywhere
)

// scope is the deployments within some reach: own if that is set, else those around a cluster.
type scope struct {
	own     *deploy.Deployment
	cluster deploy.Cluster
	reach   Reach
	// home, if set, narrows a cluster to the deployments with this Home.
	home string
	// isInstalled leaves out the charts that nothing installs.
	isInstalled bool
}

func scopeOf(d *deploy.Deployment, reach Reach) scope {
	if reach == Own || reach == Certain && !d.Cluster.IsKnown() {
		return scope{own: d}
	}
	return scope{cluster: d.Cluster, reach: reach}
}

func (s scope) has(d *deploy.Deployment) bool {
	return s.reach == Anywhere || !d.IsFragment && (d.Cluster.Is(s.cluster) || s.reach == Possible && d.Cluster.MayBe(s.cluster))
}

// Holders returns the deployments within reach of d that could hold what the query selects.
func (m *Model) Holders(d *deploy.Deployment, reach Reach, q Query) []*deploy.Deployment {
	return slices.DeleteFunc(m.mayHold(scopeOf(d, reach).at(q.Home), q.words()), func(holder *deploy.Deployment) bool { return !q.admits(holder) })
}

func (m *Model) mayHold(within scope, words []string) []*deploy.Deployment {
	candidates := []*deploy.Deployment{within.own}
	if first := words[:min(1, len(words))]; within.home != "" {
		candidates = m.homes()[within.home]
	} else if within.own == nil {
		candidates = m.holders.Get(strings.Join(first, ""), func() []*deploy.Deployment {
			return slices.DeleteFunc(slices.Clone(m.Snapshot.Deployments), func(d *deploy.Deployment) bool { return !m.couldHold(d, first) })
		})
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(d *deploy.Deployment) bool {
		return within.own == nil && !within.has(d) || within.isInstalled && m.isUnusedChart(d) || !m.couldHold(d, words)
	})
}

// couldHold is true of every deployment with an ApplicationSet, whose templates can make any word.
func (m *Model) couldHold(d *deploy.Deployment, words []string) bool {
	return m.Renderer.Index.MayHold(d, words...) || m.generates(d)
}

func (m *Model) generates(d *deploy.Deployment) bool {
	return slices.ContainsFunc(m.Snapshot.Links[d], func(link discover.Link) bool { return len(link.Generated) > 0 })
}

// index holds the objects of one kind within one scope.
type index struct {
	all                 []*deploy.Object
	byName, byNamespace map[string][]*deploy.Object
	byLabel             func() map[string][]*deploy.Object
}

type indexKey struct {
	scope
	kind  Query
	words string
}

// Find returns the objects within reach of d that the query selects, in the order of their deployments' names.
func (m *Model) Find(d *deploy.Deployment, reach Reach, q Query) []*deploy.Object {
	return m.find(scopeOf(d, reach), q)
}

// FindIn returns the objects that the query selects among those which are certain to go to a cluster.
func (m *Model) FindIn(cluster deploy.Cluster, q Query) []*deploy.Object {
	return m.find(scope{cluster: cluster, reach: Certain}, q)
}

func (m *Model) find(within scope, q Query) []*deploy.Object {
	kind, words := Query{Group: q.Group, Kind: q.Kind}, q.words()
	if within = within.at(q.Home); m.checksAll || within.own != nil || !m.canRuleOut(kind) { // no render can be spared, so one index serves all queries for the kind
		words = kind.words()
	}
	if d := within.own; d != nil && isLooseFile(d) && !m.couldHold(d, words[:min(1, len(words))]) {
		return nil // loose files may be too many for an index each
	}
	found := m.indexes.Get(indexKey{within, kind, strings.Join(words, "\n")}, func() *index {
		made := &index{byName: map[string][]*deploy.Object{}, byNamespace: map[string][]*deploy.Object{}}
		for _, objects := range parallel.MapN(m.Renderer.Width(), m.mayHold(within, words), func(d *deploy.Deployment) []*deploy.Object { return m.Objects(d, kind.words()...) }) {
			for _, o := range objects {
				if kind.Matches(o) && Apply(o).Method != deploy.Skip {
					made.all, made.byName[o.Name] = append(made.all, o), append(made.byName[o.Name], o)
					made.byNamespace[o.Destination()] = append(made.byNamespace[o.Destination()], o)
				}
			}
		}
		made.byLabel = indexLabels(made.all)
		return made
	})
	objects := found.all
	if q.Name != "" {
		objects = found.byName[q.Name]
	}
	if inNamespace := found.byNamespace[q.Namespace]; q.hasNamespace() && len(inNamespace) < len(objects) {
		objects = inNamespace
	}
	for label := range labelsIn(q.Labels) {
		if labelled := found.byLabel()[label]; len(labelled) < len(objects) {
			objects = labelled
		}
	}
	var matches []*deploy.Object
	for i := 0; i < len(objects) && (q.Most == 0 || len(matches) < q.Most); i++ {
		if q.Matches(objects[i]) {
			matches = append(matches, objects[i])
		}
	}
	return matches
}

// isLooseFile is false of standard input and of a folder. Those are few, and too large to search for each lookup.
func isLooseFile(d *deploy.Deployment) bool { return d.IsLoose() && inputs.IsYAML(d.Path) }

// canRuleOut reports whether more words could rule out any of the deployments that may hold a kind.
func (m *Model) canRuleOut(kind Query) bool {
	return m.searchable.Get(kind, func() bool {
		return slices.ContainsFunc(m.mayHold(scope{reach: Anywhere}, kind.words()), func(d *deploy.Deployment) bool {
			return !m.Renderer.Index.Of(d).MakesAnyWord() && !m.generates(d)
		})
	})
}

// Nearest looks no further than it must to find something, up to Possible.
// isCertain says that what it found is sure to be in d's cluster.
func (m *Model) Nearest(d *deploy.Deployment, q Query) (objects []*deploy.Object, isCertain bool) {
	for reach := range Anywhere {
		if objects = m.Find(d, reach, q); len(objects) > 0 {
			return objects, reach <= Certain
		}
	}
	return nil, false
}
