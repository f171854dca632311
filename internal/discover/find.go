package discover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/repo"
)

// Options steer discovery.
type Options struct {
	// Include and Exclude are globs for a target's folder or file, or a folder above it.
	Include, Exclude []string
	// URLs and Branches are names under which an Application means the tree at hand.
	URLs, Branches []string
	Clusters       []argocd.Cluster
	// Thorough looks for Applications in every target, and not only in those whose files mention one.
	Thorough bool
	// Render renders targets in parallel.
	Render func([]*Target) []*render.Output
}

// Plan is what a tree deploys.
type Plan struct {
	// Targets is sorted by name.
	Targets []*Target
	// UnusedComponents lists the files of Components that nothing includes, which cannot be built.
	UnusedComponents []string
	// Notes says what had to be guessed.
	Notes []string
}

// Exactly plans the named folders and nothing else.
func (x *Index) Exactly(dirs []string) *Plan {
	plan := new(Plan)
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(dirs))) {
		plan.Targets = append(plan.Targets, x.folderTarget(dir, "named as a target"))
	}
	return plan
}

// Plain plans each file under the index's paths as standalone manifests.
func (x *Index) Plain(options Options) *Plan {
	plan := new(Plan)
	for _, name := range x.standalone(func(name string) bool { return x.isNamed(name) && options.admits(name) }) {
		plan.Targets = append(plan.Targets, fileTarget(name, "a plain file"))
	}
	return plan
}

func (x *Index) isNamed(name string) bool {
	return slices.ContainsFunc(x.paths, func(named string) bool { return repo.Under(name, named) })
}

// Find plans the whole tree.
func (x *Index) Find(options Options) *Plan {
	seeds, components := x.layout().seeds()
	isLeftOut := func(name string) bool { return !options.admits(name) }
	f := &follower{index: x, options: options, byKey: map[string]*Target{}, surveyed: map[*Target]bool{}}
	// Applications in folders that include leaves out still say how the included ones are deployed.
	seeds = slices.DeleteFunc(seeds, func(t *Target) bool { return MatchesAny(options.Exclude, t.Path) })
	targets := f.follow(seeds)
	components = slices.DeleteFunc(components, func(file string) bool {
		set := NewFileSet([]string{file})
		return isLeftOut(file) || !x.isNamed(file) || slices.ContainsFunc(targets, func(t *Target) bool { return t.Deployer != nil && t.Inputs.Touch(set) })
	})
	targets = slices.DeleteFunc(targets, func(t *Target) bool {
		if t.Path == "" {
			return isLeftOut(t.Deployer.Holder.Path)
		}
		return isLeftOut(t.Path)
	})
	nameApart(targets)
	return &Plan{Targets: targets, UnusedComponents: components, Notes: f.notes}
}

func (o Options) admits(name string) bool {
	return (len(o.Include) == 0 || MatchesAny(o.Include, name)) && !MatchesAny(o.Exclude, name)
}

// MatchesAny reports whether a glob matches name or a folder above it.
func MatchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		glob = strings.TrimSuffix(strings.TrimPrefix(glob, "./"), "/")
		return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name)
	})
}

// nameApart adds the Application's name where a folder is deployed in more than one way, and sorts.
func nameApart(targets []*Target) {
	uses := map[string]int{}
	for _, target := range targets {
		uses[target.Name]++
	}
	taken := map[string]int{}
	for _, target := range targets {
		if target.Deployer == nil || uses[target.Name] == 1 && target.Path != "" {
			continue
		}
		label := target.Deployer.Name
		if taken[target.Name+" "+label]++; taken[target.Name+" "+label] > 1 {
			label += fmt.Sprintf(", %d", taken[target.Name+" "+label])
		}
		target.Name += " (" + label + ")"
	}
	slices.SortStableFunc(targets, func(a, b *Target) int { return cmp.Compare(a.Name, b.Name) })
}

// Within returns the targets that the index's paths ask for: those that read
// anything under them, and those which the Applications among these deploy.
func (x *Index) Within(targets []*Target) []*Target {
	if slices.Contains(x.paths, ".") {
		return targets
	}
	named := NewFileSet(slices.DeleteFunc(slices.Clone(x.Files()), func(name string) bool { return !x.isNamed(name) }))
	var starts []*Target
	for _, target := range targets {
		if target.Inputs.Touch(named) || slices.ContainsFunc(target.Inputs.Files, func(in kustomize.Input) bool { return x.isNamed(in.Name) }) {
			starts = append(starts, target)
		}
	}
	wanted := map[*Target]bool{}
	for _, target := range reach(starts) {
		wanted[target] = true
	}
	return slices.DeleteFunc(slices.Clone(targets), func(target *Target) bool { return !wanted[target] })
}
