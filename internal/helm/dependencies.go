package helm

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/ignore"
	"sigs.k8s.io/yaml"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/remote"
	"github.com/kubevet/kubevet/internal/repo"
)

// addDependencies does the work of `helm dependency build` for those not in charts/.
// open holds the folders of the charts that led here.
func (r *renderer) addDependencies(c *chart.Chart, given map[string]any, open []string) error {
	vendored, values := c.Dependencies(), loader.MergeMaps(c.Values, given)
	for i, dependency := range c.Metadata.Dependencies {
		if slices.ContainsFunc(vendored, func(sub *chart.Chart) bool { return sub.Name() == dependency.Name }) {
			continue
		}
		at := manifest.Keys("dependencies").Index(i)
		version, isLocked := lockedVersion(c, dependency)
		var sub *chart.Chart
		var err error
		switch {
		case dependency.Repository == "" || r.inRepository(c, "") == "":
			return r.chartError(c, at, fmt.Sprintf("the dependency %q is not in charts/", dependency.Name))
		case !isLocked:
			return r.chartError(c, at.Key("version"), fmt.Sprintf("the lock file has no %s %s; run helm dependency update", dependency.Name, dependency.Version))
		case r.ignoresArchive(c, dependency.Name+"-"+version+".tgz"):
			return r.chartError(c, at, fmt.Sprintf("%s hides the archive of %q in charts/, so Helm misses the dependency", ignore.HelmIgnore, dependency.Name))
		case strings.HasPrefix(dependency.Repository, "file://"):
			sub, err = r.localDependency(c, i, values, open)
		case isSwitchedOff(dependency, values):
			continue
		case isDownloadable(dependency):
			sub, err = r.remoteDependency(dependencyRef(dependency, version))
		default:
			unknown := r.chartError(c, at.Key("repository"), fmt.Sprintf(
				"the repository %q of %s is known only to a configured Helm; write its URL", dependency.Repository, dependency.Name))
			unknown.Severity, unknown.Rule = finding.Notice, finding.NotChecked
			return unknown
		}
		if err != nil {
			return orAt(r.chartError(c, at.Key("repository"), ""), err)
		}
		// Aliases of one chart share one copy of it.
		if sub != nil && !slices.ContainsFunc(c.Dependencies(), func(other *chart.Chart) bool {
			return other.Name() == sub.Name() && other.Metadata.Version == sub.Metadata.Version
		}) {
			c.AddDependency(sub)
		}
	}
	return nil
}

// ignoresArchive reports whether Helm would pass over an archive that it has just put in charts/.
func (r *renderer) ignoresArchive(c *chart.Chart, name string) bool {
	rules, err := r.ignoreRules(r.inRepository(c, ""))
	return err == nil && (rules.Ignore("charts", entryInfo{isDir: true}) || rules.Ignore("charts/"+name, entryInfo{}))
}

func (r *renderer) localDependency(parent *chart.Chart, i int, values map[string]any, open []string) (*chart.Chart, error) {
	dependency, at := parent.Metadata.Dependencies[i], manifest.Keys("dependencies").Index(i)
	dir, _, err := r.Tree.Resolve(localFolder(r.inRepository(parent, ""), dependency))
	if err != nil {
		return nil, unreadable("", err)
	}
	if slices.Contains(open, dir) {
		return nil, broken("", "the chart in %s depends on itself", dir)
	}
	if !r.Tree.IsFile(path.Join(dir, chartFileName)) {
		return nil, broken("", "%s has no %s", dir, chartFileName)
	}
	files, err := r.readFolder(dir)
	if err != nil {
		return nil, err
	}
	sub, err := r.assemble(files, dir)
	if err != nil {
		return nil, err
	}
	if sub.Name() != dependency.Name {
		return nil, r.chartError(parent, at.Key("name"), fmt.Sprintf("the chart in %s is called %q, not %q", dir, sub.Name(), dependency.Name))
	}
	if version, _ := lockedVersion(parent, dependency); !chartutil.IsCompatibleRange(cmp.Or(version, "*"), sub.Metadata.Version) {
		return nil, r.chartError(parent, at.Key("version"), fmt.Sprintf("the chart in %s has version %s, not %s", dir, sub.Metadata.Version, version))
	}
	if r.recipe.AsArgoCD {
		return sub, nil
	}
	given := manifest.Get[map[string]any](values, cmp.Or(dependency.Alias, dependency.Name))
	// Under another alias the same copy may be given other values, so none may switch anything off.
	for _, other := range parent.Metadata.Dependencies {
		if other != dependency && other.Name == dependency.Name {
			given = nil
		}
	}
	return sub, r.addDependencies(sub, given, append(open, dir))
}

