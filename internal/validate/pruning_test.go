package validate

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/validate/validatetest"
)

func TestPruningAndDefaultingAreThoseOfTheServer(t *testing.T) {
	comparePruning(t, append(validatetest.Load(t, "testdata/custom/crd.yaml"), validatetest.Load(t, "testdata/pruning.yaml")...), 2000)
}

// comparePruning gives seeded objects of every version of the CRDs to kubevet and to the server's packages.
func comparePruning(t *testing.T, crds []*manifest.Resource, each int) {
	t.Helper()
	catalog, random := validatetest.Catalog(t, t.TempDir()), rand.New(rand.NewPCG(3, 1))
	metadata, err := catalog.ObjectMeta()
	if err != nil {
		t.Fatal(err)
	}
	var objects, withUnknown, changed int
	for _, crd := range crds {
		// As text, so that a large CRD takes the way through its digest.
		text, _ := yaml.Marshal(crd.Object)
		definitions := schema.IndexFile(crd.Name, text)
		for _, version := range manifest.Get[[]any](crd.Object, "spec", "versions") {
			kind := schema.Kind{Group: manifest.Get[string](crd.Object, "spec", "group"), Version: manifest.Get[string](version, "name"), Kind: manifest.Get[string](crd.Object, "spec", "names", "kind")}
			if !manifest.Get[bool](version, "served") {
				continue
			}
			schemas, err := catalog.Lookup(t.Context(), kind, definitions)
			if len(schemas) != 1 {
				t.Fatalf("%s has %d schemas: %v", kind, len(schemas), err)
			}
			structural := structuralOf(t, manifest.Get[map[string]any](version, "schema", "openAPIV3Schema"))
			for range each {
				object := manifest.Get[map[string]any](randomValue(random, structural, 8))
				object["apiVersion"], object["kind"], object["metadata"] = kind.APIVersion(), kind.Kind, map[string]any{"name": "one"}
				c := &resourceCheck{resource: manifest.NewResource(object), schema: schemas[0], metadata: metadata}

				want := runtime.DeepCopyJSON(object)
				wantUnknown := pruning.PruneWithOptions(want, structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
				pruned := runtime.DeepCopyJSON(want)
				defaulting.PruneNonNullableNullsWithoutDefaults(want, structural)
				defaulting.Default(want, structural)

				var unknown []string
				for _, found := range c.mistakes() {
					if found.rule == finding.UnknownField {
						unknown = append(unknown, dotted(found.path))
					}
				}
				if slices.Sort(unknown); !slices.Equal(unknown, wantUnknown) {
					t.Fatalf("%s: the unknown fields are %q, want %q in %v", kind, unknown, wantUnknown, object)
				}
				if got := c.withDefaults(pruned, schemas[0].Root, true); !reflect.DeepEqual(got, any(want)) {
					t.Fatalf("%s: differs at %v in %v", kind, changes(want, got, nil), pruned)
				}
				objects++
				withUnknown += min(len(unknown), 1)
				changed += min(len(changes(pruned, want, nil)), 1)
			}
		}
	}
	t.Logf("%d objects of %d CRDs: %d with unknown fields, %d with defaults filled in", objects, len(crds), withUnknown, changed)
	if withUnknown*10 < objects || changed*10 < objects {
		t.Error("too few objects have unknown fields or defaults")
	}
}

// dotted writes a path as the server's pruning does, with no brackets around a key.
func dotted(path manifest.Path) (text string) {
	for i, step := range path {
		switch {
		case step.IsIndex:
			text += path[i : i+1].String()
		case i > 0:
			text += "." + step.Key
		default:
			text = step.Key
		}
	}
	return text
}

func structuralOf(t *testing.T, keywords map[string]any) *structuralschema.Structural {
	t.Helper()
	var external apiextensionsv1.JSONSchemaProps
	var internal apiextensions.JSONSchemaProps
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(keywords, &external); err != nil {
		t.Fatal(err)
	}
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&external, &internal, nil); err != nil {
		t.Fatal(err)
	}
	structural, err := structuralschema.NewStructural(&internal)
	if err != nil {
		t.Fatal(err)
	}
	return structural
}

// randomValue makes a value of the right type, with some fields absent, null or unknown.
func randomValue(random *rand.Rand, s *structuralschema.Structural, depth int) any {
	child := func(below *structuralschema.Structural) any {
		if depth == 0 || random.IntN(5) == 0 {
			return nil
		}
		return randomValue(random, below, depth-1)
	}
	switch {
	case s == nil || s.Type == "" && !s.XIntOrString:
		return []any{"text", map[string]any{"any": nil}, []any{map[string]any{"any": "text"}}}[random.IntN(3)]
	case s.Type == "array":
		return []any{child(s.Items), child(s.Items)}
	case s.Type != "object":
		return map[string]any{"": int64(1), "integer": int64(1), "number": 0.5, "boolean": true, "string": "text"}[s.Type]
	}
	fields := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		if property := s.Properties[name]; random.IntN(1+len(s.Properties)) < 3 {
			fields[name] = child(&property)
		}
	}
	if s.AdditionalProperties != nil {
		fields["key"] = child(s.AdditionalProperties.Structural)
	} else if random.IntN(8) == 0 {
		fields["unlisted"] = child(nil)
	}
	if s.XEmbeddedResource {
		// Another package of the server looks inside metadata.
		fields["apiVersion"], fields["kind"], fields["metadata"] = "v1", "Thing", map[string]any{"name": "inner"}
	}
	return fields
}
