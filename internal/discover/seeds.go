package discover

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/helm"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
)

// layout is how a tree's kustomizations and charts use each other.
type layout struct {
	index *Index
	// kustomizations and charts are folders, in the order of the listing.
	kustomizations, charts []string
	isKustomization        map[string]bool
	isChart                map[string]bool
	// isUsed holds every file and folder that a kustomization or a chart names.
	isUsed map[string]bool
}

func (x *Index) layout() *layout {
	l := &layout{index: x, isKustomization: map[string]bool{}, isChart: map[string]bool{}, isUsed: map[string]bool{}}
	for _, name := range x.Files() {
		if dir := path.Dir(name); strings.HasSuffix(name, "Chart.yaml") && path.Base(name) == "Chart.yaml" {
			l.charts, l.isChart[dir] = append(l.charts, dir), true
		}
	}
	for _, name := range x.Files() {
		if !kustomize.IsFile(name) || x.isHidden(name) || l.isChartSource(name) && !l.isChart[path.Dir(name)] {
			continue
		}
		// Flux's resource of the same name is often kept in a file of that name.
		if dir := path.Dir(name); !l.isKustomization[dir] && !fluxHeader.Match(x.Text(name)) {
			l.kustomizations, l.isKustomization[dir] = append(l.kustomizations, dir), true
		}
	}
	for _, n := range parallel.Map(l.kustomizations, x.node) {
		for _, input := range n.Inputs {
			l.isUsed[input.Name] = true
		}
	}
	for _, dir := range l.charts {
		info := helm.Inspect(x.Tree, dir)
		for _, other := range info.Dirs {
			l.isUsed[other] = l.isUsed[other] || other != dir || info.Library
		}
	}
	return l
}

var fluxHeader = regexp.MustCompile(`\A(?:\s|---|#.*)*apiVersion: *["']?kustomize\.toolkit\.fluxcd\.io/`)

// isHidden reports whether a file is, or lies in, a dot file or folder that the user did not name.
func (x *Index) isHidden(name string) bool {
	for _, named := range x.paths {
		if named != "." && repo.Under(name, named) {
			name = name[len(named):]
			break
		}
	}
	return strings.HasPrefix(name, ".") && name != "./" || strings.Contains(name, "/.") || strings.Contains(name, "node_modules/")
}

// chartAbove returns the nearest chart that holds name, or "".
func (l *layout) chartAbove(name string) string { return nearest(l.isChart, name) }

func nearest(dirs map[string]bool, name string) string {
	for len(dirs) > 0 && name != "." {
		if name = path.Dir(name); dirs[name] {
			return name
		}
	}
	return ""
}

// isChartSource reports whether a chart's render takes the file in. Other files
// in its folder may be deployed in their own right, above all when the chart is the whole repository.
func (l *layout) isChartSource(name string) bool {
	chart := l.chartAbove(name)
	if chart == "" {
		return false
	}
	first, _, _ := strings.Cut(strings.TrimPrefix(name, chart+"/"), "/")
	return slices.Contains([]string{"templates", "charts", "crds", "ci", "files", "tests", "Chart.yaml"}, first) || strings.HasPrefix(first, "values")
}

// seeds returns what nothing else in the tree includes, and the Components among that.
func (l *layout) seeds() (targets []*Target, unusedComponents []string) {
	for _, dir := range l.roots() {
		if l.index.node(dir).IsComponent {
			unusedComponents = append(unusedComponents, l.index.node(dir).file)
		} else {
			targets = append(targets, l.index.folderTarget(dir, "a kustomization that no other includes"))
		}
	}
	for _, dir := range l.charts {
		if !l.isUsed[dir] && !l.isKustomization[dir] && !l.isChartSource(dir) && !l.index.isHidden(dir+"/") {
			targets = append(targets, l.index.folderTarget(dir, "a chart, with its default values"))
		}
	}
	for _, target := range targets {
		target.IsFragment = isScaffolding(target.Path)
	}
	loose := l.index.standalone(func(name string) bool {
		isKustomization := kustomize.IsFile(name) && l.isKustomization[path.Dir(name)]
		return !l.isUsed[name] && !l.isChartSource(name) && !isKustomization
	})
	return append(targets, parallel.Map(loose, l.looseTarget)...), unusedComponents
}

