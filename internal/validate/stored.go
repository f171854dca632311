package validate

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/validate/builtin"
)

// Stored returns a resource as validating admission sees it: with its defaults, and typed if it is built in.
// It is nil if a field is unknown or of the wrong type, which Create reports. The caller may change the result.
func (v *Validator) Stored(ctx context.Context, r *manifest.Resource, scope Scope) (stored runtime.Object) {
	defer func() { _ = recover() }() // Create reports the crash
	kind := schema.KindOf(r.APIVersion, r.Kind)
	schemas, _ := v.catalog.Lookup(ctx, kind, scope.CRDs) // and this error
	if len(schemas) == 0 {
		schemas = []*schema.Schema{schema.Unknown(kind)}
	}
	server, err := v.server()
	if err != nil {
		return nil
	}
	c, err := v.checkFields(r, schemas[0], scope)
	if err != nil || len(c.guessed)+len(c.lost) > 0 {
		return nil
	}
	if handler := handlerOf(server, c.schema); handler != nil {
		return handler.Stored(ctx, c.decoded, c.namespace())
	}
	fields, _ := c.asStored()
	object := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(fields)}
	builtin.Assign(object, !c.schema.ClusterScoped, c.namespace())
	object.SetGeneration(1)
	return object
}

// HasPlaceholder reports whether something will replace text at or below a path before the resource is applied.
func HasPlaceholder(r *manifest.Resource, scope Scope, path manifest.Path) bool {
	c := &resourceCheck{resource: r, scope: scope}
	return !scope.Literal && c.placeholderBelow(path, func(manifest.Path) bool { return true }) != nil
}
