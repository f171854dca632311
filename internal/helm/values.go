package helm

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/remote"
)

// layer is one source of values. file is empty unless it is a file of the repository.
type layer struct {
	file   string
	values map[string]any
}

// parseValues reads the first document of a values file, as Helm 3 does.
func parseValues(name string, data []byte) (map[string]any, error) {
	var fault *manifest.Problem
	if documents := manifest.Parse(data); len(documents) > 0 {
		fault = documents[0].Broken
	}
	if fault != nil && fault.Rule == finding.Limit {
		return nil, faultIn(name, "a values file", fault)
	}
	values, err := common.ReadValues(manifest.Text(data))
	switch {
	case err == nil:
		return values, nil
	case fault != nil:
		return nil, faultIn(name, "the values", fault)
	default:
		return nil, broken(name, "values must be a YAML map")
	}
}

// CheckInline finds what is wrong with a recipe's inline values. It needs no chart.
func CheckInline(release recipe.Helm) (problems []manifest.Problem) {
	for _, source := range release.Values {
		_, err := parseValues("", []byte(source.Inline))
		if problem, isProblem := errors.AsType[*manifest.Problem](err); isProblem {
			problem.Line, problem.Clue = 1, source.Inline
			if documents := manifest.Parse([]byte(source.Inline)); len(documents) > 0 && documents[0].Broken != nil {
				problem.Line, problem.Message = max(documents[0].Broken.Line, 1), "Helm cannot read these values: "+documents[0].Broken.Message
			}
			problems = append(problems, *problem)
		}
	}
	return problems
}

// givenValues merges the recipe's values and parameters. chartFiles are those of the top chart.
func (r *renderer) givenValues(chartFiles []*archive.BufferedFile) (map[string]any, error) {
	given, err := r.mergeLayers(r.recipe.Values, chartFiles)
	if err != nil {
		return nil, err
	}
	if r.Values != nil {
		r.layers, given = slices.Insert(r.layers, 0, layer{values: r.Values}), loader.MergeMaps(r.Values, given)
	}
	// Helm applies every --set, then every --set-string, then every --set-file.
	turn := func(parameter recipe.Parameter) int {
		if parameter.File != "" {
			return 2
		} else if parameter.AsString {
			return 1
		}
		return 0
	}
	parameters := slices.SortedStableFunc(slices.Values(r.recipe.Parameters), func(a, b recipe.Parameter) int { return cmp.Compare(turn(a), turn(b)) })
	for _, parameter := range parameters {
		alone := map[string]any{}
		if err := cmp.Or(r.set(parameter, given), r.set(parameter, alone)); err != nil {
			return nil, err
		}
		r.layers = append(r.layers, layer{values: alone})
	}
	return given, nil
}

func (r *renderer) mergeLayers(sources []recipe.Values, chartFiles []*archive.BufferedFile) (map[string]any, error) {
	given := map[string]any{}
	for _, source := range sources {
		data, err := r.readValues(source, chartFiles)
		if source.Optional && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, unreadable("", err)
		}
		values, err := r.copyOfValues(source.File, data)
		if err != nil {
			return nil, err
		}
		r.layers = append(r.layers, layer{source.File, values})
		given = loader.MergeMaps(given, values)
	}
	return given, nil
}

// repackage makes the changes to a chart that Flux makes before it installs one.
func (r *renderer) repackage(root *chart.Chart, chartFiles []*archive.BufferedFile) (err error) {
	if r.recipe.VersionMetadata != "" {
		version, _, _ := strings.Cut(root.Metadata.Version, "+")
		root.Metadata.Version = version + "+" + r.recipe.VersionMetadata
	}
	if len(r.recipe.Defaults) > 0 {
		above := r.layers
		r.layers = nil
		root.Values, err = r.mergeLayers(r.recipe.Defaults, chartFiles)
		r.layers = append(r.layers, above...)
	}
	return err
}

func (r *renderer) readValues(source recipe.Values, chartFiles []*archive.BufferedFile) ([]byte, error) {
	switch {
	case source.File != "":
		return r.Tree.ReadFile(source.File)
	case source.Copied != nil:
		return source.Copied, nil
	case source.URL != "":
		data, _ := r.download(remote.Ref{URL: source.URL, IsFile: true})
		return data, nil
	case source.ChartFile != "" && chartFiles != nil:
		for _, file := range chartFiles {
			if file.Name == path.Clean(source.ChartFile) {
				return file.Data, nil
			}
		}
		return nil, &fs.PathError{Op: "read", Path: "the chart's " + source.ChartFile, Err: fs.ErrNotExist}
	default:
		return []byte(source.Inline), nil
	}
}

