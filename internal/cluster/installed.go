package cluster

import (
	"encoding/json"
	"slices"

	"github.com/kubevet/kubevet/internal/admission"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
)

// copies are the different versions of one object, among the nearest.
type copies struct {
	objects   []*deploy.Object
	isCertain bool
}

// groupCopies sorts objects by kind and name. The certain ones hide the others.
func groupCopies(objects []*deploy.Object, isCertain func(*deploy.Object) bool) []copies {
	var all []copies
	positions := map[[2]string]int{}
	isListed := map[string]bool{}
	for _, certain := range []bool{true, false} {
		for _, o := range objects {
			if isCertain(o) != certain {
				continue
			}
			i, isKnown := positions[[2]string{o.Kind, o.Name}]
			if !isKnown {
				i, positions[[2]string{o.Kind, o.Name}], all = len(all), len(all), append(all, copies{isCertain: certain})
			}
			text, _ := json.Marshal([]any{i, o.Object["spec"], manifest.Get[any](o.Object, "metadata", "labels")}) // it came from JSON or YAML
			if all[i].isCertain == certain && !isListed[string(text)] {
				all[i].objects, isListed[string(text)] = append(all[i].objects, o), true
			}
		}
	}
	return all
}

// isUnusedChart reports whether nothing installs a deployment's chart. What it would install counts only for itself,
// or else every edit would render every chart of the repository.
func (m *Model) isUnusedChart(d *deploy.Deployment) bool {
	return d.Origin == nil && d.IsBuilt() && m.Renderer.Index.Of(d).UsesHelm
}

// installedScope is all that may go to a cluster, but for unused charts.
func installedScope(cluster deploy.Cluster) scope {
	return scope{cluster: cluster, reach: Possible, isInstalled: true}
}

// around returns what the queries select in that.
func (m *Model) around(cluster deploy.Cluster, queries []Query) (objects []*deploy.Object) {
	for _, q := range queries {
		objects = append(objects, m.find(installedScope(cluster), q)...)
	}
	return objects
}

func (m *Model) within(d *deploy.Deployment, queries []Query) (objects []*deploy.Object) {
	for _, q := range queries {
		objects = append(objects, m.Find(d, Own, q)...)
	}
	return objects
}

func admissionQueries(namespace string) []Query {
	if namespace == "" {
		return []Query{{Group: admission.Group, Kind: PolicyKind}, {Group: admission.Group, Kind: BindingKind}}
	}
	return []Query{{Kind: RangeKind, Namespace: namespace}, {Kind: QuotaKind, Namespace: namespace}}
}

// installedIn returns the policies and bindings that may be in a cluster or, given a namespace, its LimitRanges and quotas.
func (m *Model) installedIn(cluster deploy.Cluster, namespace string) []copies {
	return m.admissions.installed.Get(admissionKey{cluster: cluster, namespace: namespace}, func() []copies {
		return groupCopies(m.around(cluster, admissionQueries(namespace)), func(o *deploy.Object) bool { return o.Deployment.Cluster.Is(cluster) })
	})
}

// Installed returns the objects of one of the kinds above that may be in d's cluster. Give a namespace if the kind has one.
func (m *Model) Installed(d *deploy.Deployment, kind, namespace string) (objects []*deploy.Object) {
	if m.isUnusedChart(d) {
		objects = m.within(d, admissionQueries(namespace))
	}
	for _, one := range m.installedIn(d.Cluster, namespace) {
		objects = append(objects, one.objects...)
	}
	return slices.DeleteFunc(objects, func(o *deploy.Object) bool { return o.Kind != kind })
}
