package discover

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/helm"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/remote"
	"github.com/kubevet/kubevet/internal/repo"
)

// Inputs is everything that a target's render can read, found without rendering it.
type Inputs struct {
	// Files are in the order in which they take effect, so the last to set a field wins.
	// Bases are replaced by what they read; charts stay folders.
	Files []kustomize.Input
	*Build
}

// Build holds the inputs that only kustomizations and charts have. It is nil for plain files.
type Build struct {
	// MayRead lists more files and folders that could change the render.
	MayRead []string
	// Remote lists the downloads that it cannot do without.
	Remote []remote.Ref
	// IsOpaque says that part of it comes from a download or an archive, whose text is not known.
	IsOpaque bool
	UsesHelm bool
	// Secrets holds the literals of Secret generators.
	Secrets []string
	// Broken lists entries on which the build is sure to fail.
	Broken []BrokenEntry
}

// BrokenEntry is an entry of the kustomization in File that leads nowhere.
type BrokenEntry struct {
	File, Entry string
	Rule        finding.Rule
	Message     string
}

// Touch reports whether the render can read any file of the set.
func (in Inputs) Touch(set FileSet) bool {
	return slices.ContainsFunc(in.Files, func(input kustomize.Input) bool { return set.Has(input.Name) }) ||
		in.Build != nil && slices.ContainsFunc(in.MayRead, set.Has)
}

// node is one kustomization, with links resolved.
type node struct {
	kustomize.Info
	file   string
	broken []BrokenEntry
}

func (x *Index) node(dir string) *node {
	return x.nodes.Get(dir, func() *node {
		if x.origin != nil && !x.changed.Has(dir) {
			if n := x.origin.node(dir); len(n.broken) == 0 && !(Inputs{n.Inputs, &Build{MayRead: n.MayRead}}).Touch(x.changed) {
				return n
			}
		}
		n := &node{file: kustomize.FileIn(x.Tree, dir)}
		if n.file == "" {
			return n
		}
		data, _ := x.Tree.ReadFile(n.file) // it is an input, and so is reported as one
		n.Info = kustomize.Inspect(x.Tree, n.file, data)
		named := n.Inputs
		n.Inputs = nil
		for _, input := range named {
			n.add(x.Tree, input)
		}
		n.Inputs = append(n.Inputs, kustomize.Input{Name: resolved(x.Tree, n.file), Role: kustomize.Settings})
		return n
	})
}

// Names lists the files and folders that the kustomization in dir reads directly.
func (x *Index) Names(dir string) []string {
	var names []string
	for _, input := range x.node(dir).Inputs {
		names = append(names, input.Name)
	}
	return names
}

func (n *node) add(tree *repo.Tree, input kustomize.Input) {
	actual, _, err := tree.Resolve(input.Name)
	if actual != input.Name {
		n.MayRead = append(n.MayRead, input.Name)
	}
	entry := BrokenEntry{File: n.file, Entry: input.Entry, Rule: finding.BuildFailed}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		entry.Message = fmt.Sprintf("%s does not exist", input.Name)
	case errors.Is(err, repo.ErrOutside):
		entry.Rule, entry.Message = finding.OutsideRepository, fmt.Sprintf("%s leads outside the repository", input.Entry)
	case err != nil:
		entry.Message = err.Error()
	case input.Role == kustomize.Base && kustomize.FileIn(tree, actual) == "":
		n.MayRead = append(n.MayRead, actual)
		entry.Message = fmt.Sprintf("the folder %s has no kustomization.yaml", input.Name)
	default:
		input.Name = actual
		n.Inputs = append(n.Inputs, input)
		return
	}
	n.broken = append(n.broken, entry)
}

// resolved gives the name under which git knows a file or folder.
func resolved(tree *repo.Tree, name string) string {
	if actual, _, err := tree.Resolve(name); err == nil {
		return actual
	}
	return name
}

// gatherer collects the inputs of one recipe.
type gatherer struct {
	Inputs
	index *Index
	// open is the chain of kustomizations being entered, and done those that are finished.
	open []string
	done map[string]bool
}

func (x *Index) inputs(r recipe.Recipe) Inputs {
	g := gatherer{index: x}
	for _, name := range r.Files {
		g.addFile(name, kustomize.Manifests)
	}
	if r.Kustomize != nil {
		g.Build, g.done = new(Build), map[string]bool{}
		g.addOverlay(*r.Kustomize)
	}
	if r.Helm != nil {
		g.Build = new(Build)
		g.addRelease(*r.Helm)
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
		if patch.Path != "" {
			g.addFile(path.Join(overlay.Dir, patch.Path), kustomize.Patch)
		}
	}
	g.IsOpaque = g.IsOpaque || len(g.Remote) > 0
}

func (g *gatherer) addKustomization(dir string) {
	if g.done[dir] {
		return
	}
	n := g.index.node(dir)
	for _, base := range kustomize.FileNames() {
		g.MayRead = append(g.MayRead, path.Join(dir, base))
	}
	g.MayRead = append(g.MayRead, n.MayRead...)
	g.Remote = append(g.Remote, n.Remote...)
	g.Secrets = append(g.Secrets, n.Secrets...)
	g.Broken = append(g.Broken, n.broken...)
	g.UsesHelm = g.UsesHelm || len(n.Remote) > 0 // a remote base may have charts too
	g.open = append(g.open, dir)
	for _, input := range n.Inputs {
		switch {
		case input.Role == kustomize.Chart:
			g.addChart(input.Name)
		case input.Role != kustomize.Base:
			g.Files = append(g.Files, input)
		case slices.Contains(g.open, input.Name):
			cycle := slices.Concat(g.open[slices.Index(g.open, input.Name):], []string{input.Name})
			g.Broken = append(g.Broken, BrokenEntry{n.file, input.Entry, finding.BuildFailed,
				"these kustomizations include each other: " + strings.Join(cycle, " → ")})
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
		g.Remote, g.IsOpaque = append(g.Remote, remote.Ref{Chart: release.Chart}), true
	}
	for _, values := range release.Values {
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
	info := helm.Inspect(g.index.Tree, dir)
	g.UsesHelm, g.IsOpaque = true, g.IsOpaque || len(info.Remote) > 0
	for _, chart := range info.Dirs {
		g.addFile(chart, kustomize.Chart)
		g.index.Tree.Walk(chart, func(name string, kind fs.FileMode) bool {
			g.IsOpaque = g.IsOpaque || strings.HasSuffix(name, ".tgz")
			if kind&fs.ModeSymlink != 0 {
				g.MayRead = append(g.MayRead, resolved(g.index.Tree, name))
			}
			return true
		})
	}
	if values := path.Join(dir, "values.yaml"); g.index.Tree.IsFile(values) {
		g.addFile(values, kustomize.Values)
	}
}
