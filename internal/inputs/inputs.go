package inputs

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/helm"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/remote"
)

// Inputs is everything that a render can read.
type Inputs struct {
	// Files are in the order in which they take effect, so the last to set a field wins.
	// Bases are replaced by what they read; charts stay folders.
	Files []kustomize.Input
	// MayRead lists more files and folders that could change the render.
	MayRead []string
	// IsIncomplete says that it may read yet others, which only the render can tell.
	IsIncomplete bool
	// Remote lists the downloads that it cannot do without.
	Remote []remote.Ref
	// UsesHelm is set for a remote base too, which may have charts.
	UsesHelm bool
	// UsesPlugin says that it names a kustomize plugin, which is not run.
	UsesPlugin bool
	// JoinsText says that kustomize makes values out of parts.
	JoinsText bool
	// Broken lists entries on which the build is sure to fail.
	Broken []manifest.Problem
}

// MakesAnyWord reports whether the render may have text that none of the files has.
func (in Inputs) MakesAnyWord() bool { return in.UsesHelm || in.IsIncomplete || in.JoinsText }

// Touch reports whether the listed inputs include any file of the set.
func (in Inputs) Touch(set FileSet) bool {
	return slices.ContainsFunc(in.Files, func(input kustomize.Input) bool { return set.Has(input.Name) }) || slices.ContainsFunc(in.MayRead, set.Has)
}

// Of returns a deployment's inputs.
func (x *Index) Of(d *deploy.Deployment) Inputs {
	if d.IsLoose() && len(d.Recipe.Files) == 1 { // there may be too many to remember
		return Inputs{Files: []kustomize.Input{{Name: d.Recipe.Files[0], Role: kustomize.Manifests}}}
	}
	return x.inputs.Get(d, func() Inputs { return x.gather(d.Recipe) })
}

// gatherer collects the inputs of one recipe.
type gatherer struct {
	Inputs
	index *Index
	// open is the chain of kustomizations being entered, and done those that are finished.
	open []string
	done map[string]bool
}

func (x *Index) gather(r recipe.Recipe) Inputs {
	g := gatherer{index: x}
	if r.Source != nil { // of this tree it reads only what a chart is given
		if g.UsesHelm = true; r.Helm != nil && r.Flux == nil {
			g.addGiven(*r.Helm)
		}
		return g.Inputs
	}
	if r.Flux != nil {
		return x.gatherFlux(r)
	}
	for _, name := range r.Files {
		g.addFile(name, kustomize.Manifests)
	}
	if r.Kustomize != nil {
		g.done = map[string]bool{}
		g.addOverlay(*r.Kustomize)
	}
	if r.Helm != nil {
		g.addRelease(*r.Helm)
	}
	if r.Jsonnet != nil {
		g.addFile(r.Jsonnet.File, kustomize.Data)
		g.IsIncomplete = true // only the program knows its imports
	}
	return g.Inputs
}

func (g *gatherer) addFile(name string, role kustomize.Role) {
	if name != "" {
		g.Files = append(g.Files, kustomize.Input{Name: resolved(g.index.Tree, name), Role: role})
	}
}

func (g *gatherer) addOverlay(overlay recipe.Kustomize) {
	g.addKustomization(resolved(g.index.Tree, overlay.Dir))
	for _, component := range overlay.Overrides.Components {
		if remote.IsRemote(component) {
			g.Remote = append(g.Remote, remote.Ref{URL: component})
		} else {
			g.addKustomization(resolved(g.index.Tree, path.Join(overlay.Dir, component)))
		}
	}
	for _, patch := range overlay.Overrides.Patches {
		if patch.Path != "" && !isText(patch.Path) {
			g.addFile(path.Join(overlay.Dir, patch.Path), kustomize.Patch)
		}
	}
	g.UsesHelm = g.UsesHelm || len(g.Remote) > 0
}

func (g *gatherer) addKustomization(dir string) {
	if g.done[dir] {
		return
	}
	n := g.index.Kustomization(dir)
	for _, base := range kustomize.FileNames() {
		g.MayRead = append(g.MayRead, path.Join(dir, base))
	}
	g.MayRead = append(g.MayRead, n.MayRead...)
	g.Remote = append(g.Remote, n.Remote...)
	g.Broken = append(g.Broken, n.Broken...)
	g.IsIncomplete, g.JoinsText, g.UsesPlugin = g.IsIncomplete || n.IsIncomplete, g.JoinsText || n.JoinsText, g.UsesPlugin || n.UsesPlugin
	g.open = append(g.open, dir)
	for _, input := range n.Inputs {
		switch {
		case input.Role == kustomize.Chart:
			g.addChart(input.Name)
		case input.Role != kustomize.Base:
			g.Files = append(g.Files, input)
		case slices.Contains(g.open, input.Name):
			cycle := slices.Concat(g.open[slices.Index(g.open, input.Name):], []string{input.Name})
			g.Broken = append(g.Broken, n.problem(input, finding.BuildFailed, "these kustomizations include each other: %s", strings.Join(cycle, " → ")))
		default:
			g.addKustomization(input.Name)
		}
	}
	g.open, g.done[dir] = g.open[:len(g.open)-1], true
}

func (g *gatherer) addRelease(release recipe.Helm) {
	g.UsesHelm = true
	if release.Dir != "" {
		g.addChart(release.Dir)
	} else {
		g.Remote = append(g.Remote, remote.Ref{Chart: release.Chart})
	}
	g.addGiven(release)
}

func (g *gatherer) addGiven(release recipe.Helm) {
	for _, values := range slices.Concat(release.Defaults, release.Values) {
		if g.index.Tree.IsFile(values.File) {
			g.addFile(values.File, kustomize.Values)
		} else if values.File != "" {
			g.MayRead = append(g.MayRead, values.File)
		}
	}
	for _, parameter := range release.Parameters {
		g.addFile(parameter.File, kustomize.Data)
	}
}

func (g *gatherer) addChart(dir string) {
	g.UsesHelm = true
	for _, chart := range helm.Inspect(g.index.Tree, dir).Dirs {
		g.addFile(chart, kustomize.Chart)
		g.index.Tree.Walk(chart, func(_ string, kind fs.FileMode) bool {
			g.IsIncomplete = g.IsIncomplete || kind&fs.ModeSymlink != 0
			return true
		})
	}
	if values := path.Join(dir, "values.yaml"); g.index.Tree.IsFile(values) {
		g.addFile(values, kustomize.Values)
	}
}
