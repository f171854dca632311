package discover

import (
	"path"
	"slices"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/kustomize"
)

// withoutReplaced returns the roots and all that they deploy. A root that is deployed in some
// way is replaced by that deployment, and so is whatever it would have deployed on its own.
func (s *Snapshot) withoutReplaced(index *inputs.Index, roots []*deploy.Deployment) []*deploy.Deployment {
	var live []*deploy.Deployment
	isLive, isReplaced := map[*deploy.Deployment]bool{}, map[string]bool{}
	add := func(starts ...*deploy.Deployment) {
		for _, d := range s.Reach(starts) {
			if !isLive[d] {
				live, isLive[d] = append(live, d), true
				for _, name := range replaces(index, d) {
					isReplaced[name] = true
				}
			}
		}
	}
	isDeployed := map[string]bool{}
	for _, d := range s.Reach(roots) {
		for _, name := range replaces(index, d) {
			isDeployed[name] = true
		}
	}
	add(slices.DeleteFunc(slices.Clone(roots), func(root *deploy.Deployment) bool { return isDeployed[root.Path] })...)

	// The rest deploy themselves or each other, or were deployed only by something that is replaced. The widest go first.
	rest, width := slices.DeleteFunc(slices.Clone(roots), func(root *deploy.Deployment) bool { return isLive[root] || isReplaced[root.Path] }), map[*deploy.Deployment]int{}
	for _, root := range rest {
		width[root] = len(s.Reach([]*deploy.Deployment{root}))
	}
	slices.SortStableFunc(rest, func(a, b *deploy.Deployment) int { return width[b] - width[a] })
	for _, root := range rest {
		if !isReplaced[root.Path] {
			add(slices.DeleteFunc(s.Reach([]*deploy.Deployment{root}), func(d *deploy.Deployment) bool { return !slices.Contains(replaces(index, d), root.Path) })...)
		}
		if !isReplaced[root.Path] {
			add(root)
		}
	}
	return live
}

// replaces lists the paths of the roots that a deployment stands for.
func replaces(index *inputs.Index, d *deploy.Deployment) []string {
	if d.Origin == nil {
		return nil
	}
	names := slices.Clone(d.Reads)
	if d.IsBuilt() {
		names = append(names, d.Path)
	}
	for _, input := range index.Of(d).Files {
		if input.Role != kustomize.Settings {
			names = append(names, input.Name)
		} else if d.Recipe.Flux != nil { // a generated kustomization or a copy may be all that includes it
			names = append(names, path.Dir(input.Name))
		}
	}
	return names
}
