//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/validate/validatetest"
)

const validateFixtures = "../validate/testdata/"

// makeMutants changes each fixture many times. E2E_SEED and E2E_MUTANTS vary the search.
func makeMutants(t *testing.T, each int, fixtures, crds []*manifest.Resource) []validatetest.Mutant {
	t.Helper()
	seed, _ := strconv.ParseUint(os.Getenv("E2E_SEED"), 10, 64)
	asked, _ := strconv.Atoi(os.Getenv("E2E_MUTANTS"))
	return validatetest.Mutants(t, seed, cmp.Or(asked, each), fixtures, crds)
}

func resourcesIn(mutants []validatetest.Mutant) []*manifest.Resource {
	resources := make([]*manifest.Resource, len(mutants))
	for i, mutant := range mutants {
		resources[i] = mutant.Resource
	}
	return resources
}

func caseFile(i int) string { return fmt.Sprintf("cases/%d.json", i) }

func holdsAny(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// dependsOnCluster recognises refusals that come from a cluster's flags or contents, which kubevet leaves out.
func dependsOnCluster(refusal string) bool {
	return holdsAny(refusal, "failed to allocate IP", "provided port is not in the valid range", "not configured on this cluster", "not configured for dual-stack",
		// Fields behind the gates that this server has on, and clusters have off.
		"olumeAttributesClassName", "resources.claims", "spec.resourceClaims", "deviceSelector.selectors", "deviceSelector.deviceClassName") ||
		strings.Contains(refusal, " Lease.") && holdsAny(refusal, "spec.preferredHolder", "spec.strategy") ||
		strings.Contains(refusal, ".resource.k8s.io") && holdsAny(refusal, "taints[", "olerations")
}

// schemaAlone recognises the kinds for which the library has no strategy, and which so get fewer checks than the server makes.
func schemaAlone(r *manifest.Resource) bool {
	return strings.HasSuffix(r.Kind, "Review") || r.Kind == "Binding" || r.Kind == "StorageVersionMigration" ||
		r.APIVersion == "resource.k8s.io/v1alpha3" && r.Kind != "DeviceTaintRule"
}

// isKnownToDiffer recognises the differences that docs/schemas.md lists.
func isKnownToDiffer(mutant validatetest.Mutant, refusal string, ours []finding.Finding) bool {
	switch {
	case refusal != "":
		return schemaAlone(mutant.From) && !strings.Contains(refusal, "cannot be handled as") ||
			holdsAny(mutant.Kind, "ReplicationController", "DeviceClass") && strings.Contains(refusal, "metadata.generateName")
	case len(ours) == 0:
		return false
	}
	return schemaAlone(mutant.From) && (ours[0].Rule == finding.MissingField || strings.HasPrefix(ours[0].Path, "metadata.")) ||
		ours[0].Message == "must be a string, not a list" && strings.HasPrefix(mutant.What, "set to []")
}

// isOnChange reports whether a finding is on the changed value, inside it or, for a key that is gone, beside it.
func isOnChange(mutant validatetest.Mutant, found finding.Finding) bool {
	at := mutant.At
	if mutant.What == "misspelt" || mutant.What == "dropped" {
		at = at[:len(at)-1]
	}
	return strings.HasPrefix(found.Path, at.String())
}

func TestValidateAgreesWithCreates(t *testing.T) {
	server := startAPIServer(t)
	crds := validatetest.Load(t, validateFixtures+"custom/crd.yaml")
	server.mustCreate(t, crds...)
	mutants := makeMutants(t, 25, append(server.builtInFixtures(t), validatetest.Load(t, validateFixtures+"custom/widgets.yaml")...), crds)
	dir := t.TempDir()
	writeObjects(t, filepath.Join(dir, "crds"), crds)
	writeObjects(t, filepath.Join(dir, "cases"), resourcesIn(mutants))
	found := errorsByFile(t, dir, "--plain", "cases")

	var compared, refused, single, placed int
	accepts, refuses := map[schema.Kind]bool{}, map[schema.Kind]bool{}
	for i, mutant := range mutants {
		refusal, ours := server.create(t, mutant.Resource, true), found[caseFile(i)]
		if mutant.Kind == "Binding" && strings.HasPrefix(refusal, "404") {
			refusal = "" // the server got as far as looking for the pod
		}
		if dependsOnCluster(refusal) || isKnownToDiffer(mutant, refusal, ours) {
			continue
		}
		compared++
		switch kind := schema.KindOf(mutant.APIVersion, mutant.Kind); {
		case refusal == "" && len(ours) > 0:
			t.Errorf("false alarm: %s\n\t%s: %.300s", mutant, ours[0].Path, ours[0].Message)
		case refusal != "" && len(ours) == 0:
			t.Errorf("missed: %s\n\t%.400s", mutant, refusal)
		case refusal == "":
			accepts[kind] = true
		default:
			refuses[kind] = true
			if refused++; len(ours) == 1 {
				single++
			}
			if slices.ContainsFunc(ours, func(one finding.Finding) bool { return isOnChange(mutant, one) }) {
				placed++
			}
		}
	}
	kinds, err := validatetest.Catalog(t, dir).BuiltInKinds()
	if err != nil {
		t.Fatal(err)
	}
	kinds = slices.DeleteFunc(kinds, func(kind schema.Kind) bool { return server.hasDropped(t, kind) })
	for _, kind := range kinds {
		if !accepts[kind] || !refuses[kind] {
			t.Errorf("%s is not covered: both accepted one: %t; both refused one: %t", kind, accepts[kind], refuses[kind])
		}
	}
	t.Logf("compared %d of %d resources, of %d built-in kinds; both refused %d: %d with one finding, %d on the changed field", compared, len(mutants), len(kinds), refused, single, placed)
	if compared*100 < len(mutants)*97 {
		t.Error("more than 3% were left out as depending on the cluster or known to differ")
	}
	// The rest break a rule between two fields, where either can be blamed.
	if single*100 < refused*95 || placed*100 < refused*96 {
		t.Error("too few changes give one finding, or one on the changed field")
	}
}
