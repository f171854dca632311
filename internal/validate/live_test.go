package validate

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/validate/validatetest"
)

func TestEveryKindTakesANewLabel(t *testing.T) {
	fixtures := append(validatetest.Load(t, "testdata/builtin/*.yaml"), validatetest.Load(t, "testdata/custom/widgets.yaml")...)
	validator := New(validatetest.Catalog(t, t.TempDir()), Options{})
	scope := Scope{CRDs: validatetest.Definitions(validatetest.Load(t, "testdata/custom/crd.yaml"))}
	merges := 0
	for _, fixture := range fixtures {
		schemas, _ := validator.catalog.Lookup(t.Context(), schema.KindOf(fixture.APIVersion, fixture.Kind), scope.CRDs)
		if validator.Create(t.Context(), fixture, scope).Outcome != Valid || fixture.Name == "" {
			continue
		}
		labelled := func(key string) *resourceCheck {
			object := runtime.DeepCopyJSON(fixture.Object)
			put(object, manifest.Keys("metadata", "labels", key), "yes")
			c, _ := validator.checkFields(manifest.NewResource(object), schemas[0], scope)
			return c
		}
		for _, method := range []deploy.Method{deploy.Unknown, deploy.ClientSide, deploy.ServerSide} {
			before, after := labelled("old"), labelled("new")
			live := validator.liveObject(t.Context(), before, after, Sync{Method: method, Earlier: method})
			if live == nil {
				continue
			}
			merges++
			merged, err := live.merge(method, after.fixed)
			labels := manifest.Get[map[string]any](merged, "metadata", "labels")
			if err != nil || labels["old"] != nil || labels["new"] != "yes" {
				t.Errorf("%s %s by method %d: labels %v, error %v", fixture.Kind, fixture.Name, method, labels, err)
			} else if refusals := live.update(merged); len(refusals) > 0 && !reflect.DeepEqual(refusals, live.create(after.fixed)) {
				t.Errorf("%s %s by method %d: %v", fixture.Kind, fixture.Name, method, refusals)
			}
		}
	}
	if merges < 2*len(fixtures) {
		t.Errorf("only %d merges for %d fixtures", merges, len(fixtures))
	}
}
