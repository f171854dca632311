package helm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/spelling"
)

// mostTrials bounds the renders that are spent on telling which of a chart's suspect values matter.
const mostTrials = 12

// GivenValues is what became of the values that one chart was given.
type GivenValues struct {
	Chart string
	// Files are the repository's files that set them.
	Files   []string
	Ignored []IgnoredValue
}

// IgnoredValue is a key that has no effect, whatever the other values are.
type IgnoredValue struct {
	Path manifest.Path
	// Meant is a key of the chart's that it resembles, if any.
	Meant string
}

// Ignores reports whether a value is ignored, or lies below one that is.
func (g GivenValues) Ignores(path manifest.Path) bool {
	return slices.ContainsFunc(g.Ignored, func(value IgnoredValue) bool { return path.HasPrefix(value.Path) })
}

// ParametersUnder names the parameters that set a value, or something below it.
func ParametersUnder(helm recipe.Helm, value manifest.Path) (names []string) {
	for _, parameter := range helm.Parameters {
		set, _ := strvals.Parse(parameter.Name + "=x") // the render reports a malformed one
		if _, steps := value.Follow(set); steps == len(value) {
			names = append(names, parameter.Name)
		}
	}
	return names
}

// suspectValues lists as ignored the keys that nothing in a chart knows of. It must see the subcharts before Helm drops the disabled ones.
func (r *renderer) suspectValues(root *chart.Chart, given map[string]any) GivenValues {
	all, defaults := GivenValues{Chart: root.Name()}, root.Values
	if own := r.inRepository(root, valuesFile); own != "" && len(root.Dependencies()) > 0 {
		// What a chart of the repository passes to its subcharts is given too.
		all.Files, defaults = []string{own}, maps.Clone(defaults)
		maps.DeleteFunc(defaults, func(key string, _ any) bool { sub, _ := subchartAt(root, key); return sub != nil })
		given = loader.MergeMaps(root.Values, given)
	}
	for _, layer := range r.layers {
		if layer.file != "" {
			all.Files = append(all.Files, layer.file)
		}
	}
	// Templates are read only once the defaults have left a key unexplained.
	if len(new(usage).unknownKeys(root, given, defaults, nil)) > 0 {
		if used := usageOf(root, given); !used.whole[valuesName] {
			all.Ignored = used.unknownKeys(root, given, defaults, nil)
		}
	}
	return all
}

// subchartAt returns the subchart that gets the values under a key. One that is switched off may not have been loaded.
func subchartAt(c *chart.Chart, key string) (sub *chart.Chart, isSubchart bool) {
	name, isRenamed := key, false
	for _, dependency := range c.Metadata.Dependencies {
		if cmp.Or(dependency.Alias, dependency.Name) == key {
			name, isSubchart = dependency.Name, true
		}
		isRenamed = isRenamed || dependency.Name == key && dependency.Alias != ""
	}
	named := slices.DeleteFunc(slices.Clone(c.Dependencies()), func(sub *chart.Chart) bool { return sub.Name() != name })
	if isSubchart = isSubchart || len(named) > 0 && !isRenamed; isSubchart && len(named) == 1 {
		sub = named[0]
	}
	return sub, isSubchart
}

// unknownKeys walks the values at a path. c is the chart whose top they are, or nil further down.
func (u *usage) unknownKeys(c *chart.Chart, values, defaults map[string]any, at manifest.Path) (unknown []IgnoredValue) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		var sub *chart.Chart
		isSubchart := false
		if c != nil {
			sub, isSubchart = subchartAt(c, key)
		}
		standard, hasDefault := defaults[key]
		switch {
		case c != nil && (key == "global" || key == "tags"), isSubchart && sub == nil, u.whole[key], u.indexed[key]:
		case isSubchart:
			unknown = append(unknown, u.unknownKeys(sub, asMap(values[key]), loader.MergeMaps(sub.Values, asMap(standard)), at.Key(key))...)
		case hasDefault || u.named[key]:
			unknown = append(unknown, u.unknownKeys(nil, asMap(values[key]), asMap(standard), at.Key(key))...)
		case u.fixed[fmt.Sprint(key, ": ", values[key])]: // the user gets what the value asks for anyway
		default:
			known, parent := slices.Sorted(maps.Keys(defaults)), valuesName
			if c == nil {
				parent = at[len(at)-1].Key
			} else {
				for _, dependency := range c.Metadata.Dependencies {
					known = append(known, cmp.Or(dependency.Alias, dependency.Name))
				}
			}
			unknown = append(unknown, IgnoredValue{at.Key(key), spelling.Closest(key, append(known, slices.Sorted(slices.Values(u.fields[parent]))...))})
		}
	}
	return unknown
}

// omit copies values without the one at a path.
func omit(values map[string]any, path manifest.Path) map[string]any {
	rest, key := maps.Clone(values), path[0].Key
	if len(path) == 1 {
		delete(rest, key)
	} else if inner := asMap(rest[key]); inner != nil {
		rest[key] = omit(inner, path[1:])
	}
	return rest
}

// confirmIgnored returns the suspects of a render whose removal changes nothing. It tries them all at once, and then by halves.
func confirmIgnored(first Output, renderWithout func([]IgnoredValue) (Output, error)) []IgnoredValue {
	trials := 0
	var confirm func(suspects []IgnoredValue) []IgnoredValue
	confirm = func(suspects []IgnoredValue) []IgnoredValue {
		if trials++; len(suspects) == 0 || trials > mostTrials {
			return nil
		}
		trial, err := renderWithout(suspects)
		again := first
		if err == nil && first.Random {
			again, err = renderWithout([]IgnoredValue{})
		}
		if err == nil && isSameRender(linesOf(first), linesOf(again), linesOf(trial)) {
			return suspects
		}
		if half := len(suspects) / 2; half > 0 {
			return slices.Concat(confirm(suspects[:half]), confirm(suspects[half:]))
		}
		return nil
	}
	return confirm(first.Given.Ignored)
}

// isSameRender leaves out the lines in which two renders with the same values differ.
func isSameRender(first, again, trial []string) bool {
	if len(first) != len(again) || len(first) != len(trial) {
		return false
	}
	for i, line := range first {
		if line == again[i] && line != trial[i] {
			return false
		}
	}
	return true
}

func linesOf(output Output) (lines []string) {
	for _, document := range output.Documents {
		lines = slices.AppendSeq(lines, strings.Lines(string(document.Text)))
	}
	return lines
}
