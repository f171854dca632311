package builtin

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
)

// Stored returns an object with all that the server fills in on a create, or nil if it cannot be decoded.
func (k *Kind) Stored(ctx context.Context, object map[string]any, namespace string) runtime.Object {
	defer k.server.hold()()
	ctx, internal, refusals := k.decode(ctx, object, namespace)
	if refusals != nil {
		return nil
	}
	if _, refusals = k.prepare(ctx, internal); refusals != nil {
		return nil
	}
	versioned, err := k.scheme.UnsafeConvertToVersion(internal, k.gvk.GroupVersion())
	if err != nil {
		return nil
	}
	return versioned
}
