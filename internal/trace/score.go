package trace

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
)

// resourceScore weighs an entry that has the field's shape: is it in the same
// resource, and in the same list items? Indexes alone cannot say, as patches move items.
func (q *fieldSearch) resourceScore(at *entry) int {
	score := 0
	switch {
	case at.kind == "":
	case at.kind != q.Item.Kind:
		score -= 40
	case at.name == q.Item.Name:
		score += 20
	case strings.Contains(q.Item.Name, at.name):
		score += 10
	case at.role == kustomize.Manifests:
		score -= 40
	}
	depth := 0
	for up := at; up != nil; up = up.parent {
		depth++
	}
	for ; at != nil; at, depth = at.parent, depth-1 {
		if !at.step.IsIndex || depth > len(q.at) {
			continue
		}
		item, _ := q.at[:depth].Follow(q.Item.Object)
		score += itemScore(at.value, item)
		if at.step.Index == q.at[depth-1].Index {
			score++
		}
	}
	return score
}

// itemScore compares a list item as written with one as rendered, by their scalar fields.
func itemScore(written *yaml.Node, rendered any) int {
	if written == nil || written.Kind != yaml.MappingNode {
		return 0
	}
	fields, _ := rendered.(map[string]any)
	score := 0
	for i := 0; i < len(written.Content); i += 2 {
		key, value := written.Content[i].Value, written.Content[i+1]
		text, isScalar := scalarText(fields[key])
		switch {
		case value.Kind != yaml.ScalarNode:
		case isScalar && holds(value, text):
			score += 2
		case key == "name" && !strings.Contains(text, value.Value):
			score -= 50
		default:
			score -= 2
		}
	}
	return score
}

// pathScore weighs a setting or a value, whose path need not be the field's:
// by the keys that both end in, and by the keys that the resource is named after.
func (q *fieldSearch) pathScore(path manifest.Path) int {
	score := 0
	for i := 1; i <= min(len(path), len(q.at)) && path[len(path)-i].Key == q.at[len(q.at)-i].Key; i++ {
		score += 10
	}
	about := strings.ToLower(strings.ReplaceAll(q.Item.Name+" "+q.Item.Kind+" "+q.Item.Template[strings.LastIndex(q.Item.Template, "templates/")+1:], "-", ""))
	for _, step := range path {
		if len(step.Key) > 2 && strings.Contains(about, strings.ToLower(step.Key)) {
			score += 8
		}
	}
	// A kustomization's own fields act last, so they go before an equal value in the resource's document.
	return min(score, 90) + 40
}

// isSetBy reports whether a field of a kustomization can reach the field in question.
func (q *fieldSearch) isSetBy(setting manifest.Path) bool {
	last := lastStep(q.at).Key
	passes := func(keys ...string) bool {
		return slices.ContainsFunc(q.at, func(step manifest.Step) bool { return slices.Contains(keys, step.Key) })
	}
	switch setting[0].Key {
	case "namespace":
		return last == "namespace" || q.Item.Kind == "Namespace"
	case "namePrefix", "nameSuffix":
		return strings.HasSuffix(strings.ToLower(last), "name")
	case "labels", "commonLabels":
		return passes("labels", "matchLabels", "selector")
	case "commonAnnotations":
		return passes("annotations")
	case "images", "imageTags":
		return last == "image"
	case "replicas":
		return last == "replicas"
	case "configMapGenerator", "secretGenerator", "generatorOptions":
		return q.Item.Kind == "ConfigMap" || q.Item.Kind == "Secret"
	case "helmCharts", "helmChartInflationGenerator":
		return !slices.Contains([]string{"name", "repo", "version"}, lastStep(setting).Key) || len(setting) > 3
	case "replacements":
		return slices.ContainsFunc(setting, func(step manifest.Step) bool {
			return step.Key == "sourceValue" || step.Key == "fieldPaths" && q.seeksKey && q.AtKey
		})
	}
	return false
}
