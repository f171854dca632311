// Package change compares two trees: which deployments a change reaches, which
// object became which, and which findings are new, existing and fixed.
package change

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/rules"
)

// Change is the difference between a base and a head.
type Change struct {
	Base, Head *cluster.Model
	// Files are those in which the trees differ.
	Files inputs.FileSet
	// Pairs holds every object of the deployments that are reached.
	Pairs []*Pair

	// twins maps a deployment to the one in the other tree that is the same but for the content of its files.
	twins     map[*deploy.Deployment]*deploy.Deployment
	isReached map[*deploy.Deployment]bool
	isEdited  map[*deploy.Deployment]bool
	pairs     map[objectKey]*Pair
}

// Options say how far a change reaches, beyond what its files show.
type Options struct {
	// ReachesAll says that it can alter any verdict.
	ReachesAll bool
	// Rejudges says that unchanged objects of the deployments that it reaches must be judged in full.
	Rejudges bool
}

// Compare finds what a change reaches: the deployments that read a changed file or are set up
// differently, and then those that hold an object whose rules look up something that changed.
func Compare(base, head *cluster.Model, files inputs.FileSet, options Options) *Change {
	c := &Change{Base: base, Head: head, Files: files, twins: twinsOf(base.Snapshot, head.Snapshot),
		isReached: map[*deploy.Deployment]bool{}, isEdited: map[*deploy.Deployment]bool{}}
	for _, model := range []*cluster.Model{head, base} {
		all := model.Snapshot.Deployments
		for i, isTouched := range parallel.MapN(model.Renderer.Width(), all, func(d *deploy.Deployment) bool { return model.Renderer.Touches(d, files) }) {
			d, twin := all[i], c.twins[all[i]]
			if isTouched {
				c.isEdited[d], c.isEdited[twin] = true, true
			}
			if isTouched || twin == nil || slices.ContainsFunc(model.Snapshot.Links[d], c.EditsUnrendered) || options.ReachesAll || model == head && !sameLinks(head.Snapshot.Links[d], base.Snapshot.Links[twin]) {
				c.reach(d)
			}
		}
	}
	var lookups []lookup
	// What a new deployment holds may have changed too, as when a chart sees a new API.
	for count := -1; count != len(c.isReached); {
		count = len(c.isReached)
		c.pairObjects()
		lookups = c.lookups()
		fewer := widened(lookups)
		for _, d := range slices.Concat(c.affected(head, base, fewer), c.affected(base, head, fewer)) {
			c.reach(d)
		}
	}
	c.markReached(lookups, options.ReachesAll || options.Rejudges)
	return c
}

// affected returns the deployments of a model, not yet reached, that hold what a lookup selects or may do so unseen.
// A chart may also print something else in the other tree, as it sees the cluster's APIs.
func (c *Change) affected(model, other *cluster.Model, lookups []lookup) []*deploy.Deployment {
	queries := map[*deploy.Deployment][]cluster.Query{}
	for _, one := range lookups {
		for _, d := range model.Holders(one.from, one.reach, one.query) {
			if !c.isReached[d] {
				queries[d] = append(queries[d], one.query)
			}
		}
	}
	return slices.Concat(parallel.MapN(model.Renderer.Width(), slices.Collect(maps.Keys(queries)), func(d *deploy.Deployment) []*deploy.Deployment {
		holds := func(q cluster.Query) bool { return len(model.Find(d, cluster.Own, q)) > 0 }
		if output := model.Output(d); output.Failed || d.IsBuilt() && output != other.Output(c.twins[d]) || slices.ContainsFunc(queries[d], holds) {
			return []*deploy.Deployment{d}
		}
		return nil
	})...)
}

func twinsOf(base, head *discover.Snapshot) map[*deploy.Deployment]*deploy.Deployment {
	twins, before := map[*deploy.Deployment]*deploy.Deployment{}, map[string][]*deploy.Deployment{}
	for _, d := range base.Deployments {
		key := d.Key()
		before[key] = append(before[key], d)
	}
	for _, d := range head.Deployments {
		if key := d.Key(); len(before[key]) > 0 {
			twins[d], twins[before[key][0]], before[key] = before[key][0], d, before[key][1:]
		}
	}
	return twins
}

// EditsUnrendered reports whether a changed file is in a folder that a link deploys, but that cannot be rendered.
func (c *Change) EditsUnrendered(link discover.Link) bool {
	return slices.ContainsFunc(link.Problems, func(problem manifest.Problem) bool {
		return problem.Rule == finding.NotChecked && c.Files.Has(problem.Clue)
	})
}

// sameLinks reports whether two deployments' Applications lead to the same, which also depends on files that they do not read.
func sameLinks(a, b []discover.Link) bool {
	return slices.EqualFunc(a, b, func(a, b discover.Link) bool {
		return reflect.DeepEqual(a.Problems, b.Problems) && reflect.DeepEqual(a.Missing, b.Missing) && reflect.DeepEqual(a.Generated, b.Generated)
	})
}