// roots lists the kustomizations that no other includes, and one of each cycle that these do not reach.
func (l *layout) roots() []string {
	var roots []string
	reached := map[string]bool{}
	var reach func(dir string)
	reach = func(dir string) {
		reached[dir] = true
		for _, input := range l.index.node(dir).Inputs {
			if input.Role == kustomize.Base && !reached[input.Name] {
				reach(input.Name)
			}
		}
	}
	for _, dir := range l.kustomizations {
		if !l.isUsed[dir] {
			roots = append(roots, dir)
			reach(dir)
		}
	}
	for _, dir := range l.kustomizations {
		if !reached[dir] && len(l.index.inputs(kustomizeRecipe(dir)).Broken) > 0 {
			roots = append(roots, dir)
			reach(dir)
		}
	}
	return roots
}

// standalone lists the files that could hold manifests and pass the test, each under its real name.
func (x *Index) standalone(keep func(name string) bool) []string {
	var names []string
	named := map[string]bool{}
	for _, name := range x.paths {
		named[name] = true
	}
	for _, name := range x.Files() {
		if !isYAML(name) && !named[name] || x.isHidden(name) || !keep(name) {
			continue
		}
		actual, kind, err := x.Tree.Resolve(name)
		if err != nil || actual == name {
			names = append(names, name)
		} else if keep(actual) && !kind.IsDir() {
			names = append(names, actual)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (l *layout) looseTarget(name string) *Target {
	target := fileTarget(name, "a manifest that nothing includes")
	text := l.index.Text(name)
	target.MayBeTemplate = (bytes.Contains(text, []byte("{{")) || bytes.Contains(text, []byte("{%"))) && templateAction.Match(text)
	_, _, err := l.index.Tree.Resolve(name)
	switch {
	case nearest(l.isKustomization, name) != "":
		target.IsFragment, target.Why = true, "a file that the kustomization above it does not list"
	case l.chartAbove(name) != "" && l.chartAbove(name) != ".":
		target.IsFragment, target.Why = true, "a file in a chart's folder that is no template"
	case isScaffolding(name) || bytes.Contains(text, []byte("$patch:")):
		target.IsFragment, target.Why = true, "a template or a patch that nothing uses"
	case errors.Is(err, fs.ErrNotExist):
		target.IsFragment, target.Why = true, "a link to nothing"
	}
	return target
}

var templateAction = regexp.MustCompile(`\{\{-?\s*(?:[.$]|(?:if|range|with|include|template|define|cookiecutter)\b)|\$\{\{|\{%|\{\{ [\w.]+ (?:\||\}\})`)

// isScaffolding recognises the folders and files in which people keep manifests to be filled in.
func isScaffolding(name string) bool {
	for part := range strings.FieldsFuncSeq(strings.ToLower(name), func(r rune) bool { return r == '/' || r == '.' }) {
		switch strings.TrimLeft(part, "_") {
		case "template", "templates", "tmpl", "skeleton", "scaffold", "scaffolding", "boilerplate":
			return true
		}
	}
	return strings.Contains(name, "{{")
}

func fileTarget(name, why string) *Target {
	// One allocation, as there may be a hundred thousand for the collector to visit.
	all := &struct {
		target Target
		files  [1]string
		inputs [1]kustomize.Input
	}{files: [1]string{name}, inputs: [1]kustomize.Input{{Name: name, Role: kustomize.Manifests}}}
	all.target = Target{Name: name, Path: name, Why: why, Recipe: recipe.Recipe{Files: all.files[:]}, Inputs: Inputs{Files: all.inputs[:]}}
	return &all.target
}

func kustomizeRecipe(dir string) recipe.Recipe {
	return recipe.Recipe{Kustomize: &recipe.Kustomize{Dir: dir}}
}

// folderTarget renders a folder as what it is: a kustomization, a chart, or else the manifests in it.
func (x *Index) folderTarget(dir, why string) *Target {
	target := &Target{Name: dir, Path: dir, Why: why}
	switch {
	case kustomize.FileIn(x.Tree, dir) != "":
		target.Recipe = kustomizeRecipe(dir)
	case x.Tree.IsFile(path.Join(dir, "Chart.yaml")):
		target.Recipe.Helm = &recipe.Helm{Dir: dir, Release: "release", Namespace: "default"}
	default:
		target.Recipe.Files = slices.DeleteFunc(filesUnder(x.Tree, dir), func(name string) bool { return name != dir && !isYAML(name) })
	}
	target.Inputs = x.inputs(target.Recipe)
	return target
}
