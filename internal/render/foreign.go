package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/flux"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
)

// lentFolder is where another repository's chart finds the files that this one gives it.
const lentFolder = ".kubevet-lent/"

// foreign renders a recipe in the tree of the deployment's source. What it returns names no file of that tree.
func (r *Renderer) foreign(d *deploy.Deployment, how recipe.Recipe, edits repo.Edits, moreAPIs []string) *Output {
	index, err := r.Checkout(*d.Recipe.Source)
	if err != nil {
		return failed(*unfinished(err.Error()))
	}
	inner, lent := *d, repo.Edits{}
	inner.Recipe = how
	inner.Recipe.Source, inner.Recipe.Files = nil, d.Recipe.Files
	if how.Helm != nil {
		inner.Recipe.Helm = lend(*how.Helm, r.Index.Tree.With(edits), lent)
	}
	if len(lent) > 0 {
		index = inputs.NewListedIndex(index.Tree.With(lent), index.Files())
	}
	there := NewRenderer(r.ctx, r.pool, index, r.Secrets, r.cluster).Render(&inner, moreAPIs...)
	problems, items := slices.Clone(there.Problems), []manifest.Item(nil)
	for _, load := range there.Batches(false) {
		batch := load()
		problems, items = append(problems, batch.Problems...), append(items, batch.Items...)
	}
	for i := range items {
		items[i].File, items[i].Template = "", ""
	}
	output := Of(items)
	output.Failed, output.Trail = there.Failed, there.Trail
	output.Reads, output.ValuesFiles, output.Templates = lentAmong(there.Reads), lentAmong(there.ValuesFiles), nil
	for i := range output.Given {
		output.Given[i].Files = lentAmong(output.Given[i].Files)
	}
	for _, problem := range problems {
		if !strings.HasPrefix(problem.File, lentFolder) || problem.Rule != finding.DuplicateKey { // that is found in this tree too
			output.Problems = append(output.Problems, broughtHome(problem))
		}
	}
	if output.HasUnfollowed = slices.ContainsFunc(items, deploysOthers); output.HasUnfollowed {
		output.LeftOut = append(output.LeftOut, "what the Applications or Flux resources in it deploy is not rendered, as they are in another repository or revision")
	}
	return output
}

// Untouched renders the source of a deployment without the values and overrides that this repository gives it.
func (r *Renderer) Untouched(d *deploy.Deployment) *Output {
	bare := *d
	if overlay := d.Recipe.Kustomize; overlay != nil {
		bare.Recipe.Kustomize = new(*overlay)
		bare.Recipe.Kustomize.Overrides = recipe.Overrides{}
	}
	if release := d.Recipe.Helm; release != nil {
		bare.Recipe.Helm = new(*release)
		bare.Recipe.Helm.Parameters = nil
		bare.Recipe.Helm.Values = slices.DeleteFunc(slices.Clone(release.Values), func(values recipe.Values) bool { return values.Copied == nil })
	}
	if build := d.Recipe.Flux; build != nil {
		bare.Recipe.Flux = &recipe.Flux{Artifact: build.Artifact, IsGenerated: build.IsGenerated, Resources: build.Resources, Release: recipe.Release{Labels: build.Release.Labels}}
	}
	return r.build(&bare, nil)
}

// lend adds to lent the files of a tree that a release reads, and returns the release that reads them there.
func lend(release recipe.Helm, tree *repo.Tree, lent repo.Edits) *recipe.Helm {
	move := func(name *string) {
		if *name == "" {
			return
		}
		if data, err := tree.ReadFile(*name); err == nil { // else it is optional, or reported as an input
			lent[lentFolder+*name] = repo.Edit{Data: data}
		}
		*name = lentFolder + *name
	}
	release.Values, release.Parameters = slices.Clone(release.Values), slices.Clone(release.Parameters)
	for i := range release.Values {
		move(&release.Values[i].File)
	}
	for i := range release.Parameters {
		move(&release.Parameters[i].File)
	}
	return &release
}

func lentAmong(names []string) (own []string) {
	for _, name := range names {
		if name, isLent := strings.CutPrefix(name, lentFolder); isLent {
			own = append(own, name)
		}
	}
	return own
}

// broughtHome moves a place in the other tree into the message.
func broughtHome(problem manifest.Problem) manifest.Problem {
	problem.Message = strings.ReplaceAll(problem.Message, lentFolder, "")
	switch name, isLent := strings.CutPrefix(problem.File, lentFolder); {
	case isLent:
		problem.File = name
	case name != "":
		if problem.Line > 0 {
			name += fmt.Sprintf(":%d", problem.Line)
		}
		problem.Message, problem.Place, problem.Clue = "in the source's "+name+": "+problem.Message, finding.Place{}, ""
	}
	return problem
}

func deploysOthers(item manifest.Item) bool {
	return argocd.Deploys(item.Resource) || flux.Deploys(item.Resource)
}
