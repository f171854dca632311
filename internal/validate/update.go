package validate

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
)

// mostTrials bounds the search for the change that an update was refused for.
const mostTrials = 32

// Update returns what the server would refuse in applying a resource over its
// earlier form, beyond what Create says. It is empty if either form is invalid:
// the old one was then never applied, and the new one has its errors already.
func (v *Validator) Update(ctx context.Context, old, updated *manifest.Resource, scope Scope) (problems []manifest.Problem) {
	defer func() {
		if recover() != nil {
			problems = []manifest.Problem{{Severity: finding.Notice, Rule: finding.NotChecked, Path: manifest.Keys("kind"),
				Message: "Kubernetes' validation crashes on this change, so it was not checked"}}
		}
	}()
	if scope.Partial || old.Kind != updated.Kind || reflect.DeepEqual(old.Object, updated.Object) {
		return nil
	}
	schemas, _ := v.catalog.Lookup(ctx, schema.KindOf(updated.APIVersion, updated.Kind), scope.CRDs) // Create reports the error
	oldSchemas, _ := v.catalog.Lookup(ctx, schema.KindOf(old.APIVersion, old.Kind), scope.CRDs)
	if len(oldSchemas) == 0 || v.Create(ctx, old, scope).Outcome != Valid || v.Create(ctx, updated, scope).Outcome != Valid {
		return nil
	}
	for _, candidate := range schemas {
		oldSchema := candidate
		if candidate.Style == schema.BuiltIn {
			oldSchema = oldSchemas[0]
		}
		before, _ := v.checkFields(old, oldSchema, scope) // Create has done both
		after, _ := v.checkFields(updated, candidate, scope)
		if problems = v.compare(ctx, before, after); len(problems) == 0 {
			break
		}
	}
	return problems
}

func (v *Validator) compare(ctx context.Context, before, after *resourceCheck) []manifest.Problem {
	server, _ := v.server() // Create has started it
	oldHandler, handler := handlerOf(server, before.schema), handlerOf(server, after.schema)
	old, object := before.decoded, after.decoded
	var refusals func(object map[string]any) field.ErrorList
	var waived field.ErrorList
	switch {
	case handler != nil && oldHandler != nil:
		refusals = func(object map[string]any) field.ErrorList {
			return handler.Update(ctx, oldHandler, old, object, after.namespace())
		}
		waived, _ = handler.Create(ctx, object, after.namespace())
	case after.schema.Style == schema.Custom:
		old, _ = before.asStored()
		object, _ = after.asStored()
		refusals = func(object map[string]any) field.ErrorList { return v.custom.Update(ctx, after.schema, old, object) }
	default:
		return nil
	}
	for _, refusal := range refusals(object) {
		isSame := func(other *field.Error) bool { return other.Field == refusal.Field && other.Detail == refusal.Detail }
		if slices.ContainsFunc(waived, isSame) {
			continue
		}
		path, _ := after.resolve(nil, refusal.Field)
		path = culprit(old, object, path, func(trial map[string]any) bool { return slices.ContainsFunc(refusals(trial), isSame) })
		if slices.ContainsFunc(after.guessed, path.HasPrefix) || slices.ContainsFunc(before.guessed, path.HasPrefix) ||
			after.isPlaceholder(after.written(path)) || before.isPlaceholder(before.written(path)) {
			continue
		}
		if slices.ContainsFunc(after.problems, func(other manifest.Problem) bool { return isError(other) && slices.Equal(other.Path, path) }) {
			continue
		}
		detail := refusal.Detail
		if _, reason, quotesValue := strings.Cut(detail, "]: "); quotesValue && strings.HasPrefix(detail, "Invalid value") {
			detail = reason
		}
		after.refuse(finding.ImmutableField, path, false, "the server refuses this change to the existing resource"+detailSuffix(detail))
	}
	return slices.DeleteFunc(after.sorted(), func(problem manifest.Problem) bool { return !isError(problem) })
}

// culprit narrows a refusal to one change that is refused by itself. The server
// often names only the spec, in which other fields may have changed legally.
func culprit(old, object map[string]any, named manifest.Path, isRefused func(map[string]any) bool) manifest.Path {
	all := changes(old, object, nil)
	// Those under the path that the server names come first.
	slices.SortStableFunc(all, func(a, b manifest.Path) int { return distance(a, named) - distance(b, named) })
	for _, path := range all[:min(len(all), mostTrials)] {
		trial := runtime.DeepCopyJSON(old)
		trial["apiVersion"] = object["apiVersion"]
		value, _ := valueAt(object, path)
		if put(trial, path, value); isRefused(trial) {
			if named.HasPrefix(path) {
				return named
			}
			return path
		}
	}
	if len(all) > 0 && all[0].HasPrefix(named) {
		return all[0]
	}
	return named
}

func distance(path, named manifest.Path) int {
	if path.HasPrefix(named) || named.HasPrefix(path) {
		return 0
	}
	return 1
}

// changes lists the deepest paths at which two values differ.
func changes(old, value any, path manifest.Path) []manifest.Path {
	var found []manifest.Path
	oldFields, wasMap := old.(map[string]any)
	fields, isMap := value.(map[string]any)
	oldItems, items := manifest.Get[[]any](old), manifest.Get[[]any](value)
	switch {
	case wasMap && isMap:
		both := maps.Clone(oldFields)
		maps.Copy(both, fields)
		for _, key := range slices.Sorted(maps.Keys(both)) {
			found = append(found, changes(oldFields[key], fields[key], path.Key(key))...)
		}
	case len(items) > 0 && len(items) == len(oldItems):
		for i := range items {
			found = append(found, changes(oldItems[i], items[i], path.Index(i))...)
		}
	case !reflect.DeepEqual(old, value):
		found = append(found, path)
	}
	return found
}
