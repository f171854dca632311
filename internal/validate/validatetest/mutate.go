// Package validatetest makes seeded changes in valid resources, for tests that compare two judges.
package validatetest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
)

// Load reads the resources of every file that a pattern matches.
func Load(t testing.TB, pattern string) []*manifest.Resource {
	t.Helper()
	names, _ := filepath.Glob(pattern)
	var resources []*manifest.Resource
	for _, name := range names {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, document := range manifest.Parse(data) {
			if document.Broken != nil {
				t.Fatalf("%s: %v", name, document.Broken)
			}
			resources = append(resources, document.Resources()...)
		}
	}
	if len(resources) == 0 {
		t.Fatalf("no resources in %s", pattern)
	}
	return resources
}

// site is a value in the copy being changed.
type site struct {
	path  manifest.Path
	value any
	node  *schema.Node
	set   func(any)
	// parent is nil for an item of a list.
	parent map[string]any
}

func sites(at site) []site {
	found := []site{at}
	switch value := at.value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if len(at.path) > 0 || key != "apiVersion" && key != "kind" {
				node := at.node.Child(manifest.Step{Key: key})
				found = append(found, sites(site{at.path.Key(key), value[key], node, func(v any) { value[key] = v }, value})...)
			}
		}
	case []any:
		for i, item := range value {
			node := at.node.Child(manifest.Step{IsIndex: true})
			found = append(found, sites(site{at.path.Index(i), item, node, func(v any) { value[i] = v }, nil})...)
		}
	}
	return found
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// Mutant is a resource with one change, which may or may not be a fault.
type Mutant struct {
	*manifest.Resource
	From *manifest.Resource
	// At is the value that was changed or added to, and What the change.
	At   manifest.Path
	What string
}

func (s Mutant) String() string {
	return fmt.Sprintf("%s %s %s, %s: %.300s", s.From.APIVersion, s.From.Kind, s.From.Name, s.At, s.What)
}

// Mutate changes a copy of a resource. root, which may be nil, offers fields to add.
func Mutate(random *rand.Rand, from *manifest.Resource, root *schema.Node) Mutant {
	for {
		changed := runtime.DeepCopyJSON(from.Object)
		at := pick(random, sites(site{value: changed, node: root})...)
		if what := change(random, at); what != "" {
			return Mutant{manifest.NewResource(changed), from, at.path, what}
		}
	}
}

// Mutants returns each fixture as it is and with seeded changes: each for a small one, and up to ten times that for a large one.
func Mutants(t testing.TB, seed uint64, each int, fixtures, crds []*manifest.Resource) []Mutant {
	t.Helper()
	catalog, random := Catalog(t, t.TempDir()), rand.New(rand.NewPCG(seed, 1))
	var mutants []Mutant
	for _, fixture := range fixtures {
		schemas, err := catalog.Lookup(t.Context(), schema.KindOf(fixture.APIVersion, fixture.Kind), Definitions(crds))
		if len(schemas) == 0 {
			t.Fatalf("no schema for %s: %v", fixture.Kind, err)
		}
		mutants = append(mutants, Mutant{Resource: fixture, From: fixture, What: "unchanged"})
		for range each * min(10, 1+len(fmt.Sprint(fixture.Object))/300) {
			mutants = append(mutants, Mutate(random, fixture, schemas[0].Root))
		}
	}
	return mutants
}

// Definitions returns what CRDs define.
func Definitions(crds []*manifest.Resource) []*schema.Definition {
	var definitions []*schema.Definition
	for _, crd := range crds {
		definitions = append(definitions, schema.FromResource(crd.Name, crd))
	}
	return definitions
}

// change returns "" when the change that it drew does not suit the site.
func change(random *rand.Rand, at site) string {
	fields, isMap := at.value.(map[string]any)
	items, _ := at.value.([]any)
	text, isText := at.value.(string)
	_, isNumber := at.value.(int64)
	set := func(value any) string {
		at.set(value)
		return fmt.Sprintf("set to %#v", value)
	}
	switch draw := random.IntN(10); {
	case draw < 3 && isMap && at.node != nil && len(at.node.Fields()) > 0:
		if name := pick(random, at.node.FieldNames()...); fields[name] == nil {
			fields[name] = invent(random, at.node.Field(name), 2)
			return fmt.Sprintf("added %s: %#v", name, fields[name])
		}
	case len(at.path) == 0:
		if draw == 9 {
			fields["extra"] = "text"
			return "added extra"
		}
	case draw < 5 && isText:
		return set(pick(random, strings.ToUpper(text), strings.ToLower(text), text+"_v2", text+" ", text+"-x", text+".a", "1"+text, "other", text+strings.Repeat("-long", 14)))
	case draw < 5 && isNumber:
		return set(pick[int64](random, -1, 0, 1, 7, 101, 70000, 1<<31))
	case draw < 5 && len(items) > 0:
		at.set(append(items, runtime.DeepCopyJSONValue(items[0])))
		return "repeated an item"
	case draw == 5 && at.parent != nil:
		delete(at.parent, at.path[len(at.path)-1].Key)
		return "dropped"
	case draw == 6 && at.parent != nil:
		key := at.path[len(at.path)-1].Key
		delete(at.parent, key)
		at.parent[pick(random, key+"s", strings.ToUpper(key), key+"/")] = at.value
		return "misspelt"
	case draw == 7:
		return set(pick[any](random, nil, "", map[string]any{}, []any{}))
	case draw == 8:
		return set(pick[any](random, "8080", int64(8080), 1.5, true, []any{"text"}))
	}
	return ""
}

// invent makes a value of the right type, with no regard for what it means.
func invent(random *rand.Rand, node *schema.Node, depth int) any {
	switch {
	case node.Format == schema.FormatQuantity:
		return pick(random, "1", "0", "-1", "1Gi")
	case node.Format == schema.FormatTime:
		return "2025-01-02T03:04:05Z"
	case node.Type == "boolean":
		return random.IntN(2) == 0
	case node.Type == "integer" || node.Type == "number" || node.IntOrString && random.IntN(2) == 0:
		return pick[int64](random, -1, 0, 1, 2, 600)
	case node.Type == "array" && node.Items() != nil:
		return []any{invent(random, node.Items(), depth)}
	case node.Type == "object":
		fields := map[string]any{}
		for _, name := range node.FieldNames() {
			if depth > 0 && (slices.Contains(manifest.Get[[]any](node.Keywords, "required"), any(name)) || random.IntN(len(node.Fields())) == 0) {
				fields[name] = invent(random, node.Field(name), depth-1)
			}
		}
		if values := node.Values(); values != nil {
			fields[pick(random, "cpu", "a b", "example.com/key")] = invent(random, values, depth-1)
		}
		return fields
	}
	return pick(random, "text", "text", "Not Valid", "example.com/text", "/text", "192.0.2.9", "010.0.0.1", "Always", "None", "")
}
