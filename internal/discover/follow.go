package discover

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/render"
)

// maxWaves bounds how long a chain of Applications that deploy Applications may be.
const maxWaves = 32

// follower grows the set of targets by following Applications.
type follower struct {
	index   *Index
	options Options
	// repository is settled from the first wave of resources.
	repository *argocd.Repository
	// fluxSources maps the name of a GitRepository to its URL.
	fluxSources map[string]string
	byKey       map[string]*Target
	surveyed    map[*Target]bool
	plans       parallel.Memo[*manifest.Resource, argocd.Result]
	notes       []string
}

// deployerWords stand in every file that can make a target deploy others, or tell where they go.
func deployerWords() []string {
	return []string{"repoURL", ".toolkit.fluxcd.io/", "argocd.argoproj.io/secret-type"}
}

func (f *follower) follow(seeds []*Target) []*Target {
	var mentions []FileSet
	for _, word := range deployerWords() {
		mentions = append(mentions, f.index.Mentioning(word))
	}
	mayDeploy := func(t *Target) bool {
		return slices.ContainsFunc(mentions, t.Inputs.Touch) || t.Deployer != nil && strings.Contains(t.RecipeKey(), "repoURL")
	}
	live := seeds
	for range maxWaves {
		wave := f.unsurveyed(live, mayDeploy)
		if len(wave) == 0 && f.options.Thorough {
			wave = f.unsurveyed(live, func(t *Target) bool { return t.IsBuilt() && t.Inputs.IsOpaque })
		}
		if len(wave) == 0 {
			return live
		}
		f.survey(wave)
		live = alive(seeds)
	}
	f.notes = append(f.notes, fmt.Sprintf("Applications deploy Applications more than %d levels deep; the deeper ones were not followed.", maxWaves))
	return live
}

func (f *follower) unsurveyed(targets []*Target, wanted func(*Target) bool) []*Target {
	var found []*Target
	for _, target := range targets {
		if !f.surveyed[target] && wanted(target) {
			found, f.surveyed[target] = append(found, target), true
		}
	}
	return found
}

// survey renders targets and links them to what they deploy.
func (f *follower) survey(targets []*Target) {
	items := parallel.Map(f.options.Render(targets), func(output *render.Output) []render.Item {
		return slices.DeleteFunc(output.Items(), func(item render.Item) bool {
			_, isCluster := argocd.ClusterFromSecret(item.Resource)
			return !isCluster && !isApplication(item.Resource) && !isFlux(item.Resource)
		})
	})
	all := slices.Concat(items...)
	if f.repository == nil {
		f.settle(all)
	}
	f.noteFluxSources(all)
	parallel.Map(all, f.plan)
	for i, holder := range targets {
		for _, item := range items[i] {
			link := Link{Item: item}
			if isApplication(item.Resource) {
				f.followApplication(holder, &link)
			} else {
				f.followFlux(holder, &link)
			}
			if len(link.Targets)+len(link.Problems)+len(link.Generated) > 0 {
				holder.Links = append(holder.Links, link)
			}
		}
	}
}

func isApplication(r *manifest.Resource) bool {
	return r.Is("argoproj.io", "Application") || r.Is("argoproj.io", "ApplicationSet")
}

func (f *follower) plan(item render.Item) argocd.Result {
	if !isApplication(item.Resource) {
		return argocd.Result{}
	}
	return f.plans.Get(item.Resource, func() argocd.Result { return argocd.Plan(item.Resource, *f.repository) })
}

func (f *follower) followApplication(holder *Target, link *Link) {
	planned := f.plan(link.Item)
	link.Generated, link.Problems = planned.Generated, planned.Problems
	for _, deployment := range planned.Deployments {
		target := &Target{
			Name:   deployment.Dir,
			Path:   deployment.Dir,
			Recipe: deployment.Recipe,
			Deployer: &Deployer{Holder: holder, Item: link.Item, Field: deployment.Field, Name: deployment.Application, Sync: Sync{
				Namespace: deployment.Namespace,
				Options:   slices.Sorted(slices.Values(deployment.SyncOptions)),
				IsLiteral: !deployment.Plugin,
				LeftOut:   deployment.Partial,
			}},
		}
		if release := deployment.Recipe.Helm; release != nil {
			target.Name = cmp.Or(target.Name, release.Chart.Name, path.Base(release.Chart.Repository))
		}
		target = f.intern(target)
		target.shapedBy = append(target.shapedBy, deployment.Reads...)
		link.Targets = append(link.Targets, target)
	}
}

// intern returns the one target for all the deployers that ask for the same thing.
func (f *follower) intern(target *Target) *Target {
	key := target.Key()
	if known := f.byKey[key]; known != nil {
		return known
	}
	item := target.Deployer.Item
	target.Why = fmt.Sprintf("deployed by %s %s in %s", item.Kind, item.Name, target.Deployer.Holder.Name)
	target.Inputs = f.index.inputs(target.Recipe)
	f.byKey[key] = target
	return target
}

// alive returns the seeds and all that they deploy, less the seeds that are
// deployed in some way, and less what only these would deploy on their own.
func alive(seeds []*Target) []*Target {
	takenOver := map[string][]*Target{}
	for _, target := range reach(seeds) {
		if target.Deployer == nil {
			continue
		}
		names := slices.Clone(target.shapedBy)
		if target.IsBuilt() {
			names = append(names, target.Path)
		}
		for _, input := range target.Inputs.Files {
			if input.Role != kustomize.Settings {
				names = append(names, input.Name)
			}
		}
		for _, name := range names {
			takenOver[name] = append(takenOver[name], target)
		}
	}
	var roots []*Target
	for _, seed := range seeds {
		if successors, isTaken := takenOver[seed.Path]; isTaken {
			roots = append(roots, successors...)
		} else {
			roots = append(roots, seed)
		}
	}
	return reach(roots)
}

// reach returns the targets and all that their links lead to, each once.
func reach(targets []*Target) []*Target {
	found := make([]*Target, 0, len(targets))
	seen := make(map[*Target]bool, len(targets))
	add := func(more []*Target) {
		for _, target := range more {
			if !seen[target] {
				found, seen[target] = append(found, target), true
			}
		}
	}
	add(targets)
	for i := 0; i < len(found); i++ {
		for _, link := range found[i].Links {
			add(link.Targets)
		}
	}
	return found
}
