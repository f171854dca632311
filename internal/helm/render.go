// Package helm renders charts in-process, as `helm template --include-crds` of
// Helm 3.19 does, with Helm 4's engine.
//
// The stages are: gather downloads, load the chart and its dependencies, merge
// values, check them against the schemas, execute the templates, sort the result.
// A template can loop for ever, so Render belongs in a process that can be stopped.
package helm

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recent"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/remote"
	"github.com/kubevet/kubevet/internal/repo"
)

// Env is all that a render can reach.
type Env struct {
	Tree *repo.Tree
	// Download fails for what has not been fetched yet. Render asks for
	// everything it knows it needs before it returns the first such error.
	Download func(remote.Ref) (remote.Local, error)
	// Cluster is used where the recipe has none.
	Cluster recipe.Cluster
	// ClockShift is the recipe's.
	ClockShift time.Duration
	// Values lie under the recipe's.
	Values map[string]any
	Cache  *recent.Cache
	// SkimsSchemas says that a syntax error in a CRD's schema need not be given a line, as the caller would render again for that.
	SkimsSchemas bool
}

// Output is a rendered chart.
type Output struct {
	// Documents are in Helm's order: CRDs, manifests by kind, hooks.
	Documents []Document
	// ValuesFiles are the repository's files that fed the values, lowest precedence first.
	ValuesFiles []string
	// Templates are the template files that are in the repository.
	Templates []string
	// Random says that a template called a function whose result differs
	// between runs or clusters, such as randAlphaNum, now or lookup.
	Random bool
	// Partial says what could not be checked, if anything.
	Partial string
	// AbsentAPIs lists what templates looked for in .Capabilities and did not find. It is set even with an error.
	AbsentAPIs []string
	// Given says where the chart's values were set, and which of them it ignores.
	Given GivenValues
}

// Document is one rendered YAML document, or a whole file of crds/.
type Document struct {
	// Template is its file in the repository, or empty if it comes from an archive.
	Template string
	// Source is Helm's name for that file.
	Source string
	Text   []byte
	// IsCRD says that the file is one of crds/.
	IsCRD bool
}

// renderer holds the state of one render.
type renderer struct {
	Env
	recipe recipe.Helm
	// homes gives the folder in the repository of each chart that has one. The key
	// is the chart's first file, which survives the copies Helm makes for aliases.
	homes map[*common.File]string
	// loadedBytes counts towards maxChartSize.
	loadedBytes int
	// notFetched is the first download that failed.
	notFetched error
	// layers are the recipe's values, lowest precedence first.
	layers []layer
	// files holds the enabled charts' templates and CRDs under Helm's names for them.
	files  map[string]chartFile
	output Output
}

// chartFile is a template or a CRD file. Its name is empty outside the repository.
type chartFile struct {
	name string
	text []byte
}

// Render renders one chart. Its error is a *manifest.Problem, or wraps one from Env.Download.
// The problem is a warning if the chart may well render once it is given more values.
func Render(helm recipe.Helm, env Env) (Output, error) {
	output, err := render(helm, env, nil)
	if err == nil {
		env.SkimsSchemas = true // only the text is compared
		output.Given.Ignored = confirmIgnored(output, func(without []IgnoredValue) (Output, error) { return render(helm, env, without) })
	}
	return output, err
}

func render(helm recipe.Helm, env Env, without []IgnoredValue) (Output, error) {
	r := &renderer{Env: env, recipe: helm, homes: map[*common.File]string{}, files: map[string]chartFile{}}
	root, given, err := r.load()
	if err != nil {
		return Output{}, err
	}
	if without == nil {
		r.output.Given = r.suspectValues(root, given)
	}
	for _, value := range without {
		given, root.Values = omit(given, value.Path), omit(root.Values, value.Path)
	}
	capabilities, err := r.capabilities()
	if err != nil {
		return Output{}, err
	}
	scope, err := r.scope(root, capabilities)
	if err != nil {
		return Output{}, err
	}
	if scope["Values"], err = r.finalValues(root, given); err != nil {
		return Output{}, err
	}
	r.index(root)
	for _, layer := range r.layers {
		if layer.file != "" {
			r.output.ValuesFiles = append(r.output.ValuesFiles, layer.file)
		}
	}
	functions := watchedFunctions(&r.output.Random, r.ClockShift)
	if !helm.AsHelm4 {
		if err := checkFunctions(root); err != nil {
			return Output{}, r.templateError(root, err)
		}
		restoreChartInfo(root, functions)
	}
	rendered, err := engine.Engine{CustomTemplateFuncs: functions}.RenderWithContext(context.Background(), root, scope)
	if r.output.AbsentAPIs = r.absentAPIs(); err != nil {
		return Output{AbsentAPIs: r.output.AbsentAPIs}, r.templateError(root, err)
	}
	if err := r.collect(root, rendered); err != nil {
		return Output{}, err
	}
	return r.output, nil
}

// scope gives what templates see beside values, once the chart proves installable.
func (r *renderer) scope(root *chart.Chart, capabilities *capabilities) (common.Values, error) {
	if root.Metadata.Type == "library" {
		return nil, r.chartError(root, manifest.Keys("type"), "a library chart cannot be installed")
	}
	name := cmp.Or(r.recipe.Release, "release-name")
	if chartutil.ValidateReleaseName(name) != nil {
		return nil, broken("", "the release name %q is not a lower-case DNS name of at most 53 characters", name)
	}
	if wanted, have := root.Metadata.KubeVersion, capabilities.KubeVersion.Version; wanted != "" && !chartutil.IsCompatibleRange(wanted, have) {
		return nil, r.chartError(root, manifest.Keys("kubeVersion"), fmt.Sprintf("the chart needs Kubernetes %s, not %s", wanted, have))
	}
	return common.Values{"Capabilities": capabilities, "Release": map[string]any{
		"Name": name, "Namespace": cmp.Or(r.recipe.Namespace, "default"),
		"IsInstall": true, "IsUpgrade": false, "Revision": 1, "Service": "Helm",
	}}, nil
}

// inRepository names one of a chart's files, or gives "" for a chart from an archive.
func (r *renderer) inRepository(c *chart.Chart, file string) string {
	return within(r.homes[c.Raw[0]], file)
}

// index notes the files of the charts that are enabled, subcharts first.
func (r *renderer) index(c *chart.Chart) {
	for _, sub := range c.Dependencies() {
		r.index(sub)
	}
	note := func(list *[]string, name string) {
		if name != "" && !slices.Contains(*list, name) {
			*list = append(*list, name)
		}
	}
	for _, file := range slices.Concat(c.Templates, c.Files) {
		name := r.inRepository(c, file.Name)
		r.files[path.Join(c.ChartFullPath(), file.Name)] = chartFile{name, file.Data}
		if strings.HasPrefix(file.Name, "templates/") {
			note(&r.output.Templates, name)
		}
	}
	if name := r.inRepository(c, valuesFile); name != "" && r.Tree.IsFile(name) {
		note(&r.output.ValuesFiles, name)
	}
}
