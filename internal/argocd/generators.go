package argocd

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// row is the parameters of one Application.
type row struct {
	Provenance
	params fields
	// opaque says that even the names of the parameters that are not known could be anything.
	opaque bool
}

// Provenance is what a row's parameters rest on.
type Provenance struct {
	// Open says that a live Argo CD would add parameters that are not known here.
	Open bool
	// Assumed says that the row rests on what is believed about a live system.
	Assumed bool
	// Reads names the files that gave parameters.
	Reads []string
}

// unknownRow stands for whatever a generator that cannot be run would give.
func unknownRow(opaque bool) row {
	return row{Provenance{Open: true, Assumed: true}, fields{}, opaque}
}

// severity grades a fault of the row's Application, which may not exist if it is assumed.
func (p Provenance) severity() finding.Severity {
	if p.Assumed {
		return finding.Warning
	}
	return finding.Error
}

// under combines two rows, with the parameters of top winning.
func (r row) under(top row) row {
	return row{Provenance{r.Open || top.Open, r.Assumed || top.Assumed, slices.Concat(r.Reads, top.Reads)}, overlay(r.params, top.params), r.opaque || top.opaque}
}

// kindOf names the kind of a generator, or gives "".
func kindOf(generator fields) string {
	for _, kind := range []string{"list", "clusters", "git", "matrix", "merge", "scmProvider", "pullRequest", "plugin", "clusterDecisionResource"} {
		if fieldsAt(generator, kind) != nil {
			return kind
		}
	}
	return ""
}

// generate runs a generator. outer holds the parameters that a matrix lets it use.
func (s *set) generate(generator fields, at manifest.Path, outer row) ([]row, error) {
	kind := kindOf(generator)
	var rows []row
	var err error
	switch kind {
	case "":
		rows = []row{s.notKnown(at, "the generator is of no known kind", true)}
	case "matrix":
		rows, err = s.matrix(fieldsAt(generator, kind), at.Key(kind), outer)
	case "merge":
		rows, err = s.merge(fieldsAt(generator, kind), at.Key(kind), outer)
	default:
		rows, err = s.leaf(kind, fieldsAt(generator, kind), at.Key(kind), outer)
	}
	if err != nil {
		return nil, err
	}
	if selector := fieldsAt(generator, "selector"); len(selector) > 0 {
		selector, err := s.expandFields(selector, outer)
		if err != nil {
			return nil, err.below(at.Key("selector"))
		}
		rows = slices.DeleteFunc(rows, func(r row) bool { return !selects(selector, flatten(r.params), r.Open) })
	}
	return rows, checkCount(at, len(rows))
}

// notKnown notes that a generator cannot be run, and gives the row that stands for whatever it would give.
func (s *set) notKnown(at manifest.Path, reason string, opaque bool) row {
	s.report(manifest.Problem{Rule: finding.NotChecked, Path: at, Message: reason + ", so sources that depend on it were left out"})
	return unknownRow(opaque)
}

// leaf runs a generator that has no children.
func (s *set) leaf(kind string, written fields, at manifest.Path, outer row) ([]row, error) {
	// The template is expanded later, and values may use the generator's own parameters.
	spec, failed := s.expandFields(overlay(written, fields{"template": nil, "values": nil}), outer)
	if failed != nil {
		return nil, failed.below(at)
	}
	var rows []row
	var err error
	switch kind {
	case "list":
		return s.list(spec, at)
	case "clusters":
		rows = s.clusters(spec, at)
	case "git":
		rows, err = s.git(spec, at)
	default:
		rows = []row{s.notKnown(at, "the "+kind+" generator asks a live service", kind == "plugin")}
	}
	if err != nil {
		return nil, err
	}
	if values := fieldsAt(written, "values"); len(values) > 0 {
		for i := range rows {
			expanded, err := s.expandFields(values, outer.under(rows[i]))
			if err != nil {
				return nil, err.below(at.Key("values"))
			}
			rows[i].params = overlay(rows[i].params, s.shaped(fields{"values": pairsAt(expanded)}))
		}
	}
	if kind == "clusters" && flagAt(spec, "flatList") {
		return flatList(rows), nil
	}
	return rows, nil
}

// shaped gives nested parameters in the form that the template mode takes.
func (s *set) shaped(params fields) fields {
	if s.isGo {
		return params
	}
	return flatten(params)
}

func (s *set) list(spec fields, at manifest.Path) ([]row, error) {
	var rows []row
	for i, element := range listAt(spec, "elements") {
		params, isObject := element.(fields)
		if !isObject {
			return nil, failure(at.Key("elements").Index(i), "an element must be a map")
		}
		if s.isGo {
			params = fieldsAt(withFloats(params))
		} else if field := firstNonText(params); field != nil {
			return nil, failure(slices.Concat(at.Key("elements").Index(i), field), "%s must be a string unless goTemplate is on; quote it", field)
		} else if params["values"] != nil {
			params = flatten(params)
		}
		rows = append(rows, row{params: params, Provenance: Provenance{Open: hasUnknown(params)}})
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
		if fieldsAt(item) == nil {
			return nil, false
		}
		objects = append(objects, fieldsAt(item))
	}
	return objects, isList || list == nil
}

