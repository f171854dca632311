package validate

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/validate/custom"
)

// tokens cuts a server's field path at its dots and brackets: a.b[c.d][0] gives a, b, c.d and 0.
func tokens(text string) []string {
	var found []string
	for text = strings.TrimPrefix(text, "<nil>"); text != ""; {
		end := strings.IndexAny(text, ".[")
		switch {
		case end < 0:
			return append(found, text)
		case end > 0:
			found, text = append(found, text[:end]), text[end:]
		case text[0] == '.':
			text = text[1:]
		default:
			var key string
			key, text, _ = strings.Cut(text[1:], "]")
			found = append(found, key)
		}
	}
	return found
}

// resolve turns the server's path, which goes on from a known one, into the
// manifest's. The server speaks of its internal types, so a name may be spelt
// otherwise, or stand at a level that manifests do not have. isWhole is false
// when part of the path had to be left out.
func (c *resourceCheck) resolve(path manifest.Path, text string) (resolved manifest.Path, isWhole bool) {
	isWhole = true
	for rest := tokens(c.externalName(text)); len(rest) > 0; {
		next, used := c.step(path, rest)
		if used == 0 {
			used, isWhole = 1, false
		}
		path, rest = next, rest[used:]
	}
	return path, isWhole
}

// externalName covers the fields that the internal types keep in another place altogether.
func (c *resourceCheck) externalName(text string) string {
	switch c.resource.Kind {
	case "CustomResourceDefinition":
		// What all versions share is held once.
		return strings.NewReplacer(
			"spec.validation", "spec.versions[0].schema",
			"spec.subresources", "spec.versions[0].subresources",
			"spec.additionalPrinterColumns", "spec.versions[0].additionalPrinterColumns",
			"spec.selectableFields", "spec.versions[0].selectableFields",
			"spec.conversion.webhookClientConfig", "spec.conversion.webhook.clientConfig",
			"spec.conversion.conversionReviewVersions", "spec.conversion.webhook.conversionReviewVersions",
			"status.storedVersions", "spec.versions.storedVersions",
		).Replace(text)
	case "Secret":
		plain := manifest.Get[map[string]any](c.resource.Object, "stringData")
		key, isData := strings.CutPrefix(text, "data")
		if isData && plain != nil && (c.resource.Object["data"] == nil || hasKey(plain, strings.Trim(key, "[]"))) {
			return "stringData" + key
		}
	case "Node":
		return strings.Replace(text, "metadata.taints", "spec.taints", 1)
	case "StatefulSet":
		text = c.withoutClaimVolumes(text)
	}
	return strings.Replace(text, "spec.resources[storage]", "spec.resources.requests[storage]", 1)
}

// withoutClaimVolumes renumbers a StatefulSet's volumes. The server puts one for
// each claim template first, and drops those that have such a template's name.
func (c *resourceCheck) withoutClaimVolumes(text string) string {
	const prefix = "spec.template.spec.volumes["
	tail, isVolume := strings.CutPrefix(text, prefix)
	number, rest, _ := strings.Cut(tail, "]")
	index, err := strconv.Atoi(number)
	if !isVolume || err != nil {
		return text
	}
	var claims []string
	for _, claim := range manifest.Get[[]any](c.fixed, "spec", "volumeClaimTemplates") {
		claims = append(claims, manifest.Get[string](claim, "metadata", "name"))
	}
	if index -= len(slices.Compact(slices.Sorted(slices.Values(claims)))); index < 0 {
		// Their order is random, and only a name can be wrong with them.
		faulty := slices.IndexFunc(claims, func(name string) bool { return len(validation.IsDNS1123Label(name)) > 0 })
		return fmt.Sprintf("spec.volumeClaimTemplates[%d].metadata.name", max(faulty, 0))
	}
	for i, volume := range manifest.Get[[]any](c.fixed, "spec", "template", "spec", "volumes") {
		if !slices.Contains(claims, manifest.Get[string](volume, "name")) {
			if index--; index < 0 {
				return prefix + strconv.Itoa(i) + "]" + rest
			}
		}
	}
	return text
}

