//go:build e2e

package e2e

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/validate/validatetest"
)

func sharedPath(name string) string { return filepath.Join(os.Getenv("E2E_SHARED"), name) }

func putFile(t testing.TB, dir, name, text string) {
	t.Helper()
	name = filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(text), 0o666)); err != nil {
		t.Fatal(err)
	}
}

func wordsOf(findings []finding.Finding) string {
	var lines []string
	for _, found := range findings {
		lines = append(lines, fmt.Sprintf("%s %s: %s", found.Rule, found.Path, found.Message))
	}
	return strings.Join(lines, "\n")
}

// wantCatalogToMatchCRDs checks the folder cases with the folder crds, then with the catalog that export writes in its place.
func wantCatalogToMatchCRDs(t *testing.T, dir string, export func()) (byCatalog map[string][]finding.Finding) {
	t.Helper()
	byCRDs := errorsByFile(t, dir, "--plain", "--require-schemas", "cases")
	export()
	if err := os.RemoveAll(filepath.Join(dir, "crds")); err != nil {
		t.Fatal(err)
	}
	commitAll(t, dir)
	byCatalog = errorsByFile(t, dir, "--plain", "--require-schemas", "cases")
	both := maps.Clone(byCRDs)
	maps.Copy(both, byCatalog)
	for _, file := range slices.Sorted(maps.Keys(both)) {
		if want, got := wordsOf(byCRDs[file]), wordsOf(byCatalog[file]); got != want {
			t.Errorf("%s: the catalog gives\n%s\nand the CRD\n%s", file, got, want)
		}
	}
	t.Logf("the CRDs refuse %d files and the catalog %d", len(byCRDs), len(byCatalog))
	return byCatalog
}

func TestCatalogFromClusterGivesTheVerdictsOfItsCRDs(t *testing.T) {
	const fillers = 60 // more than one page
	crds := validatetest.Load(t, validateFixtures+"custom/crd.yaml")
	cases := resourcesIn(makeMutants(t, 100, validatetest.Load(t, validateFixtures+"custom/widgets.yaml"), crds))
	for i := range fillers {
		crds = append(crds, manifest.NewResource(objectOf(t, fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
			metadata: {name: dials.g%d.example.com}, spec: {group: g%[1]d.example.com, scope: Cluster, names: {kind: Dial, plural: dials},
			versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {
			level: {type: integer, x-kubernetes-validations: [{rule: self < %[1]d}]}}}}}]}}`, i))))
		cases = append(cases, manifest.NewResource(objectOf(t, fmt.Sprintf("{apiVersion: g%d.example.com/v1, kind: Dial, metadata: {name: one}, level: %d}", i, fillers/2-1))))
	}
	server, dir := startAPIServer(t), t.TempDir()
	server.mustCreate(t, crds...)
	writeObjects(t, filepath.Join(dir, "crds"), crds)
	writeObjects(t, filepath.Join(dir, "cases"), cases)
	// An empty folder, so that the CRDs can come only from the cluster.
	elsewhere, export := t.TempDir(), []string{"schemas", "--from-cluster", "--kubeconfig", server.kubeconfig, "--out", filepath.Join(dir, "schemas")}
	found := wantCatalogToMatchCRDs(t, dir, func() { runWithProxy(t, elsewhere, export...) })
	for i := range fillers {
		if got := wordsOf(found[caseFile(len(cases)-fillers+i)]); i < fillers/2 && !strings.HasPrefix(got, "cel-rule level") || i >= fillers/2 && got != "" {
			t.Errorf("dial %d: got %q", i, got)
		}
	}

	if stdout, code := runWithProxy(t, elsewhere, append(export, "--check")...); code != 0 {
		t.Errorf("a fresh catalog has drifted:\n%s", stdout)
	}
	server.mustCreate(t, validatetest.Load(t, sharedPath("samples/awxmeshingress-crd.yaml"))...)
	if stdout, code := runWithProxy(t, elsewhere, append(export, "--check")...); code != 1 || !strings.Contains(string(stdout), "awx.ansible.com/awxmeshingress_v1alpha1.json") {
		t.Errorf("a new CRD gives exit code %d and:\n%s", code, stdout)
	}
}

// unpackVerdictSet writes the folders crds and cases, and returns the cases that the server accepts.
func unpackVerdictSet(t *testing.T, dir string) (accepted []string) {
	t.Helper()
	file, err := os.Open(sharedPath("sets/verdicts.jsonl.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	for i, rows := 0, json.NewDecoder(unzipped); ; i++ {
		var row struct{ CRD, YAML, Verdict string }
		switch err := rows.Decode(&row); {
		case errors.Is(err, io.EOF):
			return accepted
		case err != nil:
			t.Fatal(err)
		case row.CRD != "":
			putFile(t, dir, fmt.Sprintf("crds/%d.yaml", i), row.CRD)
		default:
			name := fmt.Sprintf("cases/%d.yaml", i)
			if putFile(t, dir, name, row.YAML); row.Verdict == "accept" {
				accepted = append(accepted, name)
			}
		}
	}
}

func TestCatalogOfTheVerdictSetSuitsKubeconform(t *testing.T) {
	dir := t.TempDir()
	accepted := unpackVerdictSet(t, dir)
	wantCatalogToMatchCRDs(t, dir, func() { runWithProxy(t, dir, "schemas", "--out", "schemas") })

	// It exits with 1 on the cases that are meant to fail.
	output, failure := newRenderBench(t).run(dir, "kubeconform", "-strict", "-verbose", "-output", "json",
		"-schema-location", "schemas/{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json", "cases")
	var report struct {
		Resources []struct{ Filename, Kind, Status, Msg string }
	}
	if err := json.Unmarshal(output, &report); err != nil {
		t.Fatal(err, failure)
	}
	passed, caught := 0, 0
	for _, result := range report.Resources {
		switch isAccepted := slices.Contains(accepted, result.Filename); {
		case isAccepted && result.Status == "statusValid":
			passed++
		case isAccepted:
			t.Errorf("kubeconform rejects %s, a %s: %.400s", result.Filename, result.Kind, result.Msg)
		case result.Status != "statusValid":
			caught++
		}
	}
	refused := len(report.Resources) - len(accepted)
	t.Logf("kubeconform passes %d of %d accepted cases, and catches %d of %d refused ones", passed, len(accepted), caught, refused)
	if passed < len(accepted) || caught*2 < refused {
		t.Error("the catalog is too strict or too lax for kubeconform")
	}
}
