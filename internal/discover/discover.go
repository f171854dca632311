// Package discover decides what a repository really deploys.
//
// It starts from what nothing else includes: kustomizations, charts and loose manifests. It
// renders those that may hold an Argo CD Application or a Flux Kustomization and follows these,
// until nothing new appears. A folder that one of them deploys is then checked only as it is deployed.
package discover

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/repo"
)

// Options steer discovery.
type Options struct {
	// Include and Exclude are globs for a deployment's folder or file, or a folder above it.
	Include, Exclude []string
	// Targets names the only folders to render, and Plain takes every file as standalone manifests.
	Targets []string
	Plain   bool
	// URLs and Branches are names under which a source means the tree at hand.
	URLs, Branches []string
	Clusters       []argocd.Cluster
	FluxVersion    string
}

// Snapshot is what one tree deploys.
type Snapshot struct {
	// Deployments is sorted by name. Selected holds those that the user asked for; the others still fill their clusters.
	Deployments, Selected []*deploy.Deployment
	// Links holds each deployment's Applications, ApplicationSets and Flux resources.
	Links map[*deploy.Deployment][]Link
	// Gaps names, each in its File, what belongs to no deployment and is not checked, or is at fault.
	Gaps []manifest.Problem
	// Notes says what had to be guessed.
	Notes []string
}

// Link is a resource that deploys others, and what came of following it.
type Link struct {
	Object *deploy.Object
	deploy.Plan
}

// Find takes the snapshot of a renderer's tree.
func Find(renderer *render.Renderer, options Options) *Snapshot {
	index, s := renderer.Index, &Snapshot{Links: map[*deploy.Deployment][]Link{}}
	switch {
	case len(index.Paths) == 0:
	case len(options.Targets) > 0:
		for _, dir := range slices.Compact(slices.Sorted(slices.Values(options.Targets))) {
			s.Deployments = append(s.Deployments, folder(index, dir, "named as a target"))
		}
		s.Selected = s.Deployments
	case options.Plain:
		for _, name := range standalone(index, func(name string) bool { return index.IsNamed(name) && options.admits(name) }) {
			s.Deployments = append(s.Deployments, file(name, "a plain file"))
		}
		s.Selected = s.Deployments
	default:
		s.discover(renderer, options)
	}
	if index.Stdin != nil {
		stream := file(inputs.StdinName, "standard input")
		stream.Path = ""
		s.Deployments, s.Selected = append(slices.Clip(s.Deployments), stream), append(slices.Clip(s.Selected), stream)
	}
	return s
}

func (s *Snapshot) discover(renderer *render.Renderer, options Options) {
	index := renderer.Index
	roots, gaps := readLayout(index, options).roots()
	s.Deployments = slices.DeleteFunc(s.follow(renderer, options, roots), func(d *deploy.Deployment) bool { return repo.MatchesAny(options.Exclude, location(d)) })
	s.settleClusters()
	s.markPassedOver()
	s.name()
	s.checkBuildOptions(renderer)
	gaps = append(gaps, s.outsideLinks(index)...)
	s.Selected = slices.DeleteFunc(s.within(index), func(d *deploy.Deployment) bool { return !options.admits(location(d)) })
	isRead := map[string]bool{}
	for _, d := range s.Selected {
		if d.Origin != nil && len(gaps) > 0 {
			for _, input := range index.Of(d).Files {
				isRead[input.Name] = true
			}
		}
	}
	s.Gaps = slices.DeleteFunc(gaps, func(gap manifest.Problem) bool {
		return isRead[gap.File] || !options.admits(gap.File) || !index.IsNamed(gap.File)
	})
}

// outsideLinks reports the links for which Argo CD refuses the repository, if it deploys from it. One that is a loose file reports itself.
func (s *Snapshot) outsideLinks(index *inputs.Index) []manifest.Problem {
	if !slices.ContainsFunc(s.Deployments, func(d *deploy.Deployment) bool {
		return d.Origin != nil && d.Origin.Tool == deploy.ArgoCD && d.Path != ""
	}) {
		return nil
	}
	return slices.DeleteFunc(argocd.Repository{Tree: index.Tree, Files: index.Files}.OutsideLinks(), func(link manifest.Problem) bool {
		_, _, err := index.Tree.Resolve(link.File)
		return errors.Is(err, repo.ErrOutside) && slices.ContainsFunc(s.Deployments, func(d *deploy.Deployment) bool { return d.Path == link.File })
	})
}