// step goes one level down by the first tokens, and says how many it used.
func (c *resourceCheck) step(path manifest.Path, rest []string) (next manifest.Path, used int) {
	value := c.written(path)
	node := c.nodeAt(path)
	fields, isMap := value.(map[string]any)
	if _, isList := value.([]any); isList || !isMap && node != nil && node.Type == "array" {
		if index, err := strconv.Atoi(rest[0]); err == nil {
			return path.Index(index), 1
		}
		if len(manifest.Get[[]any](value)) == 1 { // the server left the index out
			if next, used := c.step(path.Index(0), rest); used > 0 {
				return next, used
			}
		}
		return path, 0
	}
	// A map's keys are not always bracketed, and may hold dots.
	for count := len(rest); count > 0; count-- {
		if key := strings.Join(rest[:count], "."); hasKey(fields, key) {
			return path.Key(key), count
		}
	}
	if node == nil {
		return path, 0
	}
	for _, name := range node.FieldNames() {
		if strings.EqualFold(name, rest[0]) {
			return path.Key(name), 1
		}
	}
	switch {
	case node.Values() != nil:
		return path.Key(strings.Join(rest, ".")), len(rest)
	case node.Field("metadata") != nil && c.metadata.Field(rest[0]) != nil, len(path) == 0 && rest[0] == "metadata":
		if rest[0] == "metadata" {
			return path.Key("metadata"), 1
		}
		return path.Key("metadata", rest[0]), 1
	case node.Field("spec") != nil && node.Field("spec").Field(rest[0]) != nil:
		return path.Key("spec", rest[0]), 1
	}
	return path, 0
}

func hasKey(fields map[string]any, key string) bool {
	_, has := fields[key]
	return has
}

// located is a failure traced to the manifest.
type located struct {
	custom.Failure
	path  manifest.Path
	atKey bool
	// value is the scalar that the server quotes, in the manifest's types, or nil.
	value any
	// isQuoted is set when that scalar is what stands at the path.
	isQuoted bool
	// isWaived is set when a placeholder caused the failure.
	isWaived bool
}

// scalarOf turns the value that the server quotes into a manifest's, or nil if it is no scalar.
func scalarOf(quoted any) any {
	value := reflect.Indirect(reflect.ValueOf(quoted))
	if !value.IsValid() {
		return nil
	}
	switch typed := value.Interface().(type) {
	case intstr.IntOrString:
		if typed.Type == intstr.Int {
			return int64(typed.IntVal)
		}
		return typed.StrVal
	case resource.Quantity:
		return typed.String()
	}
	switch {
	case value.Kind() == reflect.String:
		return value.String()
	case value.Kind() == reflect.Bool:
		return value.Bool()
	case value.CanInt():
		return value.Int()
	case value.CanFloat():
		return value.Float()
	case value.Kind() == reflect.Slice && value.Len() == 1:
		return scalarOf(value.Index(0).Interface())
	}
	return nil
}

// sameScalar allows for the server's rewriting of quantities: 0.5 comes back as 500m.
func sameScalar(written, quoted any) bool {
	if !isScalar(written) {
		return false
	}
	first, second := fmt.Sprint(written), fmt.Sprint(quoted)
	if first == second {
		return true
	}
	if _, isText := quoted.(string); !isText || first == "" || second == "" {
		return false
	}
	a, errA := resource.ParseQuantity(first)
	b, errB := resource.ParseQuantity(second)
	return errA == nil && errB == nil && a.Cmp(b) == 0
}

