package validate

import (
	"cmp"
	"context"
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/validate/apply"
)

// liveObject is a resource as a cluster holds it after its earlier form was applied.
type liveObject struct {
	sync Sync
	kind apply.Kind
	// goType is nil for a custom resource.
	goType runtime.Object
	// last is the manifest that stored was made from.
	stored, last map[string]any
	// create and update give the server's refusals of an object that it is asked to store.
	create, update func(object map[string]any) field.ErrorList
}

// liveObject returns nil if the kind has no rules for updates, or the earlier form could not be stored.
func (v *Validator) liveObject(ctx context.Context, before, after *resourceCheck, sync Sync) *liveObject {
	server, _ := v.server() // Create has started it
	oldHandler, handler := handlerOf(server, before.schema), handlerOf(server, after.schema)
	live := &liveObject{sync: sync, kind: after.applyKind(), last: maps.Clone(before.fixed)}
	live.last["apiVersion"] = after.fixed["apiVersion"]
	switch {
	case handler != nil && oldHandler != nil:
		namespace := cmp.Or(after.resource.Namespace, before.resource.Namespace, after.namespace())
		live.goType, live.stored = handler.GoType(), handler.Live(ctx, oldHandler, before.fixed, after.fixed, namespace)
		if handler != oldHandler {
			live.last = live.stored // the manifest's fields are those of another version
		}
		live.update = func(object map[string]any) field.ErrorList {
			return handler.Update(ctx, live.stored, object, namespace)
		}
		live.create = func(object map[string]any) field.ErrorList {
			refusals, _ := handler.Create(ctx, object, namespace)
			return refusals
		}
	case after.schema.Style == schema.Custom:
		asStored := func(object map[string]any) map[string]any {
			c := *after
			c.fixed, c.decoded = object, manifest.Get[map[string]any](c.withDefaults(object, c.schema.Root, true))
			stored, _ := c.asStored()
			return stored
		}
		live.stored = asStored(live.last)
		live.create = func(object map[string]any) (refusals field.ErrorList) {
			failures, _ := v.custom.Create(ctx, after.schema, asStored(object)) // Create reports a broken schema
			for _, failure := range failures {
				refusals = append(refusals, &field.Error{Type: failure.Err.Type, Field: failure.At.String(), Detail: failure.Err.Detail})
			}
			if sync.Method == deploy.ServerSide {
				for _, path := range after.strayNulls(object) {
					refusals = append(refusals, &field.Error{Type: field.ErrorTypeInvalid, Field: path.String(), Detail: "emptying it leaves null; remove the field instead"})
				}
			}
			return refusals
		}
		live.update = func(object map[string]any) field.ErrorList {
			stored := asStored(object)
			refusals := v.custom.Update(ctx, after.schema, live.stored, stored)
			if !reflect.DeepEqual(stored, asStored(after.fixed)) { // which Create has judged
				refusals = append(refusals, live.create(object)...)
			}
			return refusals
		}
	}
	if live.stored == nil {
		return nil
	}
	return live
}

// apply returns the object that the server is asked to store, and its refusals. The object is nil if no patch can be made.
func (l *liveObject) apply(next map[string]any) (merged map[string]any, refusals field.ErrorList) {
	next = l.sync.Kept.Restore(next, l.stored)
	merged, err := l.merge(l.sync.Method, next)
	switch {
	case err != nil && l.sync.Method == deploy.ServerSide:
		// ServerSideApply reports a repeated item, and the rest of the change still counts.
		merged, err = l.merge(deploy.Unknown, next)
	case l.sync.Method == deploy.Replace && l.sync.Diff == deploy.ClientSide:
		// With no manifest on record, the new one stands for it.
		_, err = apply.ClientSide(l.goType, l.stored, next, next)
	}
	switch {
	case err != nil:
		return nil, field.ErrorList{{Type: field.ErrorTypeInternal}}
	case l.sync.Recreates:
		return merged, nil
	}
	return merged, l.update(merged)
}

func (l *liveObject) merge(method deploy.Method, next map[string]any) (map[string]any, error) {
	last := l.last
	if method != deploy.Unknown && method != l.sync.Earlier {
		last = nil // each method keeps its own record of what it applied
	}
	switch method {
	case deploy.Replace:
		return next, nil
	case deploy.ClientSide:
		return apply.ClientSide(l.goType, l.stored, last, next)
	case deploy.ServerSide:
		types, err := l.kind.Types(l.stored, last, next)
		if err != nil {
			return nil, err
		}
		return apply.ServerSide(types, l.stored, last, next)
	default:
		// Any method may come to be used, so what only kubectl makes of a null, or of items that it cannot tell apart, does not count.
		last, next = withoutNulls(last), withoutNulls(next)
		merged, err := apply.ClientSide(l.goType, l.stored, last, next)
		if err != nil || len(l.kind.Repeats(last))+len(l.kind.Repeats(next)) > 0 {
			return apply.ClientSide(nil, l.stored, last, next)
		}
		return merged, nil
	}
}

func withoutNulls(object map[string]any) map[string]any {
	kept := make(map[string]any, len(object))
	for key, value := range object {
		if fields, isMap := value.(map[string]any); isMap {
			kept[key] = withoutNulls(fields)
		} else if value != nil {
			kept[key] = value
		}
	}
	return kept
}
