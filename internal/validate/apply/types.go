package apply

import (
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/validation/spec"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
)

const (
	keyListType = "x-kubernetes-list-type"
	keyListKeys = "x-kubernetes-list-map-keys"
)

// Kind is the schema of a kind, with that of ObjectMeta.
type Kind struct {
	*schema.Schema
	Metadata *schema.Node
}

// child returns the schema of one of the object's own fields, or nil.
func (k Kind) child(key string) *schema.Node {
	if key == "metadata" {
		return k.Metadata
	}
	return k.Root.Child(manifest.Step{Key: key})
}

// Types returns what the field manager knows of a kind, which is enough for the given objects.
// Built-in kinds take client-go's types, as their OpenAPI document lacks the defaults of list keys.
// Those are parsed on first use, which is slow.
func (k Kind) Types(objects ...map[string]any) (managedfields.TypeConverter, error) {
	if k.Style == schema.BuiltIn && scheme.Scheme.Recognizes(runtimeschema.GroupVersionKind(k.Kind)) {
		return applyconfigurations.NewTypeConverter(scheme.Scheme), nil
	}
	root := spec.Schema{Type: []string{"object"}}
	for _, object := range objects {
		for key, value := range object {
			field := root.Properties[key]
			describe(&field, k.child(key), value)
			root.SetProperty(key, field)
		}
	}
	root.AddExtension("x-kubernetes-group-version-kind", []any{map[string]any{"group": k.Group, "version": k.Version, "kind": k.Kind.Kind}})
	return managedfields.NewTypeConverter(map[string]*spec.Schema{"kind": &root}, true)
}

// describe adds the part of a node that a value reaches. Converting a whole CRD would cost far more.
func describe(into *spec.Schema, node *schema.Node, value any) {
	if node == nil {
		return
	}
	into.Default = node.Default
	for _, keyword := range []string{keyListType, keyListKeys, "x-kubernetes-map-type"} {
		if written := node.Keywords[keyword]; written != nil {
			into.AddExtension(keyword, written)
		}
	}
	switch node.Type {
	case "object":
		into.Type = []string{node.Type}
		add := func(key string, value any) {
			field := into.Properties[key]
			describe(&field, node.Child(manifest.Step{Key: key}), value)
			into.SetProperty(key, field)
		}
		for key, child := range manifest.Get[map[string]any](value) {
			add(key, child)
		}
		if value != nil {
			for _, key := range node.Defaulted() { // it may be a list's key
				add(key, nil)
			}
		}
	case "array":
		if into.Type = []string{node.Type}; into.Items == nil {
			into.Items = &spec.SchemaOrArray{Schema: new(spec.Schema)}
			describe(into.Items.Schema, node.Items(), nil)
		}
		for _, item := range manifest.Get[[]any](value) {
			describe(into.Items.Schema, node.Items(), item)
		}
	case "string", "integer", "number", "boolean":
		if node.Format != schema.FormatQuantity {
			into.Type = []string{node.Type}
		}
	}
}
