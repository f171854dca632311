package argocd

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kubevet/kubevet/internal/manifest"
)

func (s *set) list(spec fields, at manifest.Path) ([]row, error) {
	var rows []row
	for i, element := range listAt(spec, "elements") {
		at := at.Key("elements").Index(i)
		params, isObject := withFloats(element).(fields)
		if !isObject {
			return nil, failure(at, "an element must be a map")
		}
		if !s.templater.isGo {
			if err := checkPlainElement(params); err != nil {
				return nil, err.below(at)
			}
			params = flatten(params)
		}
		rows = append(rows, row{params: params, from: Provenance{Open: hasUnknown(params)}})
	}
	text := textAt(spec, "elementsYaml")
	if hasUnknown(text) {
		return append(rows, unknownRow(true)), nil
	}
	parsed, err := parseYAML([]byte(text))
	if err != nil {
		return nil, failure(at.Key("elementsYaml"), "elementsYaml is not valid YAML: %w", err)
	}
	objects, areObjects := objectsOf(parsed)
	if !areObjects {
		return nil, failure(at.Key("elementsYaml"), "elementsYaml must be a list of maps")
	}
	for _, params := range objects {
		rows = append(rows, row{params: params})
	}
	return rows, nil
}

// objectsOf takes a list of maps, or nothing, as parameters.
func objectsOf(list any) (objects []fields, ok bool) {
	items, isList := withFloats(list).([]any)
	for _, item := range items {
		if item != nil && fieldsAt(item) == nil {
			return nil, false
		}
		objects = append(objects, overlay(fieldsAt(item), nil))
	}
	return objects, isList || list == nil
}

// checkPlainElement allows only what plain templates take: strings, and a map of them under values.
func checkPlainElement(element fields) *setError {
	var leaves []manifest.Path
	for _, key := range slices.Sorted(maps.Keys(element)) {
		if key != "values" {
			leaves = append(leaves, manifest.Keys(key))
			continue
		}
		if fieldsAt(element, key) == nil {
			return &setError{at: manifest.Keys(key), cause: errors.New("values must be a map unless goTemplate is on")}
		}
		for _, name := range slices.Sorted(maps.Keys(fieldsAt(element, key))) {
			leaves = append(leaves, manifest.Keys(key, name))
		}
	}
	for _, at := range leaves {
		value, _ := at.Follow(element)
		if _, isText := value.(string); !isText {
			return &setError{at: at, cause: fmt.Errorf("%s must be a string unless goTemplate is on; quote it", at)}
		}
	}
	return nil
}