// firstNonText finds a value of a list element that plain templates refuse.
func firstNonText(element fields) manifest.Path {
	var first manifest.Path
	for key, value := range element {
		var field manifest.Path
		if values, isObject := value.(fields); isObject && key == "values" {
			if below := firstNonText(values); below != nil {
				field = slices.Concat(manifest.Keys(key), below)
			}
		} else if _, isText := value.(string); !isText {
			field = manifest.Keys(key)
		}
		if field != nil && (first == nil || key < first[0].Key) {
			first = field
		}
	}
	return first
}

func (s *set) matrix(spec fields, at manifest.Path, outer row) ([]row, error) {
	children, at := listAt(spec, "generators"), at.Key("generators")
	if len(children) != 2 {
		return nil, failure(at, "a matrix needs exactly two generators, not %d", len(children))
	}
	firsts, err := s.generate(fieldsAt(children[0]), at.Index(0), outer)
	if err != nil {
		return nil, err
	}
	var rows []row
	for _, first := range firsts {
		seconds, err := s.generate(fieldsAt(children[1]), at.Index(1), first.under(outer))
		if err == nil {
			err = checkCount(at, len(rows)+len(seconds))
		}
		if err != nil {
			return nil, err
		}
		for _, second := range seconds {
			if key := clash(first.params, second.params); key != "" && !s.isGo {
				return nil, failure(at, "both generators set %s, to different values; rename one, or use pathParamPrefix", key)
			}
			rows = append(rows, second.under(first))
		}
	}
	return rows, nil
}

// clash finds a parameter to which two rows give different text.
func clash(first, second fields) string {
	for _, key := range slices.Sorted(maps.Keys(first)) {
		if other, shared := second[key]; shared && textAt(other) != textAt(first[key]) && !hasUnknown(other) && !hasUnknown(first[key]) {
			return key
		}
	}
	return ""
}

func (s *set) merge(spec fields, at manifest.Path, outer row) ([]row, error) {
	children, keys := listAt(spec, "generators"), textsAt(spec, "mergeKeys")
	if len(children) < 2 || len(keys) == 0 {
		return nil, failure(at, "a merge needs at least two generators and one merge key")
	}
	var rows []row
	for i, child := range children {
		at := at.Key("generators").Index(i)
		overrides, err := s.generate(fieldsAt(child), at, outer)
		if err != nil {
			return nil, err
		}
		byKey, unkeyed := map[string]row{}, []row{}
		for _, override := range overrides {
			key, isKnown := mergeKey(override, keys)
			if _, repeated := byKey[key]; repeated {
				return nil, failure(at, "two of the generator's items have the merge key %s", key)
			} else if isKnown {
				byKey[key] = override
			} else {
				unkeyed = append(unkeyed, override)
			}
		}
		if i == 0 {
			rows = overrides
		} else if rows, err = s.override(rows, byKey, unkeyed, keys); err != nil {
			return nil, &setError{at, err}
		}
	}
	return rows, nil
}

// override applies one generator of a merge. unkeyed are its rows whose merge key is not known.
func (s *set) override(rows []row, byKey map[string]row, unkeyed []row, keys []string) ([]row, error) {
	var merged []row
	for _, base := range rows {
		for _, maybe := range unkeyed {
			base = perhapsUnder(base, maybe, keys)
		}
		if key, isKnown := mergeKey(base, keys); isKnown || len(byKey) == 0 {
			merged = append(merged, base.under(byKey[key]))
		} else {
			// An override names an item that is taken to exist. Whether any other
			// does is not known, so the base row alone may be deployed nowhere.
			for _, key := range slices.Sorted(maps.Keys(byKey)) {
				merged = append(merged, base.under(byKey[key]))
			}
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
	result := base.under(top)
	if result.params = (fields{}); !top.opaque {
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
		if values[i] = r.params[name]; r.Open && (values[i] == nil || hasUnknown(values[i])) {
			return "", false
		}
	}
	encoded, _ := json.Marshal(values) // they came from YAML
	return string(encoded), true
}

// selects applies a label selector. Argo CD allows any text in keys and values, so
// Kubernetes' own selectors would not do. What is not known is taken to match.
func selects(selector, labels fields, open bool) bool {
	requirements := slices.Clone(listAt(selector, "matchExpressions"))
	for key, value := range fieldsAt(selector, "matchLabels") {
		requirements = append(requirements, fields{"key": key, "operator": "In", "values": []any{value}})
	}
	return !slices.ContainsFunc(requirements, func(requirement any) bool {
		value, isSet := labels[textAt(requirement, "key")]
		if open && !isSet || hasUnknown(value) || hasUnknown(requirement) {
			return false
		}
		isListed := isSet && slices.Contains(textsAt(requirement, "values"), textAt(value))
		holds := map[string]bool{"In": isListed, "NotIn": !isListed, "Exists": isSet, "DoesNotExist": !isSet}
		return !holds[textAt(requirement, "operator")]
	})
}
