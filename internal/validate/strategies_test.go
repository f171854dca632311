package validate

import (
	"testing"

	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/validate/builtin"
	"github.com/kubevet/kubevet/internal/validate/validatetest"
)

func TestEveryBuiltInKindHasAStrategyOrAReason(t *testing.T) {
	const (
		request = "it is a request, which the server answers and never stores"
		dropped = "the library has dropped this alpha version"
	)
	reasons := map[string]string{
		"v1/Binding": request,
		"authentication.k8s.io/v1/SelfSubjectReview":               request,
		"authentication.k8s.io/v1/TokenReview":                     request,
		"authorization.k8s.io/v1/LocalSubjectAccessReview":         request,
		"authorization.k8s.io/v1/SelfSubjectAccessReview":          request,
		"authorization.k8s.io/v1/SelfSubjectRulesReview":           request,
		"authorization.k8s.io/v1/SubjectAccessReview":              request,
		"resource.k8s.io/v1alpha3/DeviceClass":                     dropped,
		"resource.k8s.io/v1alpha3/ResourceClaim":                   dropped,
		"resource.k8s.io/v1alpha3/ResourceClaimTemplate":           dropped,
		"resource.k8s.io/v1alpha3/ResourceSlice":                   dropped,
		"storagemigration.k8s.io/v1alpha1/StorageVersionMigration": dropped,
	}
	catalog := validatetest.Catalog(t, t.TempDir())
	kinds, err := catalog.BuiltInKinds()
	if err != nil {
		t.Fatal(err)
	}
	server, err := builtin.New(catalog.Release())
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range kinds {
		if hasStrategy, reason := server.Kind(kind) != nil, reasons[kind.String()]; hasStrategy == (reason != "") {
			t.Errorf("%s: has a strategy: %t; reason for none: %q", kind, hasStrategy, reason)
		}
		delete(reasons, kind.String())
	}
	for kind := range reasons {
		t.Errorf("%s is listed, but is no built-in kind", kind)
	}
}

func TestEveryBuiltInKindHasAValidFixture(t *testing.T) {
	catalog := validatetest.Catalog(t, t.TempDir())
	validator, covered := New(catalog, Options{}), map[schema.Kind]bool{}
	for _, fixture := range validatetest.Load(t, "testdata/builtin/*.yaml") {
		covered[schema.KindOf(fixture.APIVersion, fixture.Kind)] = true
		if verdict := validator.Create(t.Context(), fixture, Scope{}); verdict.Outcome != Valid {
			t.Errorf("%s %s: %+v", fixture.Kind, fixture.Name, verdict)
		}
	}
	kinds, err := catalog.BuiltInKinds()
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range kinds {
		if !covered[kind] {
			t.Errorf("%s has no fixture", kind)
		}
	}
}