func (r *renderer) set(parameter recipe.Parameter, values map[string]any) error {
	var err error
	switch {
	case parameter.File != "":
		data, readErr := r.Tree.ReadFile(parameter.File)
		if readErr != nil {
			return unreadable("", readErr)
		}
		err = strvals.ParseIntoFile(parameter.Name+"=file", values, func([]rune) (any, error) { return string(data), nil })
	case parameter.AsString:
		err = strvals.ParseIntoString(parameter.Name+"="+parameter.Value, values)
	default:
		err = strvals.ParseInto(parameter.Name+"="+parameter.Value, values)
	}
	if err != nil { // its text may hold the value
		return broken("", "Helm cannot set the parameter %q: it is malformed, or clashes with the type of another value", parameter.Name)
	}
	return nil
}

// finalValues drops the subcharts that are disabled and gives what templates see as .Values.
func (r *renderer) finalValues(root *chart.Chart, given map[string]any) (common.Values, error) {
	err := chartutil.ProcessDependencies(root, given)
	var values common.Values
	if err == nil && r.recipe.AsHelm4 {
		values, err = commonutil.CoalesceValues(root, given)
	} else if err == nil {
		values, err = coalesce(root, given)
	}
	if err != nil { // its text may hold the value
		return nil, r.subchartValuesError(root, given)
	}
	if !r.recipe.SkipSchemaValidation {
		err = r.checkSchemas(root, values, nil)
	}
	return values, err
}

// subchartValuesError explains the one way in which merging fails.
func (r *renderer) subchartValuesError(root *chart.Chart, given map[string]any) error {
	values := loader.MergeMaps(root.Values, given)
	for _, sub := range root.Dependencies() {
		if value, isSet := values[sub.Name()]; isSet && asMap(value) == nil {
			return r.valueError(root, manifest.Keys(sub.Name()), "the values of the subchart "+sub.Name()+" must be a map")
		}
	}
	return r.chartError(root, manifest.Keys("dependencies"), "the values of every subchart must be a map")
}

// defaultNull hides a null among a chart's defaults from Helm 4, which would drop it.
// Helm 3 keeps it, and that shows in toYaml, hasKey and schemas.
const defaultNull = "\x00null"

// coalesce lays given over a chart's defaults. Helm is handed one chart at a
// time, with empty subcharts, since a parent's nulls must reach these as nulls.
func coalesce(c *chart.Chart, given map[string]any) (map[string]any, error) {
	alone := &chart.Chart{Metadata: c.Metadata, Values: swap(c.Values, nil, defaultNull)}
	for _, sub := range c.Dependencies() {
		alone.AddDependency(&chart.Chart{Metadata: sub.Metadata})
	}
	values, err := commonutil.CoalesceValues(alone, given)
	if err != nil {
		return nil, err
	}
	values = swap(values, defaultNull, nil)
	for _, sub := range c.Dependencies() {
		if values[sub.Name()], err = coalesce(sub, asMap(values[sub.Name()])); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// swap copies nested maps, with one scalar in place of another.
func swap(values map[string]any, from, to any) map[string]any {
	swapped := make(map[string]any, len(values))
	for key, value := range values {
		if nested, isMap := value.(map[string]any); isMap {
			value = swap(nested, from, to)
		} else if value == from {
			value = to
		}
		swapped[key] = value
	}
	return swapped
}

func asMap(value any) map[string]any { return manifest.Get[map[string]any](value) }

// valueError places a fault on the layer that set a value of chart c, or on the
// one that comes nearest. at leads from the top chart's values.
func (r *renderer) valueError(c *chart.Chart, at manifest.Path, message string) *manifest.Problem {
	best, bestSteps := &manifest.Problem{Severity: finding.Error, Rule: finding.BuildFailed, Message: message, Path: at}, -1
	consider := func(file string, values any, skipped int) {
		if _, steps := at[skipped:].Follow(values); skipped+steps > bestSteps && (steps > 0 || file != "") {
			best, bestSteps = r.errorAt(file, at[skipped:], message), skipped+steps
			best.Path = at
		}
	}
	for _, layer := range slices.Backward(r.layers) {
		consider(layer.file, layer.values, 0)
	}
	var chain []*chart.Chart
	for ; c != nil; c = c.Parent() {
		chain = slices.Insert(chain, 0, c)
	}
	// Helm has by now mixed the subcharts' defaults into their parents', so the files are read again.
	for depth, owner := range chain {
		if file := r.inRepository(owner, valuesFile); file != "" {
			if written := r.firstObject(file); written != nil {
				consider(file, written.Object, depth)
			}
		}
	}
	return best
}
