//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/repo"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/validate/sliptest"
)

const validateFixtures = "../validate/testdata/"

// slipped is a fixture with one change.
type slipped struct {
	from        *manifest.Resource
	description string
}

// makeSlips changes each fixture many times, the larger ones more. E2E_SEED and E2E_SLIPS vary the search.
func makeSlips(t *testing.T, fixtures, crds []*manifest.Resource, each int) ([]*manifest.Resource, []slipped) {
	t.Helper()
	fetcher, _ := fetch.New(fetch.Options{Offline: true})
	catalog, err := schema.Open(t.Context(), schema.Options{Fetcher: fetcher, Tree: repo.Open(t.TempDir())})
	if err != nil {
		t.Fatal(err)
	}
	var definitions []*schema.Definition
	for _, crd := range crds {
		definitions = append(definitions, schema.FromResource(crd.Name, crd))
	}
	seed, _ := strconv.ParseUint(os.Getenv("E2E_SEED"), 10, 64)
	asked, _ := strconv.Atoi(os.Getenv("E2E_SLIPS"))
	random := rand.New(rand.NewPCG(seed, 1))
	var resources []*manifest.Resource
	var slips []slipped
	for _, fixture := range fixtures {
		schemas, err := catalog.Lookup(t.Context(), schema.KindOf(fixture.APIVersion, fixture.Kind), definitions)
		if len(schemas) == 0 {
			t.Fatalf("no schema for %s: %v", fixture.Kind, err)
		}
		resources, slips = append(resources, fixture), append(slips, slipped{fixture, "unchanged"})
		for range cmp.Or(asked, each) * min(10, 1+len(fmt.Sprint(fixture.Object))/300) {
			object, description := sliptest.Slip(random, fixture.Object, schemas[0].Root)
			resources, slips = append(resources, manifest.NewResource(object)), append(slips, slipped{fixture, description})
		}
	}
	return resources, slips
}

// dependsOnCluster recognises refusals that come from a cluster's flags or contents, which kubevet leaves out.
func dependsOnCluster(refusal string) bool {
	for _, words := range []string{"failed to allocate IP", "provided port is not in the valid range", "not configured on this cluster", "not configured for dual-stack"} {
		if strings.Contains(refusal, words) {
			return true
		}
	}
	return false
}

// schemaAlone recognises the kinds that have no strategy in the library, or only part of their fields, and so get fewer checks than the server makes.
func schemaAlone(r *manifest.Resource) bool {
	return strings.HasSuffix(r.Kind, "Review") || r.Kind == "Binding" || r.Kind == "StorageVersionMigration" ||
		r.APIVersion == "resource.k8s.io/v1alpha3"
}

func TestValidateAgreesWithCreates(t *testing.T) {
	server := startAPIServer(t)
	// E2E_FIXTURES names another folder with the same layout.
	fixtures := cmp.Or(os.Getenv("E2E_FIXTURES"), validateFixtures)
	crds := sliptest.Load(t, fixtures+"custom/crd.yaml")
	server.mustCreate(t, crds...)
	resources, slips := makeSlips(t, append(sliptest.Load(t, fixtures+"builtin/*.yaml"), sliptest.Load(t, fixtures+"custom/widgets.yaml")...), crds, 25)
	dir := t.TempDir()
	writeObjects(t, filepath.Join(dir, "crds"), crds)
	writeObjects(t, filepath.Join(dir, "cases"), resources)
	found := errorsByFile(t, dir, "--plain", "cases")

	compared, refused := 0, 0
	for i, r := range resources {
		if r.Kind == "Binding" {
			continue // it needs a pod to bind
		}
		refusal, ours := server.create(t, r, true), found[fmt.Sprintf("cases/%d.json", i)]
		if dependsOnCluster(refusal) || schemaAlone(r) && strings.HasPrefix(refusal, "422") {
			continue
		}
		compared++
		name := fmt.Sprintf("%s %s %s, %.300s", r.APIVersion, r.Kind, slips[i].from.Name, slips[i].description)
		switch {
		case refusal == "" && len(ours) > 0:
			t.Errorf("false alarm: %s\n\t%s: %.300s", name, ours[0].Path, ours[0].Message)
		case refusal != "" && len(ours) == 0:
			t.Errorf("missed: %s\n\t%.400s", name, refusal)
		case refusal != "":
			refused++
			changed, _, _ := strings.Cut(slips[i].description, ": ")
			if len(ours) > 1 || !strings.HasPrefix(ours[0].Path, changed) && !strings.HasPrefix(changed, ours[0].Path+".") || strings.HasPrefix(changed, ours[0].Path+".") && strings.Contains(slips[i].description, "set to") {
				var l []string
				for _, o := range ours { l = append(l, fmt.Sprintf("%s: %.90s", o.Path, o.Message)) }
				fmt.Printf("PLACE %.200s => %q\n", name, l)
			}
		}
	}
	t.Logf("compared %d resources, of which both refused %d", compared, refused)
	if refused < compared/5 || refused > compared*4/5 {
		t.Errorf("the slips are one-sided")
	}
}
