package diff

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/change"
	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/secret"
)

// screen decides what of an object may be printed.
type screen struct {
	gate *secret.Gate
	// public is set for the Applications and the like whose values may end in a Secret, in whatever form.
	// It holds the text of their other resources: only a value that shows there anyway is printed.
	public map[*manifest.Resource]string
}

func newScreen(delta *change.Change, gate *secret.Gate) *screen {
	s := &screen{gate, map[*manifest.Resource]string{}}
	changesSecret := map[*deploy.Deployment]bool{}
	for _, pair := range delta.Pairs {
		for _, o := range []*deploy.Object{pair.Before, pair.After} {
			if o != nil {
				gate.Learn(o.Resource)
				changesSecret[o.Deployment] = changesSecret[o.Deployment] || pair.IsEdited && secret.Is(o.Resource) && !sameData(pair.Before, pair.After)
			}
		}
	}
	for _, model := range []*cluster.Model{delta.Base, delta.Head} {
		for _, d := range delta.Reached(model.Snapshot.Deployments) {
			for _, link := range model.Snapshot.Links[d] {
				if pair := delta.PairOf(link.Object); pair != nil && (pair.IsEdited || link.Generated != nil) {
					s.guard(model, link, delta.Reached(model.Snapshot.Reach(link.Deployments)), changesSecret)
				}
			}
		}
	}
	return s
}

func sameData(before, after *deploy.Object) bool {
	return before != nil && after != nil && !slices.ContainsFunc([]string{"data", "stringData"}, func(field string) bool {
		return !reflect.DeepEqual(before.Object[field], after.Object[field])
	})
}

// guard restricts what is shown of a link's values if a Secret changes in what it deploys, or if some of that was not rendered.
func (s *screen) guard(model *cluster.Model, link discover.Link, deployed []*deploy.Deployment, changesSecret map[*deploy.Deployment]bool) {
	hasProblems := func(link discover.Link) bool { return len(link.Problems) > 0 }
	if !hasProblems(link) && !slices.ContainsFunc(deployed, func(d *deploy.Deployment) bool {
		return changesSecret[d] || model.Output(d).Failed || slices.ContainsFunc(model.Snapshot.Links[d], hasProblems)
	}) {
		return
	}
	var public strings.Builder
	for _, d := range deployed {
		for _, o := range model.Objects(d) {
			if !secret.Is(o.Resource) && !secret.PassesValues(o.Resource) && o.Kind != cluster.CRDKind {
				fmt.Fprint(&public, o.Object)
			}
		}
	}
	for _, application := range link.Generated {
		fmt.Fprintln(&public, application.Name)
	}
	for _, r := range append(slices.Clip(link.Generated), link.Object.Resource) {
		s.public[r] = public.String()
	}
}

// object returns a copy of an object without Secret values, and without the schemas of a CRD.
func (s *screen) object(o *deploy.Object) map[string]any {
	shown := s.gate.Object(withoutSchemas(o.Resource))
	if public, isGuarded := s.public[o.Resource]; isGuarded {
		hidePassed(shown, public)
	}
	return shown
}

// hidePassed hides, in place, what a resource passes to its source, but for the names of parameters.
func hidePassed(value any, public string) {
	for _, item := range manifest.Get[[]any](value) {
		hidePassed(item, public)
	}
	fields := manifest.Get[map[string]any](value)
	for key, field := range fields {
		switch {
		case secret.ListsParameters(key, field):
			parameters := manifest.Get[[]any](field)
			for i, parameter := range parameters {
				name := manifest.Get[string](parameter, "name")
				if parameters[i] = hideValues(parameter, public); name != "" {
					manifest.Get[map[string]any](parameter)["name"] = name
				}
			}
		case secret.PassesOn(key, field):
			fields[key] = hideValues(field, public)
		default:
			hidePassed(field, public)
		}
	}
}

// hideValues hides every text and number that is not public.
func hideValues(value any, public string) any {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			value[key] = hideValues(field, public)
		}
	case []any:
		for i, item := range value {
			value[i] = hideValues(item, public)
		}
	case bool, nil:
	default:
		if !strings.Contains(public, fmt.Sprint(value)) {
			return secret.Hidden
		}
	}
	return value
}
