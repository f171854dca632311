package discover

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/helm"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/repo"
)

// layout is how a tree's kustomizations and charts use each other.
type layout struct {
	index   *inputs.Index
	options Options
	// kustomizations and charts are folders, in the order of the listing.
	kustomizations, charts   []string
	isKustomization, isChart map[string]bool
}

func readLayout(x *inputs.Index, options Options) *layout {
	l := &layout{index: x, options: options, isKustomization: map[string]bool{}, isChart: map[string]bool{}}
	for _, name := range x.Files() {
		if dir := path.Dir(name); strings.HasSuffix(name, "Chart.yaml") && path.Base(name) == "Chart.yaml" {
			l.charts, l.isChart[dir] = append(l.charts, dir), true
		}
	}
	for _, name := range x.Files() {
		if !kustomize.IsFile(name) || isHidden(x, name) || l.isChartSource(name) && !l.isChart[path.Dir(name)] {
			continue
		}
		// Flux's resource of the same name is often kept in a file of that name.
		if dir := path.Dir(name); !l.isKustomization[dir] && !fluxHeader.Match(x.Text(name)) {
			l.kustomizations, l.isKustomization[dir] = append(l.kustomizations, dir), true
		}
	}
	parallel.Map(l.kustomizations, x.Kustomization)
	return l
}

var fluxHeader = regexp.MustCompile(`\A(?:\s|---|#.*)*apiVersion: *["']?kustomize\.toolkit\.fluxcd\.io/`)

// isHidden reports whether a file is, or lies in, a dot file or folder that the user did not name.
func isHidden(x *inputs.Index, name string) bool {
	for _, named := range x.Paths {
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

// usedBy returns every file and folder that the kustomizations and charts which pass the test read, directly or not.
func (l *layout) usedBy(counts func(dir string) bool) map[string]bool {
	isUsed := map[string]bool{}
	var visit func(dir string)
	visit = func(dir string) {
		for _, input := range l.index.Kustomization(dir).Inputs {
			isNew := !isUsed[input.Name]
			if isUsed[input.Name] = true; isNew && input.Role == kustomize.Base {
				visit(input.Name)
			}
		}
	}
	for _, dir := range l.kustomizations {
		if counts(dir) {
			visit(dir)
		}
	}
	for _, dir := range l.charts {
		info := helm.Inspect(l.index.Tree, dir)
		for _, other := range info.Dirs {
			isUsed[other] = isUsed[other] || other != dir && counts(dir) || other == dir && info.Library
		}
	}
	return isUsed
}

// roots returns what nothing else in the tree includes, and names what cannot be checked on its own.
// To be included by something that is excluded, or that is only a skeleton, does not count.
func (l *layout) roots() (roots []*deploy.Deployment, gaps []manifest.Problem) {
	isExcluded := func(name string) bool { return repo.MatchesAny(l.options.Exclude, name) }
	isUsed := l.usedBy(func(string) bool { return true })
	isCovered := l.usedBy(func(dir string) bool { return !isExcluded(dir) && !isScaffolding(dir) })
	isRoot := func(dir string) bool {
		return !isExcluded(dir) && !isCovered[dir] && (!isUsed[dir] || !isScaffolding(dir))
	}
	addGap := func(file, reason string) {
		gaps = append(gaps, manifest.Problem{Severity: finding.Notice, Rule: finding.NotChecked, File: file, Line: 1, Message: reason})
	}
	// isBuilt holds the kustomization files that some root builds, and isSelected those that an admitted one does.
	isBuilt, isSelected := map[string]bool{}, map[string]bool{}
	addRoot := func(d *deploy.Deployment) {
		roots, d.IsFragment = append(roots, d), isScaffolding(d.Path)
		isAdmitted := l.options.admits(d.Path)
		for _, input := range l.index.Of(d).Files {
			isBuilt[input.Name], isSelected[input.Name] = true, isSelected[input.Name] || isAdmitted
		}
	}
	for _, dir := range l.kustomizations {
		if k := l.index.Kustomization(dir); isRoot(dir) && k.IsComponent {
			addGap(k.File, "nothing includes this Component, and it cannot be built alone")
		} else if isRoot(dir) {
			addRoot(folder(l.index, dir, "a kustomization that no other includes"))
		}
	}
	for _, dir := range l.kustomizations {
		switch k := l.index.Kustomization(dir); {
		case isRoot(dir) || isExcluded(dir):
		case isBuilt[k.File] && !isSelected[k.File]:
			addGap(k.File, "only kustomizations that include leaves out use this one")
		case !isBuilt[k.File]: // it is in a cycle, or in a Component that nothing includes
			if d := folder(l.index, dir, "a kustomization that no other includes"); len(l.index.Of(d).Broken) > 0 {
				addRoot(d)
			}
		}
	}
	for _, dir := range l.charts {
		if isRoot(dir) && !l.isKustomization[dir] && !l.isChartSource(dir) && !isHidden(l.index, dir+"/") {
			addRoot(folder(l.index, dir, "a chart, with its default values"))
		}
	}
	loose := standalone(l.index, func(name string) bool {
		isKustomization := kustomize.IsFile(name) && l.isKustomization[path.Dir(name)]
		return !isUsed[name] && !l.isChartSource(name) && !isKustomization && !isExcluded(name)
	})
	return append(roots, parallel.Map(loose, l.looseFile)...), gaps
}

// standalone lists the files that could hold manifests and pass the test, each under its real name.
func standalone(x *inputs.Index, keep func(name string) bool) []string {
	var names []string
	named := map[string]bool{}
	for _, name := range x.Paths {
		named[name] = true
	}
	for _, name := range x.Files() {
		if !inputs.IsYAML(name) && !named[name] || isHidden(x, name) || !keep(name) {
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
