package kustomize

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/helm"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
)

// chartEntry is one chart to inflate. kustomize would run a helm program for
// it and unpack it into the checkout, so it is rendered here instead.
type chartEntry struct {
	types.HelmGlobals
	types.HelmChart
}

func chartsOf(k *types.Kustomization) []chartEntry {
	charts := make([]chartEntry, len(k.HelmCharts))
	for i, chart := range k.HelmCharts {
		charts[i].HelmChart = chart
		if k.HelmGlobals != nil {
			charts[i].HelmGlobals = *k.HelmGlobals
		}
	}
	return charts
}

func chartOf(config *manifest.Resource) (chart chartEntry, isChart bool) {
	isChart = isBuiltin(config) && config.Kind == "HelmChartInflationGenerator" && convert(config.Object, &chart) == nil
	return chart, isChart
}

func convert[T any](object map[string]any, into *T) error {
	data, err := json.Marshal(object)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// localDir is where kustomize looks for the chart before it pulls it.
func (c chartEntry) localDir() string {
	home := cmp.Or(c.ChartHome, types.HelmDefaultHome)
	if c.Version != "" && c.Repo != "" {
		return path.Join(home, c.Name+"-"+c.Version, c.Name)
	}
	return path.Join(home, c.Name)
}

func (c chartEntry) remote() recipe.Chart {
	chart := recipe.Chart{Repository: c.Repo, Name: c.Name, Version: c.Version}
	if c.Devel && c.Version == "" {
		chart.Version = ">0.0.0-0"
	}
	return chart
}

// chartProblem names the chart in its error. The error keeps its place only if that is in the repository.
func chartProblem(name string, isLocal bool, err error) *manifest.Problem {
	problem := repo.Problem("", err)
	if own, isOwn := errors.AsType[*manifest.Problem](err); isOwn {
		problem = *own
	}
	if problem.File == "" || !isLocal {
		problem.Place, problem.Clue, problem.Message = finding.Place{}, name, "chart "+name+": "+problem.Message
	}
	return &problem
}

// inflate renders the chart for the kustomization in dir, as a file of resources.
func (f *files) inflate(at *mount, dir string, chart chartEntry) ([]byte, error) {
	release := recipe.Helm{
		Release:   cmp.Or(chart.ReleaseName, "release-name"),
		Namespace: chart.Namespace,
		SkipCRDs:  !chart.IncludeCRDs,
		SkipTests: chart.SkipTests,
		SkipHooks: chart.SkipHooks,
		AsArgoCD:  true,
		// The chart's own entry wins over what Argo CD passes.
		Cluster: recipe.Cluster{KubeVersion: cmp.Or(chart.KubeVersion, f.recipe.Cluster.KubeVersion), APIVersions: chart.ApiVersions},
	}
	if len(chart.ApiVersions) == 0 {
		release.Cluster.APIVersions = f.recipe.Cluster.APIVersions
	}
	if chart.NameTemplate != "" && !strings.Contains(chart.NameTemplate, "{{") {
		release.Release = chart.NameTemplate
	}
	if local := path.Join(dir, chart.localDir()); at.tree.IsDir(local) || chart.Repo == "" {
		release.Dir = local
	} else {
		release.Chart = chart.remote()
	}
	env := f.env
	env.Tree = at.tree
	var err error
	if release.Values, err = f.chartValues(at, dir, chart, func() ([]byte, error) { return helm.DefaultValues(release, env) }); err != nil {
		return nil, err
	}
	output, err := helm.Render(release, env)
	if output.Given.Chart = chart.Name; at.dir != checkoutDir {
		output.Given = helm.GivenValues{} // a remote base's values are not the repository's to fix
	} else {
		for _, entry := range append([]string{chart.ValuesFile}, chart.AdditionalValuesFiles...) {
			if name := path.Join(dir, entry); at.tree.IsFile(name) {
				output.Given.Files = append(output.Given.Files, name)
			}
		}
	}
	if f.output.Charts = append(f.output.Charts, output); err != nil {
		return nil, err
	}
	var resources bytes.Buffer
	for _, document := range output.Documents {
		fmt.Fprintf(&resources, "---\n%s\n", document.Text)
	}
	return resources.Bytes(), nil
}

// chartValues gives the files that kustomize passes to Helm. Without a valuesFile
// it passes the chart's own, which makes the nulls in that remove their keys.
func (f *files) chartValues(at *mount, dir string, chart chartEntry, defaults func() ([]byte, error)) ([]recipe.Values, error) {
	var layers []recipe.Values
	for _, entry := range append([]string{chart.ValuesFile}, chart.AdditionalValuesFiles...) {
		var data []byte
		var err error
		if entry != "" {
			data, err = f.readEntry(at, dir, entry)
		} else if len(chart.ValuesInline) == 0 || chart.ValuesMerge != "replace" {
			data, err = defaults()
		}
		if err != nil {
			return nil, err
		}
		layers = append(layers, recipe.Values{Inline: string(data)})
	}
	var err error
	if len(chart.ValuesInline) > 0 {
		layers[0].Inline, err = mergeInline(chart, layers[0].Inline)
	}
	return layers, err
}

// mergeInline joins valuesInline and the values file with kustomize's merge, which differs from Helm's.
func mergeInline(chart chartEntry, file string) (string, error) {
	inline, err := kyaml.FromMap(chart.ValuesInline)
	if err != nil {
		return "", err
	}
	fromFile, parseErr := kyaml.Parse(file)
	if parseErr != nil {
		fromFile = kyaml.NewMapRNode(nil) // it is empty; a broken one is reported before any build
	}
	merged := inline
	switch chart.ValuesMerge {
	case "", "override":
		merged, err = merge2.Merge(inline, fromFile, kyaml.MergeOptions{})
	case "merge":
		merged, err = merge2.Merge(fromFile, inline, kyaml.MergeOptions{})
	case "replace":
	default:
		err = errors.New("valuesMerge must be one of merge, override and replace")
	}
	if err != nil {
		return "", err
	}
	data, err := merged.MarshalJSON()
	return string(data), err
}
