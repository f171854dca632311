package kustomize

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/helm"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
)

func buildFiles(t testing.TB, root, kustomization, resources string) [][]byte {
	tree := repo.Open(root).With(repo.Edits{"kustomization.yaml": {Data: []byte(kustomization)}, "all.yaml": {Data: []byte(resources)}})
	output, err := Build(recipe.Kustomize{Dir: "."}, helm.Env{Tree: tree})
	if err != nil {
		t.Fatal(err)
	}
	return output.Resources
}

// kustomize keeps the quotes of a value that it replaces, so this count reaches the cluster as a string.
func TestValuesAreThoseThatKustomizePrints(t *testing.T) {
	got := buildFiles(t, t.TempDir(), "resources: [all.yaml]\nreplicas: [{name: quoted, count: 2}, {name: plain, count: 2}]\n",
		"{apiVersion: apps/v1, kind: Deployment, metadata: {name: plain}, spec: {replicas: 1}}\n---\n"+
			"apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: quoted}\nspec:\n  replicas: \"1\"\n")
	for i, want := range []string{`"replicas":2`, `"replicas":"2"`} {
		if !strings.Contains(string(got[i]), want) {
			t.Errorf("%s lacks %s", got[i], want)
		}
	}
}

// BenchmarkBuild builds an overlay that patches 50 Services.
func BenchmarkBuild(b *testing.B) {
	var resources strings.Builder
	for n := range 50 {
		fmt.Fprintf(&resources, "---\napiVersion: v1\nkind: Service\nmetadata:\n  name: web-%d\nspec:\n  ports:\n  - port: 80\n", n)
	}
	root := b.TempDir()
	for b.Loop() {
		buildFiles(b, root, "namespace: shop\nresources: [all.yaml]\npatches: [{target: {kind: Service}, patch: '- {op: add, path: /spec/type, value: NodePort}'}]\n", resources.String())
	}
}
