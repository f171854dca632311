package check

import (
	"reflect"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// markUpstreamField marks a fault in a resource of another repository or revision, unless
// this repository has a part in it: by a value, by an override, or as the fault's other end.
func (j *judge) markUpstreamField(r *record, o *deploy.Object, problem manifest.Problem) {
	d := o.Deployment
	if d.Recipe.Source == nil || r.Severity != finding.Error || slices.ContainsFunc(problem.Related, func(other manifest.Reference) bool { return other.Target != d.Name }) {
		return
	}
	start := j.tracer.Start(d).Place
	if r.Place != start && !r.Approximate {
		return
	}
	value, steps := problem.Path.Follow(o.Object)
	untouched := j.model.Renderer.Untouched(d)
	r.isUpstream = untouched.Failed && r.Place == start || slices.ContainsFunc(untouched.Items(), func(item manifest.Item) bool {
		was, stepsThere := problem.Path.Follow(item.Object)
		name, _, _ := strings.Cut(item.Name, "${") // an override may add to it, and Flux fills in the rest
		return item.Kind == o.Kind && strings.Contains(o.Name, name) && stepsThere == steps && (steps < len(problem.Path) || problem.AtKey || reflect.DeepEqual(was, value))
	})
	if r.isUpstream {
		r.Place = start
	}
}

// markUpstreamBuild marks a fault that another repository or revision has without this one's values and overrides too.
func (j *judge) markUpstreamBuild(r *record, d *deploy.Deployment, problem manifest.Problem) {
	r.isUpstream = d.Recipe.Source != nil && r.Severity == finding.Error && r.Place == j.tracer.Start(d).Place &&
		slices.ContainsFunc(j.model.Renderer.Untouched(d).Problems, func(other manifest.Problem) bool {
			return other.Severity == finding.Error && other.Message == problem.Message
		})
	r.hidesMore = r.hidesMore && !r.isUpstream
}

// softenUpstream makes warnings of the errors that only another repository can fix. One
// that a change brings in stays an error, as the change can be left unmerged.
func softenUpstream(results []*result) {
	for _, one := range results {
		for _, r := range one.records {
			if r.isUpstream && r.Status != finding.New {
				r.Severity = finding.Warning
			}
		}
	}
}
