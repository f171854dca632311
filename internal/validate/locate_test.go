package validate

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresourcedefinition"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/validate/validatetest"
)

func fixtureOf(t testing.TB, kind string) *manifest.Resource {
	t.Helper()
	fixtures := validatetest.Load(t, "testdata/*/*.yaml")
	return fixtures[slices.IndexFunc(fixtures, func(r *manifest.Resource) bool { return r.Kind == kind })]
}

func checkOf(t testing.TB, kind string) *resourceCheck {
	t.Helper()
	r, catalog := fixtureOf(t, kind), validatetest.Catalog(t, t.TempDir())
	schemas, err := catalog.Lookup(t.Context(), schema.KindOf(r.APIVersion, r.Kind), nil)
	if err != nil {
		t.Fatal(err)
	}
	c, err := New(catalog, Options{}).checkFields(r, schemas[0], Scope{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestResolve(t *testing.T) {
	for _, one := range []struct{ kind, server, want string }{
		{"Pod", "metadata.labels.example.com/tier", "metadata.labels[example.com/tier]"},
		{"Pod", "spec.containers[0].envFrom.prefix", "spec.containers[0].envFrom[0].prefix"},
		{"Deployment", "spec.template.labels", "spec.template.metadata.labels"},
		{"StatefulSet", "spec.template.spec.volumes[0].name", "spec.volumeClaimTemplates[0].metadata.name"},
		{"StatefulSet", "spec.template.spec.volumes[2].hostPath.path", "spec.template.spec.volumes[1].hostPath.path"},
		{"PersistentVolumeClaim", "spec.resources[storage]", "spec.resources.requests.storage"},
		{"Secret", "data[password]", "stringData.password"},
		{"Secret", "data[username]", "data.username"},
		{"Node", "metadata.taints[0].key", "spec.taints[0].key"},
		{"CustomResourceDefinition", "spec.validation.openAPIV3Schema.properties[spec].type", "spec.versions[0].schema.openAPIV3Schema.properties.spec.type"},
	} {
		if got, isWhole := checkOf(t, one.kind).resolve(nil, one.server); got.String() != one.want || !isWhole {
			t.Errorf("%s %s: got %s (whole: %t), want %s", one.kind, one.server, got, isWhole, one.want)
		}
	}
}

// Releases after 1.33 give this warning. It comes from the library, so that a change of its words fails here.
func TestWarningOfACRDsFormatIsOnThatFormat(t *testing.T) {
	c := checkOf(t, "CustomResourceDefinition")
	c.resource = manifest.NewResource(runtime.DeepCopyJSON(c.resource.Object))
	want := manifest.Keys("spec", "versions").Index(0).Key("schema", "openAPIV3Schema", "properties", "port", "format")
	put(c.resource.Object, want, "int-or-string")
	props := &apiextensions.JSONSchemaProps{Type: "string", Format: "int-or-string"}
	crd := &apiextensions.CustomResourceDefinition{Spec: apiextensions.CustomResourceDefinitionSpec{Validation: &apiextensions.CustomResourceValidation{OpenAPIV3Schema: props}}}
	c.warn(customresourcedefinition.NewStrategy(nil).WarningsOnCreate(t.Context(), crd))
	if len(c.problems) != 1 || !slices.Equal(c.problems[0].Path, want) {
		t.Errorf("got %+v", c.problems)
	}
}

func FuzzResolve(f *testing.F) {
	f.Add("spec.containers[0].ports[1].name", "example.com/key")
	f.Add("<nil>.spec[", "a.b.c")
	f.Add("spec.volumes[-1]..name]", "0")
	f.Add("spec.containers[0].resources.limits[example.com/gpu]", "[")
	pod := checkOf(f, "Pod")
	f.Fuzz(func(t *testing.T, text, key string) {
		// Cutting loses nothing but punctuation.
		bare := strings.NewReplacer(".", "", "[", "", "]", "").Replace
		if got := tokens(text); bare(strings.Join(got, "")) != bare(strings.TrimPrefix(text, "<nil>")) {
			t.Errorf("%q is cut into %q", text, got)
		}
		// Any text leads to a field that is written, or that the schema allows.
		path, _ := pod.resolve(nil, text)
		if _, isWritten := valueAt(pod.resource.Object, path); !isWritten && pod.nodeAt(path) == nil {
			t.Errorf("%q leads to %s, which a Pod cannot have", text, path)
		}
		// The server's path to a key leads back to it, unless the key closes the bracket.
		if strings.Contains(key, "]") {
			return
		}
		c := *pod
		c.resource = manifest.NewResource(runtime.DeepCopyJSON(pod.resource.Object))
		want := manifest.Keys("spec", "containers").Index(0).Key("resources", "limits", key)
		put(c.resource.Object, want, "1")
		server := field.NewPath("spec", "containers").Index(0).Child("resources", "limits").Key(key).String()
		if got, isWhole := c.resolve(nil, server); !slices.Equal(got, want) || !isWhole {
			t.Errorf("%s leads to %s", server, got)
		}
	})
}