// remoteDependency gives no chart and no error for one that is not fetched yet.
func (r *renderer) remoteDependency(ref remote.Ref) (*chart.Chart, error) {
	files, err := r.remoteFiles(ref)
	if files == nil {
		return nil, err
	}
	return r.assemble(files, "")
}

// isSwitchedOff reports whether a dependency is disabled whatever its own
// values say. It then has no effect on the render and need not be downloaded.
func isSwitchedOff(dependency *chart.Dependency, values common.Values) bool {
	first, _, _ := strings.Cut(strings.TrimSpace(dependency.Condition), ",")
	enabled, err := values.PathValue(first)
	return err == nil && enabled == false
}

// lockedVersion gives the version to fetch. ok is false when the lock file is out of date.
func lockedVersion(c *chart.Chart, dependency *chart.Dependency) (version string, ok bool) {
	if c.Lock == nil {
		return dependency.Version, true
	}
	for _, locked := range c.Lock.Dependencies {
		if locked != nil && locked.Name == dependency.Name &&
			(locked.Version == dependency.Version || chartutil.IsCompatibleRange(cmp.Or(dependency.Version, "*"), locked.Version)) {
			return locked.Version, true
		}
	}
	return dependency.Version, false
}

func isDownloadable(dependency *chart.Dependency) bool {
	scheme, _, _ := strings.Cut(dependency.Repository, "://")
	return scheme == "https" || scheme == "http" || scheme == "oci"
}

func dependencyRef(dependency *chart.Dependency, version string) remote.Ref {
	return remote.Ref{Chart: recipe.Chart{Repository: dependency.Repository, Name: dependency.Name, Version: version}}
}

// localFolder gives the folder of a file:// dependency. An absolute one stays so, for the tree to refuse.
func localFolder(home string, dependency *chart.Dependency) string {
	folder := strings.TrimPrefix(dependency.Repository, "file://")
	if path.IsAbs(folder) {
		return folder
	}
	return path.Join(home, folder)
}

// Info is what a chart's metadata says about the folders it needs.
type Info struct {
	Library bool
	// Dirs holds the chart's folder and those of its file:// dependencies, transitively.
	Dirs []string
}

// Inspect reads only a chart's metadata. What is wrong with it is left for Render to report.
func Inspect(tree *repo.Tree, dir string) Info {
	info := Info{Dirs: []string{dir}}
	for i := 0; i < len(info.Dirs); i++ {
		home := info.Dirs[i]
		c := readMetadata(tree, home)
		info.Library = info.Library || i == 0 && c.Metadata.Type == "library"
		for _, dependency := range c.Metadata.Dependencies {
			folder := localFolder(home, dependency)
			if strings.HasPrefix(dependency.Repository, "file://") && !slices.Contains(info.Dirs, folder) && !path.IsAbs(folder) && !repo.Under(folder, "..") && len(info.Dirs) < maxLocalCharts {
				info.Dirs = append(info.Dirs, folder)
			}
		}
	}
	return info
}

// maxLocalCharts ends a chain of folders that symbolic links make endless.
const maxLocalCharts = 1000

// readMetadata does without Helm's loader, which logs its warnings.
func readMetadata(tree *repo.Tree, dir string) *chart.Chart {
	c := &chart.Chart{Metadata: &chart.Metadata{}}
	// A file that is absent or broken adds nothing.
	read := func(name string, into any) {
		if data, err := tree.ReadFile(path.Join(dir, name)); err == nil && checkText("", &archive.BufferedFile{Name: name, Data: data}) == nil {
			_ = yaml.Unmarshal(data, into)
		}
	}
	read(chartFileName, c.Metadata)
	read("requirements.yaml", c.Metadata)
	c.Metadata.Dependencies = slices.DeleteFunc(c.Metadata.Dependencies, func(dependency *chart.Dependency) bool { return dependency == nil })
	return c
}
