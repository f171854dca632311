package validate

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
)

// mostTrials bounds the search for the change that an update was refused for.
const mostTrials = 32

// Sync is how a resource is applied over its earlier form.
type Sync struct {
	deploy.Apply
	// Earlier is the method by which the earlier form was applied.
	Earlier deploy.Method
	// Kept fields stay as the cluster has them.
	Kept deploy.Fields
}

// Update returns what would fail in applying a resource over its earlier
// form, beyond what Create says. It is empty if either form is invalid:
// the old one was then never applied, and the new one has its errors already.
func (v *Validator) Update(ctx context.Context, old, updated *manifest.Resource, scope Scope, sync Sync) (problems []manifest.Problem) {
	defer func() {
		if recover() != nil {
			problems = []manifest.Problem{{Severity: finding.Notice, Rule: finding.NotChecked, Path: manifest.Keys("kind"),
				Message: "Kubernetes' validation crashes on this change, so it was not checked"}}
		}
	}()
	if scope.Partial || old.Kind != updated.Kind {
		return nil
	}
	isValid := func(r *manifest.Resource) bool {
		verdict := v.Create(ctx, r, scope)
		return verdict.Outcome == Valid || verdict.Outcome == Invalid && sync.Unvalidated && sync.Method != deploy.ServerSide &&
			!slices.ContainsFunc(verdict.Problems, func(problem manifest.Problem) bool { return isError(problem) && problem.Rule != finding.UnknownField })
	}
	schemas, _ := v.catalog.Lookup(ctx, schema.KindOf(updated.APIVersion, updated.Kind), scope.CRDs) // Create reports the error
	oldSchemas, _ := v.catalog.Lookup(ctx, schema.KindOf(old.APIVersion, old.Kind), scope.CRDs)
	if len(oldSchemas) == 0 || !isValid(old) || !isValid(updated) {
		return nil
	}
	for _, candidate := range schemas {
		oldSchema := candidate
		if candidate.Style == schema.BuiltIn {
			oldSchema = oldSchemas[0]
		}
		before, _ := v.checkFields(old, oldSchema, scope) // Create has done both
		after, _ := v.checkFields(updated, candidate, scope)
		after.problems = nil
		if problems = v.compare(ctx, before, after, sync); len(problems) == 0 {
			break
		}
	}
	return problems
}

func (v *Validator) compare(ctx context.Context, before, after *resourceCheck, sync Sync) []manifest.Problem {
	live := v.liveObject(ctx, before, after, sync)
	if live == nil {
		return nil
	}
	old, object := before.fixed, after.fixed
	merged, refusals := live.apply(object)
	if len(refusals) == 0 {
		return nil
	}
	// What a create waives, for a placeholder or a later release, is no news here. And what the
	// merged object would be refused for even as a new one comes from the merge, not from a change.
	waived, ofMerge := live.create(object), live.create(merged)
	for _, refusal := range refusals {
		isSame := func(other *field.Error) bool { return other.Field == refusal.Field && other.Detail == refusal.Detail }
		isOfMerge := merged == nil || slices.ContainsFunc(ofMerge, isSame)
		if slices.ContainsFunc(waived, isSame) || isOfMerge && sync.Method == deploy.Unknown {
			continue
		}
		named, _ := after.resolve(nil, refusal.Field)
		isRefused := func(trial map[string]any) bool {
			_, again := live.apply(trial)
			return slices.ContainsFunc(again, isSame)
		}
		var repeated string
		if isOfMerge {
			named, repeated = blameRepeat(before, after, named)
		}
		path, isOfMethod := named, sync.Method == deploy.Replace && isRefused(old)
		if !isOfMethod {
			path = culprit(old, object, named, isRefused)
		}
		if slices.ContainsFunc(after.guessed, path.HasPrefix) || slices.ContainsFunc(before.guessed, path.HasPrefix) ||
			after.isPlaceholder(after.written(path)) || before.isPlaceholder(before.written(path)) {
			continue
		}
		detail := refusal.Detail
		if _, reason, quotesValue := strings.Cut(detail, "]: "); quotesValue && strings.HasPrefix(detail, "Invalid value") {
			detail = reason
		}
		switch {
		case isOfMethod:
			after.refuse(finding.CannotApply, manifest.Keys("kind"), false, "replacing the existing "+after.resource.Kind+
				" drops what the cluster has added to it, which the server refuses; apply it instead, or keep those fields with RespectIgnoreDifferences=true")
		case merged == nil:
			after.refuse(finding.CannotApply, path, false, "no patch can be made for this change"+cmp.Or(repeated, ", as the items of a list cannot be told apart"))
		case isOfMerge:
			after.refuse(finding.CannotApply, path, false, "the server refuses what the apply makes of this and the existing resource"+repeated+": "+refusal.Field+detailSuffix(detail))
		case !slices.ContainsFunc(after.problems, func(other manifest.Problem) bool { return slices.Equal(other.Path, path) }):
			after.refuse(finding.ImmutableField, path, false, "the server refuses this change to the existing resource"+detailSuffix(detail))
		}
	}
	return after.sorted()
}

// blameRepeat returns the list in or above a path that repeats an item, which a client-side apply merges wrongly, and the words for that.
func blameRepeat(before, after *resourceCheck, path manifest.Path) (manifest.Path, string) {
	for _, c := range []*resourceCheck{after, before} {
		for _, repeat := range c.applyKind().Repeats(c.fixed) {
			if distance(repeat.List, path) == 0 {
				return repeat.List, ", as " + c.describeRepeat(repeat)
			}
		}
	}
	return path, ""
}

// Changes lists the deepest paths at which two objects differ.
func Changes(old, object map[string]any) []manifest.Path { return changes(old, object, nil) }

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
			if _, isWritten := valueAt(object, named); isWritten && named.HasPrefix(path) {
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
