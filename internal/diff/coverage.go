package diff

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubevet/kubevet/internal/change"
	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// coverage knows what each tree failed to render, so that an object which is only missing from a render never counts as removed or added.
type coverage struct {
	delta      *change.Change
	base, head *tree
	// isShown holds the deployments, of both trees, that the diff is about.
	isShown map[*deploy.Deployment]bool
	// found maps each gap to whether a fault or a failure is its cause.
	found map[finding.Gap]bool
}

// tree holds the problems that hide objects in one tree, for the deployments that the change reaches.
type tree struct {
	// prefix goes before each reason.
	prefix string
	// ids holds the ID of each deployment, and hidden its problems.
	ids    map[string]bool
	hidden map[string][]manifest.Problem
	// owners holds the problems of the deployments that did not build, by their owner and cluster.
	owners map[string][]manifest.Problem
	// links holds the problems of Applications and the like.
	links map[*manifest.Resource][]manifest.Problem
}

func newCoverage(delta *change.Change) *coverage {
	c := &coverage{delta: delta, isShown: map[*deploy.Deployment]bool{}, found: map[finding.Gap]bool{}}
	c.base, c.head = c.survey(delta.Base, "before the change: "), c.survey(delta.Head, "")
	return c
}

func ownerOf(d *deploy.Deployment) string { return d.Origin.Name + "\n" + d.Cluster.String() }

// survey also notes the gaps in what the change edits.
func (c *coverage) survey(model *cluster.Model, prefix string) *tree {
	t := &tree{prefix, map[string]bool{}, map[string][]manifest.Problem{}, map[string][]manifest.Problem{}, map[*manifest.Resource][]manifest.Problem{}}
	for _, d := range c.delta.Reached(model.Snapshot.Selected) {
		c.isShown[d] = !d.IsFragment
	}
	for _, d := range c.delta.Reached(model.Snapshot.Deployments) {
		output, id := model.Output(d), d.ID()
		problems := output.Hiding()
		t.ids[id], t.hidden[id] = true, append(t.hidden[id], problems...)
		if output.Failed {
			if d.Origin != nil {
				t.owners[ownerOf(d)] = problems
			}
			if c.isShown[d] && c.delta.Edits(d) {
				c.note(t, d.Name, problems)
			}
		} else {
			for _, problem := range problems {
				if c.isShown[d] && (c.delta.Files.Has(problem.File) || d.IsBuilt() && c.delta.Edits(d)) {
					c.note(t, cmp.Or(problem.File, d.Name), []manifest.Problem{problem})
				}
			}
		}
		for _, link := range model.Snapshot.Links[d] {
			t.links[link.Object.Resource] = link.Problems
			if pair := c.delta.PairOf(link.Object); c.isShown[d] && len(link.Problems) > 0 && (pair != nil && pair.IsEdited || c.delta.EditsUnrendered(link)) {
				c.note(t, link.Object.Kind+" "+link.Object.Name, link.Problems)
			}
		}
	}
	return t
}

// note lists a gap, with the first of the problems that is more than a remark.
func (c *coverage) note(t *tree, what string, problems []manifest.Problem) {
	i := slices.IndexFunc(problems, func(problem manifest.Problem) bool { return problem.Unfinished || problem.Severity == finding.Error })
	c.found[finding.Gap{Target: what, Reason: t.prefix + problems[max(i, 0)].Message}] = i >= 0
}

// inHead reports whether the head would show an object of the base, if it still had it. inBase is the converse.
func (c *coverage) inHead(o *deploy.Object) bool {
	return c.shows(c.head, o, func(pair *change.Pair) *deploy.Object { return pair.After })
}

func (c *coverage) inBase(o *deploy.Object) bool {
	return c.shows(c.base, o, func(pair *change.Pair) *deploy.Object { return pair.Before })
}

func (c *coverage) shows(other *tree, o *deploy.Object, counterpart func(*change.Pair) *deploy.Object) bool {
	problems := c.hiding(other, o, counterpart)
	if len(problems) > 0 {
		c.note(other, cmp.Or(o.Deployment.Name, o.File), problems)
	}
	return len(problems) == 0
}

// hiding returns the problems of the other tree that could hide an object: those of its file or
// its build there or, if its deployment is gone, those of whatever asked for that deployment.
func (c *coverage) hiding(other *tree, o *deploy.Object, counterpart func(*change.Pair) *deploy.Object) []manifest.Problem {
	d, holder := o.Deployment, o.Generator
	switch {
	case holder != nil:
	case other.ids[d.ID()]:
		return slices.DeleteFunc(slices.Clone(other.hidden[d.ID()]), func(problem manifest.Problem) bool {
			return o.File != "" && !d.IsBuilt() && problem.File != "" && problem.File != o.File
		})
	case d.Origin == nil:
		return nil
	case other.owners[ownerOf(d)] != nil:
		return other.owners[ownerOf(d)]
	default:
		holder = d.Origin.Holder
	}
	pair := c.delta.PairOf(holder)
	if pair == nil {
		return nil
	}
	if same := counterpart(pair); same != nil && (same.Deployment.Origin != nil || holder.Deployment.Origin == nil) {
		return other.links[same.Resource]
	}
	return c.hiding(other, holder, counterpart)
}

func (c *coverage) gaps() (gaps []finding.Gap, failures []string) {
	gaps = slices.SortedFunc(maps.Keys(c.found), func(a, b finding.Gap) int {
		return cmp.Or(cmp.Compare(a.Target, b.Target), cmp.Compare(a.Reason, b.Reason))
	})
	for _, gap := range gaps {
		if c.found[gap] {
			failures = append(failures, gap.Target+": "+gap.Reason)
		}
	}
	return gaps, failures
}
