package validate

import (
	"fmt"
	"path/filepath"
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/validate/validatetest"
)

// summary is a verdict without the name of its schema.
func summary(verdict Verdict) string {
	text := fmt.Sprint(verdict.Outcome, verdict.ClusterScoped, verdict.Err)
	for _, problem := range verdict.Problems {
		text += fmt.Sprintf("\n%s %s %s: %s", problem.Severity, problem.Rule, problem.Path, problem.Message)
	}
	return text
}

func TestCatalogGivesTheVerdictOfItsCRD(t *testing.T) {
	crds := validatetest.Load(t, "testdata/custom/crd.yaml")
	root, definitions := t.TempDir(), validatetest.Definitions(crds)
	repository := schema.Repository{Deployed: func(schema.Kind) []*schema.Definition { return definitions }}
	if _, err := validatetest.CatalogWithPins(t).WithRepository(repository).Export(t.Context(), schema.ExportOptions{Out: filepath.Join(root, "schemas")}); err != nil {
		t.Fatal(err)
	}
	byCRD, byCatalog := New(validatetest.Catalog(t, t.TempDir()).WithRepository(repository), Options{}), New(validatetest.Catalog(t, root), Options{})
	outcomes := map[Outcome]int{}
	for _, mutant := range validatetest.Mutants(t, 1, 400, validatetest.Load(t, "testdata/custom/widgets.yaml"), crds) {
		want, got := byCRD.Create(t.Context(), mutant.Resource, Scope{}), byCatalog.Create(t.Context(), mutant.Resource, Scope{})
		if outcomes[want.Outcome]++; summary(got) != summary(want) {
			t.Errorf("%s\nthe catalog gives %s\nthe CRD gives %s", mutant, summary(got), summary(want))
		}
	}
	if outcomes[Valid] < 100 || outcomes[Invalid] < 100 || outcomes[Unchecked] > 0 {
		t.Errorf("the mutants are one-sided: %v", outcomes)
	}
}

// Targets share resources and the validator remembers what passed, so neither may show in a verdict.
func TestJudgingChangesNothing(t *testing.T) {
	crds := validatetest.Load(t, "testdata/custom/crd.yaml")
	fixtures := append(validatetest.Load(t, "testdata/builtin/*.yaml"), validatetest.Load(t, "testdata/custom/widgets.yaml")...)
	validator, scope := New(validatetest.Catalog(t, t.TempDir()), Options{}), Scope{CRDs: validatetest.Definitions(crds)}
	for _, mutant := range validatetest.Mutants(t, 2, 8, fixtures, crds) {
		before := runtime.DeepCopyJSON(mutant.Object)
		first := summary(validator.Create(t.Context(), mutant.Resource, scope))
		for _, method := range []deploy.Method{deploy.Unknown, deploy.ClientSide, deploy.ServerSide, deploy.Replace} {
			validator.Update(t.Context(), mutant.From, mutant.Resource, scope, Sync{Method: method, Earlier: method})
		}
		if again := summary(validator.Create(t.Context(), mutant.Resource, scope)); again != first {
			t.Errorf("%s\nfirst %s\nthen %s", mutant, first, again)
		}
		if !reflect.DeepEqual(mutant.Object, before) {
			t.Errorf("%s: the resource was changed", mutant)
		}
	}
}
