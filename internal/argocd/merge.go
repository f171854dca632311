package argocd

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kubevet/kubevet/internal/manifest"
)

func (s *set) merge(children []generator, keys []string, at manifest.Path) ([]row, error) {
	if len(children) < 2 || len(keys) == 0 {
		return nil, failure(at, "a merge needs at least two generators and one merge key")
	}
	var rows []row
	for i, child := range children {
		overrides, err := s.generateChild(child, row{})
		if err != nil {
			return nil, err
		}
		byKey, unkeyed := map[string]row{}, []row{}
		for _, override := range overrides {
			key, isKnown := mergeKey(override, keys)
			if _, repeated := byKey[key]; repeated {
				return nil, failure(child.at, "two of the generator's items have the merge key %s", key)
			} else if isKnown {
				byKey[key] = override
			} else {
				unkeyed = append(unkeyed, override)
			}
		}
		if i == 0 {
			rows = overrides
		} else if rows, err = s.override(rows, byKey, unkeyed, keys); err != nil {
			return nil, &setError{at: child.at, cause: err}
		}
	}
	return rows, nil
}

// override applies one generator of a merge. unkeyed are its rows whose merge key is not known.
func (s *set) override(rows []row, byKey map[string]row, unkeyed []row, keys []string) ([]row, error) {
	var merged []row
	isTaken := map[string]bool{}
	for _, base := range rows {
		key, _ := mergeKey(base, keys)
		isTaken[key] = true
	}
	for _, base := range rows {
		for _, maybe := range unkeyed {
			if !maybe.spare {
				base = perhapsUnder(base, maybe, keys)
			}
		}
		key, isKnown := mergeKey(base, keys)
		matches := []string{key}
		if !isKnown && len(byKey) > 0 {
			// An override names an item that is taken to exist. Whether any other
			// does is not known, so the base row alone may be deployed nowhere.
			matches, base.spare = slices.DeleteFunc(slices.Sorted(maps.Keys(byKey)), func(key string) bool { return isTaken[key] }), false
		}
		for _, key := range matches {
			combined, err := s.combine(base, byKey[key])
			if err != nil {
				return nil, err
			}
			merged = append(merged, combined)
		}
		if len(merged) > maxApplications {
			break // generate reports it
		}
	}
	return merged, nil
}

// perhapsUnder gives what is still known of base when top may or may not override it.
func perhapsUnder(base, top row, keys []string) row {
	var blur func(sure, maybe fields) fields
	blur = func(sure, maybe fields) fields {
		blurred := maps.Clone(sure)
		for key, value := range maybe {
			if child, isObject := asFields(value); isObject {
				below, _ := asFields(sure[key])
				blurred[key] = blur(overlay(below, nil), child)
			} else if fmt.Sprint(sure[key]) != fmt.Sprint(value) {
				blurred[key] = unknown
			}
		}
		return blurred
	}
	result := base.with(top, fields{})
	if !top.opaque {
		result.params = blur(base.params, top.params)
	}
	for _, key := range keys {
		if value, isSet := base.params[key]; isSet {
			result.params[key] = value
		}
	}
	return result
}

func mergeKey(r row, keys []string) (key string, isKnown bool) {
	values := make([]any, len(keys))
	for i, name := range keys {
		if values[i] = r.params[name]; r.from.Open && (values[i] == nil || hasUnknown(values[i])) {
			return "", false
		}
	}
	return string(asJSON(values)), true
}
