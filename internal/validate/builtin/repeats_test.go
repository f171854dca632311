package builtin

import (
	"maps"
	"math/rand/v2"
	"testing"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubevet/kubevet/internal/schema"
)

type fields = map[string]any

// extras are keywords that are wrong in some places, or with some schemas below them.
var extras = []fields{
	{"default": fields{}}, {"default": fields{"a": fields{}}}, {"default": "text"}, {"default": []any{fields{"a": fields{}}}},
	{"required": []any{"a"}}, {"required": []any{"b"}}, {"nullable": true}, {"pattern": "("}, {"description": "words"},
	{"x-kubernetes-embedded-resource": true}, {"x-kubernetes-preserve-unknown-fields": true}, {"x-kubernetes-map-type": "atomic"},
	{"x-kubernetes-list-type": "set"}, {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": []any{"a"}},
	{"x-kubernetes-validations": []any{fields{"rule": "self == oldSelf"}}}, {"x-kubernetes-validations": []any{fields{"rule": "has(self.a.b)"}}},
	{"anyOf": []any{fields{"properties": fields{"a": fields{"properties": fields{"b": fields{}}}}}}},
	{"anyOf": []any{fields{"default": "text"}}},
}

// randomSchema builds each part from earlier ones, so that they repeat.
func randomSchema(random *rand.Rand) fields {
	parts := []fields{{"type": "string"}, {"type": "string", "default": "text"}}
	some := []fields{extras[random.IntN(len(extras))], extras[random.IntN(len(extras))]}
	pick := func() fields {
		part := maps.Clone(parts[len(parts)-1-random.IntN(min(len(parts), 3))])
		if random.IntN(4) == 0 {
			maps.Copy(part, some[random.IntN(2)])
		}
		return part
	}
	object := func() fields {
		return fields{"type": "object", "properties": fields{"a": pick(), []string{"b", "metadata"}[random.IntN(2)]: pick()}}
	}
	for range 4 {
		parts = append(parts, []fields{object(), object(), object(), {"type": "array", "items": pick()}, {"type": "object", "additionalProperties": pick()}}[random.IntN(5)])
	}
	return object()
}

func TestACRDThatIsValidWithoutItsRepeatsIsValid(t *testing.T) {
	server, err := New(version.MustParseGeneric(schema.DefaultKubernetesVersion))
	if err != nil {
		t.Fatal(err)
	}
	kind, random := server.Kind(schema.KindOf("apiextensions.k8s.io/v1", "CustomResourceDefinition")), rand.New(rand.NewPCG(5, 6))
	valid, invalid := 0, 0
	for range 12_000 {
		crd := fields{"metadata": fields{"name": "widgets.example.com"}, "spec": fields{
			"group": "example.com", "scope": "Namespaced", "names": fields{"kind": "Widget", "plural": "widgets"},
			"versions": []any{fields{"name": "v1", "served": true, "storage": true, "schema": fields{"openAPIV3Schema": randomSchema(random)}}},
		}}
		if _, isShorter := withoutRepeats(crd); !isShorter {
			continue
		}
		got, _ := kind.Create(t.Context(), crd, "")
		want, _ := kind.create(t.Context(), crd, "")
		if len(got) != len(want) {
			t.Fatalf("got %v, want %v, for %v", got, want, crd)
		}
		if len(want) == 0 {
			valid++
		} else {
			invalid++
		}
	}
	if valid < 300 || invalid < 300 {
		t.Errorf("only %d valid and %d invalid CRDs had repeats", valid, invalid)
	}
}