func (c *Change) reach(d *deploy.Deployment) {
	c.isReached[d] = true
	if twin := c.twins[d]; twin != nil {
		c.isReached[twin] = true
	}
}

// Reached returns those of the deployments, of either tree, whose verdict the change can alter.
func (c *Change) Reached(deployments []*deploy.Deployment) []*deploy.Deployment {
	return slices.DeleteFunc(slices.Clone(deployments), func(d *deploy.Deployment) bool { return !c.isReached[d] })
}

// Edits reports whether the change alters a deployment's files or its settings.
func (c *Change) Edits(d *deploy.Deployment) bool { return c.isEdited[d] || c.twins[d] == nil }

// lookup selects objects whose verdict rests on one that changed in the cluster of from.
type lookup struct {
	from  *deploy.Deployment
	reach cluster.Reach
	query cluster.Query
}

type lookupKey struct {
	deploy.Cluster
	cluster.Reach
	cluster.Query
}

func (c *Change) lookups() []lookup {
	var all []lookup
	seen := map[lookupKey]bool{}
	add := func(from *deploy.Deployment, reach cluster.Reach, queries ...cluster.Query) {
		for _, query := range queries {
			one := lookup{from, reach, query}
			if query.NamesDeployments() {
				one.from, one.reach = new(deploy.Deployment), cluster.Anywhere
			}
			if k := (lookupKey{one.from.Cluster, one.reach, query}); !seen[k] {
				all, seen[k] = append(all, one), true
			}
		}
	}
	// A CRD may judge resources of any cluster, for want of a nearer one. It also shows that its kind in a like group is a typo.
	addCRD := func(group, kind string) {
		if add(new(deploy.Deployment), cluster.Anywhere, cluster.Query{Group: group}); kind != "" {
			add(new(deploy.Deployment), cluster.Anywhere, cluster.Query{Group: cluster.AnyGroup, Kind: kind})
		}
	}
	note := func(before, after *deploy.Object) {
		either, model := after, c.Head
		if after == nil {
			either, model = before, c.Base
		}
		add(either.Deployment, cluster.Possible, rules.Dependents(model, before, after)...)
		if either.Kind == cluster.CRDKind && (before == nil || after == nil || !reflect.DeepEqual(before.Object["spec"], after.Object["spec"])) {
			for _, crd := range []*deploy.Object{either, cmp.Or(before, after)} {
				addCRD(manifest.Get[string](crd.Object, "spec", "group"), manifest.Get[string](crd.Object, "spec", "names", "kind"))
			}
		}
	}
	for _, pair := range c.Pairs {
		switch {
		case pair.Before != nil && pair.After != nil && pair.IsMoved:
			note(pair.Before, nil)
			note(nil, pair.After)
		case pair.IsEdited:
			note(pair.Before, pair.After)
		}
	}
	for _, name := range c.Files.Names {
		for _, crd := range slices.Concat(c.Base.Schemas().In(name), c.Head.Schemas().In(name)) {
			addCRD(crd.Group, crd.Kind)
		}
	}
	return all
}

// widened replaces many lookups of one kind by one that takes them all in. Each lookup
// goes through every deployment, so a change to all of them would take quadratic time.
func widened(lookups []lookup) (fewer []lookup) {
	const most = 32
	alike := map[lookupKey][]lookup{}
	for _, one := range lookups {
		k := lookupKey{one.from.Cluster, one.reach, cluster.Query{Group: one.query.Group, Kind: one.query.Kind}}
		alike[k] = append(alike[k], one)
	}
	for k, all := range alike {
		if len(all) > most {
			all = []lookup{{all[0].from, k.Reach, k.Query}}
		}
		fewer = append(fewer, all...)
	}
	return fewer
}

// markReached marks the objects that the lookups select.
func (c *Change) markReached(lookups []lookup, all bool) {
	type names struct{ namespace, name string }
	byNames := map[names][]lookup{}
	for _, one := range lookups {
		key := names{one.query.Namespace, one.query.Name}
		byNames[key] = append(byNames[key], one)
	}
	isSelected := func(o *deploy.Object) bool {
		selects := func(one lookup) bool { return one.query.Matches(o) && one.from.Cluster.MayBe(o.Deployment.Cluster) }
		return o != nil && slices.ContainsFunc([]names{{o.Destination(), o.Name}, {o.Destination(), ""}, {"", o.Name}, {}}, func(key names) bool {
			return slices.ContainsFunc(byNames[key], selects)
		})
	}
	for _, pair := range c.Pairs {
		pair.isReached = pair.isReached || all || isSelected(pair.Before) || isSelected(pair.After)
	}
}

// Of says what the change means for an object of the given model. It is nil for one that is not in a pair.
func (c *Change) Of(model *cluster.Model, o *deploy.Object) *rules.Change {
	pair := c.PairOf(o)
	if pair == nil {
		return nil
	}
	if model == c.Base {
		return &rules.Change{Other: pair.After, IsEdited: pair.IsEdited, IsReached: pair.isReached}
	}
	return &rules.Change{Other: pair.Before, Base: c.Base, IsEdited: pair.IsEdited, IsReached: pair.isReached}
}
