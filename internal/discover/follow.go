package discover

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/flux"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/render"
)

// The bounds on Applications that deploy Applications: on all deployments,
// and on those of a source that is already among the ones that led to it.
const (
	maxDeployments = 100_000
	maxRecursive   = 256
)

// follower turns the resources that deploy others into deployments.
type follower struct {
	renderer *render.Renderer
	argo     argocd.Repository
	flux     fluxFollower
	// known gives the one deployment for all the resources that ask for the same thing.
	known map[string]*deploy.Deployment
	// registrations holds the Secret of each cluster that one registers, by its name.
	registrations map[string]*deploy.Object
	recursive     int
}

// follow is the one loop: render, find what deploys more, and go on with that. It fills in the links.
func (s *Snapshot) follow(renderer *render.Renderer, options Options, roots []*deploy.Deployment) []*deploy.Deployment {
	var f *follower
	live, visited := roots, map[*deploy.Deployment]bool{}
	for {
		next := slices.DeleteFunc(slices.Clone(live), func(d *deploy.Deployment) bool { return visited[d] })
		for _, d := range next {
			visited[d] = true
		}
		objects := slices.Concat(parallel.MapN(renderer.Width(), next, func(d *deploy.Deployment) []*deploy.Object { return deployers(renderer, d) })...)
		if len(objects) == 0 && f == nil {
			return live
		}
		if f == nil {
			f = s.newFollower(renderer, options, objects)
		}
		for _, object := range objects {
			f.learn(object)
		}
		for _, link := range parallel.MapN(renderer.Width(), objects, f.plan) {
			if o := link.Object; flux.Deploys(o.Resource) {
				f.flux.users[o.Deployment] = append(f.flux.users[o.Deployment], o)
			}
			if f.adopt(&link); len(link.Deployments)+len(link.Problems)+len(link.Generated)+len(link.Missing) > 0 {
				s.Links[link.Object.Deployment] = append(s.Links[link.Object.Deployment], link)
			}
		}
		if !s.followFlux(f, roots, live, len(objects) == 0) && len(objects) == 0 {
			return live
		}
		live = s.withoutReplaced(renderer.Index, roots)
	}
}

// steeringKinds are the resources that deploy others or tell where these go, with the words that each has.
var steeringKinds = []struct {
	words []string
	has   func(*manifest.Resource) bool
}{
	{[]string{argocd.Group + "/v", "Application"}, func(r *manifest.Resource) bool { return r.Is(argocd.Group, "Application") }}, // the group alone is in many annotations
	{[]string{argocd.Group + "/v", "ApplicationSet"}, func(r *manifest.Resource) bool { return r.Is(argocd.Group, "ApplicationSet") }},
	{[]string{argocd.SecretTypeLabel}, func(r *manifest.Resource) bool { return r.Is("", "Secret") }},
	{[]string{flux.GroupSuffix + "/"}, flux.Deploys},
}

// deployers returns a deployment's resources of those kinds.
func deployers(renderer *render.Renderer, d *deploy.Deployment) []*deploy.Object {
	if d.Recipe.Source != nil {
		return nil // its render says so, if it has any
	}
	var objects []*deploy.Object
	for _, kind := range steeringKinds {
		if renderer.Index.MayHold(d, kind.words...) {
			for _, item := range renderer.Render(d).Items(kind.words...) {
				if kind.has(item.Resource) {
					objects = append(objects, &deploy.Object{Item: item, Deployment: d})
				}
			}
		}
	}
	return objects
}

// HidesDeployers reports whether an error in a deployment may have kept such a resource from being followed.
func HidesDeployers(renderer *render.Renderer, d *deploy.Deployment) bool {
	for _, kind := range steeringKinds {
		if renderer.Index.MayHold(d, kind.words...) &&
			slices.ContainsFunc(renderer.Render(d).Hiding(kind.words...), func(problem manifest.Problem) bool { return problem.Severity == finding.Error }) {
			return true
		}
	}
	return false
}

func (f *follower) learn(object *deploy.Object) {
	if cluster, ok := argocd.ClusterFromSecret(object.Resource); ok && !slices.ContainsFunc(f.argo.Clusters, func(known argocd.Cluster) bool { return known.Name == cluster.Name }) {
		f.argo.Clusters, f.registrations[cluster.Name] = append(f.argo.Clusters, cluster), object
	}
}

// clustersFor marks the clusters whose Secrets are sure to stand beside an ApplicationSet.
func (f *follower) clustersFor(set *deploy.Object) []argocd.Cluster {
	clusters := slices.Clone(f.argo.Clusters)
	for i, cluster := range clusters {
		if secret := f.registrations[cluster.Name]; secret != nil {
			a, b := secret.Deployment, set.Deployment
			clusters[i].IsCertain = !a.IsFragment && (a == b || a.Cluster.Is(b.Cluster) || a.IsLoose() && b.IsLoose())
			if a.Origin != nil && cluster.Annotations == nil {
				clusters[i].Annotations = map[string]string{"argocd.argoproj.io/tracking-id": a.Origin.Name}
			}
		}
	}
	return clusters
}

func (f *follower) plan(object *deploy.Object) Link {
	switch r := object.Resource; {
	case r.Is(argocd.Group, "Application"):
		return Link{object, argocd.PlanApplication(r, f.argo)}
	case r.Is(argocd.Group, "ApplicationSet"):
		return Link{object, argocd.PlanSet(r, f.renderer.Expand(r, f.argo.Self, f.clustersFor(object)), f.argo)}
	}
	return Link{Object: object}
}

// adopt gives a link's deployments their holder, and swaps them for the known ones that they equal.
func (f *follower) adopt(link *Link) {
	for i, d := range link.Deployments {
		if d.Name, d.Origin.Holder = d.Path, link.Object; d.Recipe.Source != nil {
			d.Name, d.Path = path.Join(deploy.RepositoryID(d.Recipe.Source.URL), d.Path), ""
		} else if d.Path == "" {
			d.Name = cmp.Or(d.Recipe.Helm.Chart.Name, path.Base(d.Recipe.Helm.Chart.Repository))
		}
		resolveLocal(d)
		key := d.Key()
		if f.known[key] == nil {
			isAgain := isRecursive(d)
			if isAgain {
				f.recursive++
			}
			if len(f.known) >= maxDeployments || isAgain && f.recursive > maxRecursive {
				link.Deployments = link.Deployments[:i]
				link.Problems = append(link.Problems, manifest.Problem{Severity: finding.Error, Rule: finding.Limit, Path: d.Origin.Field,
					Message: fmt.Sprintf("Applications that deploy Applications were cut off here, at %d targets or %d that repeat a source above them", maxDeployments, maxRecursive)})
				return
			}
			f.known[key] = d
		}
		link.Deployments[i] = f.known[key]
	}
}

// isRecursive reports whether a deployment comes, through any number of others, from a deployment of its own source.
func isRecursive(d *deploy.Deployment) bool {
	for above := d.Origin.Holder.Deployment; above.Origin != nil; above = above.Origin.Holder.Deployment {
		if above.Name == d.Name {
			return true
		}
	}
	return false
}

// Steers reports whether a resource can have a say in what is deployed: Secrets name clusters, and both they and ConfigMaps hold values.
func Steers(r *manifest.Resource) bool {
	return argocd.Deploys(r) || strings.HasSuffix(r.Group(), flux.GroupSuffix) || r.Is("", "Secret") || r.Is("", "ConfigMap")
}
