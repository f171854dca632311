package schema_test

import (
	"bytes"
	"fmt"
	"os"
	"testing"

	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/validate/validatetest"
)

const bundleSize = 100

// bundle returns a file of CRDs, each in a group of its own.
func bundle(b *testing.B) []byte {
	b.Helper()
	crd, err := os.ReadFile("../validate/testdata/custom/crd.yaml")
	if err != nil {
		b.Fatal(err)
	}
	var all []byte
	for i := range bundleSize {
		all = fmt.Appendf(all, "---\n%s", bytes.ReplaceAll(crd, []byte("example.com"), fmt.Appendf(nil, "g%d.example.com", i)))
	}
	return all
}

func BenchmarkIndexFile(b *testing.B) {
	data := bundle(b)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		if found := schema.IndexFile("crds.yaml", data); len(found) != bundleSize {
			b.Fatalf("found %d CRDs", len(found))
		}
	}
}

func BenchmarkExport(b *testing.B) {
	definitions := schema.IndexFile("crds.yaml", bundle(b))
	catalog := validatetest.CatalogWithPins(b).WithRepository(schema.Repository{Deployed: func(schema.Kind) []*schema.Definition { return definitions }})
	for b.Loop() {
		if drift, err := catalog.Export(b.Context(), schema.ExportOptions{Out: b.TempDir()}); err != nil || len(drift.Added) < 2*bundleSize {
			b.Fatalf("added %d files: %v", len(drift.Added), err)
		}
	}
}