func (o Options) admits(name string) bool {
	return (len(o.Include) == 0 || repo.MatchesAny(o.Include, name)) && !repo.MatchesAny(o.Exclude, name)
}

// location is where include and exclude look for a deployment. A remote chart is where its Application is.
func location(d *deploy.Deployment) string {
	if d.Path == "" {
		return location(d.Origin.Holder.Deployment)
	}
	return d.Path
}

// name adds the Application's name where a folder is deployed more than once, and sorts.
func (s *Snapshot) name() {
	uses, taken := map[string]int{}, map[string]int{}
	for _, d := range s.Deployments {
		uses[d.Name]++
	}
	for _, d := range s.Deployments {
		if d.Origin == nil || uses[d.Name] == 1 && d.Path != "" {
			continue
		}
		label := d.Origin.Name
		if taken[d.Name+" "+label]++; taken[d.Name+" "+label] > 1 {
			label += fmt.Sprintf(", %d", taken[d.Name+" "+label])
		}
		d.Name += " (" + label + ")"
	}
	for _, d := range s.Deployments {
		if d.Origin != nil {
			holder := d.Origin.Holder
			d.Why = fmt.Sprintf("deployed by %s %s in %s", holder.Kind, holder.Name, holder.Deployment.Name)
		}
	}
	slices.SortStableFunc(s.Deployments, func(a, b *deploy.Deployment) int { return cmp.Compare(a.Name, b.Name) })
}

// within returns the deployments that read anything under the paths, and those which the Applications among these deploy.
func (s *Snapshot) within(index *inputs.Index) []*deploy.Deployment {
	all := slices.Clone(s.Deployments)
	if slices.Contains(index.Paths, ".") {
		return all
	}
	named := inputs.NewFileSet(slices.DeleteFunc(slices.Clone(index.Files()), func(name string) bool { return !index.IsNamed(name) }))
	wanted := map[*deploy.Deployment]bool{}
	for _, d := range s.Reach(slices.DeleteFunc(slices.Clone(all), func(d *deploy.Deployment) bool {
		in := index.Of(d)
		return !in.Touch(named) && !slices.ContainsFunc(in.Files, func(input kustomize.Input) bool { return index.IsNamed(input.Name) })
	})) {
		wanted[d] = true
	}
	return slices.DeleteFunc(all, func(d *deploy.Deployment) bool { return !wanted[d] })
}

// Reach returns the deployments and all that their links lead to, each once.
func (s *Snapshot) Reach(starts []*deploy.Deployment) []*deploy.Deployment {
	found, seen := make([]*deploy.Deployment, 0, len(starts)), make(map[*deploy.Deployment]bool, len(starts))
	add := func(more []*deploy.Deployment) {
		for _, d := range more {
			if !seen[d] {
				found, seen[d] = append(found, d), true
			}
		}
	}
	add(starts)
	for i := 0; i < len(found); i++ {
		for _, link := range s.Links[found[i]] {
			add(link.Deployments)
		}
	}
	return found
}

func file(name, why string) *deploy.Deployment {
	return &deploy.Deployment{Name: name, Path: name, Why: why, Recipe: recipe.Recipe{Files: []string{name}}}
}

// folder renders a folder as what it is: a kustomization, a chart, or else the manifests in it.
func folder(index *inputs.Index, dir, why string) *deploy.Deployment {
	d := &deploy.Deployment{Name: dir, Path: dir, Why: why}
	switch {
	case kustomize.FileIn(index.Tree, dir) != "":
		d.Recipe.Kustomize = &recipe.Kustomize{Dir: dir}
	case index.Tree.IsFile(path.Join(dir, "Chart.yaml")):
		d.Recipe.Helm = &recipe.Helm{Dir: dir, Release: "release", Namespace: "default"}
	default:
		d.Recipe.Files = slices.DeleteFunc(inputs.FilesUnder(index.Tree, dir), func(name string) bool { return name != dir && !inputs.IsYAML(name) })
	}
	return d
}
