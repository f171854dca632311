package validate

import (
	"testing"

	"github.com/kubevet/kubevet/internal/validate/validatetest"
)

// The Widget is the same each time, so this is the cost once its CEL rules are remembered to pass.
func BenchmarkCreate(b *testing.B) {
	validator := New(validatetest.Catalog(b, b.TempDir()), Options{})
	scope := Scope{CRDs: validatetest.Definitions(validatetest.Load(b, "testdata/custom/crd.yaml"))}
	for _, kind := range []string{"ConfigMap", "Service", "Deployment", "Widget"} {
		b.Run(kind, func(b *testing.B) {
			fixture := fixtureOf(b, kind)
			b.ReportAllocs()
			for b.Loop() {
				if verdict := validator.Create(b.Context(), fixture, scope); verdict.Outcome != Valid {
					b.Fatal(verdict)
				}
			}
		})
	}
}