// locate finds the field that a failure is about. taken holds the paths of earlier ones.
func (c *resourceCheck) locate(failure custom.Failure, taken []located) located {
	found := located{Failure: failure}
	var isWhole bool
	found.path, isWhole = c.resolve(failure.At, failure.Err.Field)
	switch failure.Err.Type {
	case field.ErrorTypeRequired, field.ErrorTypeForbidden, field.ErrorTypeTooLong, field.ErrorTypeTooMany:
		return found
	default:
	}
	if isMismatch(found) {
		found.path = c.mismatchedLabel(found.path)
		return found
	}
	quoted := failure.Err.BadValue
	if value := reflect.Indirect(reflect.ValueOf(quoted)); value.Kind() == reflect.Struct && strings.HasSuffix(value.Type().Name(), "Strategy") {
		// For an unknown type of rollout, the server quotes the whole strategy.
		if strategyType := value.FieldByName("Type"); strategyType.IsValid() {
			found.path, quoted = found.path.Key("type"), strategyType.Interface()
		}
	}
	if found.value = scalarOf(quoted); found.value == nil {
		return found
	}
	written, isWritten := valueAt(c.resource.Object, found.path)
	if found.isQuoted = sameScalar(written, found.value); found.isQuoted {
		return found
	}
	if len(found.path) > 0 && isWritten && found.path[len(found.path)-1].Key == found.value && found.value != "" {
		found.atKey, found.isQuoted = true, true
		return found
	}
	// A wrong type is quoted by its name, which is written nowhere.
	if failure.At == nil && failure.Rule == "" && failure.Err.Type != field.ErrorTypeTypeInvalid && (failure.Err.Type != field.ErrorTypeNotSupported || isWritten || !isWhole) {
		c.search(&found, taken)
	}
	return found
}

// search moves a failure to where the value that it quotes is written.
func (c *resourceCheck) search(found *located, taken []located) {
	_, depth := found.path.Follow(c.resource.Object)
	text, isText := found.value.(string)
	if found.value == "" && depth < len(found.path) {
		return
	}
	names := tokens(found.Err.Field)
	// Only a text is distinctive enough to be looked for further out.
	for end := depth; end >= 0 && (end == depth || len(text) > 1); end-- {
		if end < depth && text == c.resource.Name {
			// The server copies the name into labels.
			found.path, found.isQuoted = manifest.Keys("metadata", "name"), true
			return
		}
		best, bestScore := *found, 0
		root := c.written(found.path[:end])
		for path, value := range below(root, found.path[:end]) {
			isValue := sameScalar(value, found.value)
			if !isValue && (!isText || len(path) <= end || path[len(path)-1].IsIndex || path[len(path)-1].Key != text) {
				continue
			}
			score := 1
			if !slices.ContainsFunc(taken, func(other located) bool { return slices.Equal(other.path, path) }) && end == len(found.path) {
				score++
			}
			if key := lastKey(path); len(names) > 0 && strings.EqualFold(key, names[len(names)-1]) || strings.Contains(found.Err.Detail, " "+key+" ") {
				score += 2
			} else if !isText && depth < len(found.path) && len(path) > end+1 {
				continue
			}
			if score > bestScore {
				best.path, best.atKey, best.isQuoted, bestScore = path, !isValue, true, score
			}
		}
		if bestScore > 0 {
			*found = best
			return
		}
	}
}

// selectorOf refers to the selector's entry for a label of a template.
func (c *resourceCheck) selectorOf(label manifest.Path) []manifest.Reference {
	const labelDepth = len([...]string{"template", "metadata", "labels", "KEY"})
	if len(label) < labelDepth || label[len(label)-labelDepth].Key != "template" {
		return nil
	}
	entry := label[:len(label)-labelDepth].Key("selector", "matchLabels", lastKey(label))
	if _, isWritten := valueAt(c.resource.Object, entry); !isWritten {
		return nil
	}
	return []manifest.Reference{{Path: entry, Message: "the selector"}}
}

// mismatchedLabel narrows a template's labels to the one that its selector does not match.
func (c *resourceCheck) mismatchedLabel(labelsPath manifest.Path) manifest.Path {
	const templateDepth = len([...]string{"template", "metadata", "labels"})
	if len(labelsPath) < templateDepth {
		return labelsPath
	}
	labels, _ := valueAt(c.fixed, labelsPath)
	selector, _ := valueAt(c.fixed, labelsPath[:len(labelsPath)-templateDepth].Key("selector"))
	wanted := manifest.Get[map[string]any](selector, "matchLabels")
	if c.resource.Kind == "ReplicationController" {
		wanted = manifest.Get[map[string]any](selector)
	}
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if label := manifest.Get[any](labels, key); label == nil || manifest.Get[string](label) != manifest.Get[string](wanted[key]) {
			return labelsPath.Key(key)
		}
	}
	return labelsPath
}
