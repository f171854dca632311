package validate

import (
	"context"
	"slices"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/validate/apply"
)

// ServerSideApply returns what the field manager refuses in a resource that could be created.
// Unless isSent, the resource is only compared in that way.
// Of several copies of a CRD, the one that refuses least counts.
func (v *Validator) ServerSideApply(ctx context.Context, r *manifest.Resource, scope Scope, isSent bool) (fewest []manifest.Problem) {
	schemas, _ := v.catalog.Lookup(ctx, schema.KindOf(r.APIVersion, r.Kind), scope.CRDs) // Create reports the errors
	metadata, err := v.catalog.ObjectMeta()
	if err != nil {
		return nil
	}
	for i, kind := range schemas {
		c := &resourceCheck{resource: r, schema: kind, scope: scope, metadata: metadata, fixed: r.Object}
		for _, repeat := range c.applyKind().Repeats(r.Object) {
			c.refuse(finding.CannotApply, repeat.List.Index(repeat.Second).Key(repeat.Keys[:min(1, len(repeat.Keys))]...), false,
				c.describeRepeat(repeat)+", which a server-side apply refuses")
		}
		if isSent && len(manifest.Get[[]any](r.Object, "metadata", "managedFields")) > 0 {
			c.refuse(finding.CannotApply, manifest.Keys("metadata", "managedFields"), true, "a server-side apply refuses managedFields; remove them")
		}
		if isSent {
			for _, path := range c.strayNulls(r.Object) {
				c.refuse(finding.CannotApply, path, true, "a server-side apply refuses null here; give "+quote(lastKey(path))+" a value, or remove it")
			}
		}
		if problems := c.sorted(); i == 0 || len(problems) < len(fewest) {
			fewest = problems
		}
	}
	return fewest
}

func (c *resourceCheck) applyKind() apply.Kind {
	return apply.Kind{Schema: c.schema, Metadata: c.metadata}
}

// strayNulls returns the nulls of a custom resource that its schema does not allow. A create drops them first.
func (c *resourceCheck) strayNulls(object map[string]any) (paths []manifest.Path) {
	if c.schema.Style != schema.Custom {
		return nil
	}
	var visit func(value any, node *schema.Node, path manifest.Path)
	visit = func(value any, node *schema.Node, path manifest.Path) {
		if node == nil || node == c.metadata || c.schema.StatusSubresource && len(path) == 1 && path[0].Key == "status" {
			return
		}
		switch value := value.(type) {
		case nil:
			if !node.Nullable && node.Default == nil && (node.Type != "" || node.IntOrString) {
				paths = append(paths, slices.Clone(path))
			}
		case map[string]any:
			for key, child := range value {
				step := manifest.Step{Key: key}
				visit(child, c.child(node, step, len(path) == 0), append(path, step))
			}
		case []any:
			for i, item := range value {
				visit(item, node.Items(), append(path, manifest.Step{Index: i, IsIndex: true}))
			}
		}
	}
	visit(object, c.schema.Root, make(manifest.Path, 0, manifest.UsualDepth))
	slices.SortFunc(paths, comparePaths)
	return paths[:min(len(paths), mostFaults)]
}

func (c *resourceCheck) describeRepeat(repeat apply.Repeat) string {
	path := repeat.List.Index(repeat.Second)
	identity := c.shown(path, c.written(path))
	for _, key := range repeat.Keys {
		if value := c.written(path.Key(key)); value != nil {
			identity += " " + key + c.shown(path.Key(key), value)
		}
	}
	if identity == "" {
		identity = " an item"
	}
	return lastKey(repeat.List) + " has" + identity + " twice"
}
