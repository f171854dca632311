package discover

import (
	"cmp"
	"slices"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/flux"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
)

// maxPlans bounds how often one Flux resource's plan may change, as a variable can feed on itself.
const maxPlans = 16

// fluxFollower holds what it takes to plan Flux's resources again, since their
// sources, ConfigMaps and Secrets may be rendered later than they are.
type fluxFollower struct {
	flux.Repository
	// users holds each deployment's Kustomizations and HelmReleases.
	users   map[*deploy.Deployment][]*deploy.Object
	changes map[*deploy.Object]int
	// lastBuilt holds, by ID, the latest deployment that rendered. A Kustomization may deploy its own
	// variables and then fail on them, which must not make them unknown again.
	lastBuilt map[string]*deploy.Deployment
}

func newFluxFollower(repository flux.Repository) fluxFollower {
	return fluxFollower{repository, map[*deploy.Deployment][]*deploy.Object{}, map[*deploy.Object]int{}, map[string]*deploy.Deployment{}}
}

// followFlux plans Flux's resources with what the live deployments hold, and reports whether any plan changed.
// HelmReleases wait until all else has settled, so that no chart is downloaded for a plan that does not last.
func (s *Snapshot) followFlux(f *follower, roots, live []*deploy.Deployment, hasSettled bool) (hasChanged bool) {
	if len(f.flux.users) == 0 {
		return false
	}
	f.flux.Find = f.finder(live)
	f.flux.HasUnappliedPatches = slices.ContainsFunc(live, func(d *deploy.Deployment) bool {
		return slices.ContainsFunc(s.Links[d], func(link Link) bool {
			return flux.PatchesOthers(link.Object.Resource) && (len(link.Deployments) == 0 || f.renderer.Render(link.Deployments[0]).Failed)
		})
	})
	// A root that its own Kustomization replaces is not live, but still leads to what is.
	hasChanged = s.replan(f, s.Reach(roots), flux.IsKustomization)
	return hasChanged || hasSettled && s.replan(f, live, flux.IsRelease)
}

func (s *Snapshot) replan(f *follower, holders []*deploy.Deployment, wanted func(*manifest.Resource) bool) (hasChanged bool) {
	var objects []*deploy.Object
	places := map[*deploy.Object]int{}
	for _, d := range holders {
		for _, o := range f.flux.users[d] {
			if wanted(o.Resource) && f.flux.changes[o] < maxPlans {
				objects = append(objects, o)
			}
		}
		for i, link := range s.Links[d] {
			places[link.Object] = i
		}
	}
	for _, link := range parallel.MapN(f.renderer.Width(), objects, func(o *deploy.Object) Link { return Link{o, flux.Plan(o, f.flux.Repository)} }) {
		holder := link.Object.Deployment
		if len(link.Deployments) == 1 && isItself(link.Deployments[0], link.Object) {
			link.Deployments[0] = holder
		} else {
			f.adopt(&link)
		}
		var before Link
		if i, isPlanned := places[link.Object]; isPlanned {
			before, s.Links[holder][i] = s.Links[holder][i], link
		} else if len(link.Deployments)+len(link.Problems) > 0 {
			s.Links[holder] = append(s.Links[holder], link)
		}
		if !slices.Equal(before.Deployments, link.Deployments) {
			f.flux.changes[link.Object]++
			hasChanged = true
		}
	}
	return hasChanged
}

// isItself reports whether a Kustomization is the one that deploys it, even if its own build has added a label.
func isItself(planned *deploy.Deployment, o *deploy.Object) bool {
	d := o.Deployment
	return d.Origin != nil && d.Origin.Tool == deploy.Flux && d.Origin.Owner.Kind == o.Kind && d.ID() == planned.ID() && d.Origin.Holder.Destination() == o.Destination()
}

// finder looks objects up in deployments. It indexes a kind when it is first asked for one.
func (f *follower) finder(live []*deploy.Deployment) func(flux.Reference) []*deploy.Object {
	built := slices.Clone(live)
	for i, hasFailed := range parallel.MapN(f.renderer.Width(), live, func(d *deploy.Deployment) bool { return readsVariables(d) && f.renderer.Render(d).Failed }) {
		if d := live[i]; hasFailed {
			built[i] = cmp.Or(f.flux.lastBuilt[d.ID()], d)
		} else if readsVariables(d) {
			f.flux.lastBuilt[d.ID()] = d
		}
	}
	var kinds parallel.Memo[flux.Reference, map[flux.Reference][]*deploy.Object]
	return func(ref flux.Reference) []*deploy.Object {
		return kinds.Get(flux.Reference{Group: ref.Group, Kind: ref.Kind}, func() map[flux.Reference][]*deploy.Object {
			byName := map[flux.Reference][]*deploy.Object{}
			for i, items := range parallel.MapN(f.renderer.Width(), built, func(d *deploy.Deployment) []manifest.Item {
				if !f.renderer.Index.MayHold(d, ref.Kind) {
					return nil
				}
				return f.renderer.Render(d).Items(ref.Kind)
			}) {
				for _, item := range items {
					if !item.Is(ref.Group, ref.Kind) {
						continue
					}
					o := &deploy.Object{Item: item, Deployment: built[i]}
					for _, name := range flux.Names(item.Resource) {
						key := flux.Reference{Group: ref.Group, Kind: ref.Kind, Namespace: o.Destination(), Name: name}
						byName[key] = append(byName[key], o)
					}
				}
			}
			return byName
		})[ref]
	}
}

func readsVariables(d *deploy.Deployment) bool {
	return d.Recipe.Flux != nil && d.Recipe.Flux.PostBuild != nil && len(d.Recipe.Flux.PostBuild.From) > 0
}
