package discover

import (
	"fmt"
	"testing"

	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/repo"
	"github.com/kubevet/kubevet/internal/secret"
)

// BenchmarkFind plans 200 bases with five overlays each.
func BenchmarkFind(b *testing.B) {
	files := repo.Edits{}
	for app := range 200 {
		files[fmt.Sprint(app, "/base/kustomization.yaml")] = repo.Edit{Data: []byte("resources: [map.yaml]\n")}
		files[fmt.Sprint(app, "/base/map.yaml")] = repo.Edit{Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: map}}\n")}
		for overlay := range 5 {
			files[fmt.Sprint(app, "/", overlay, "/kustomization.yaml")] = repo.Edit{Data: []byte("resources: [../base]\nnamespace: shop\n")}
		}
	}
	tree := repo.Open(b.TempDir()).With(files)
	for b.Loop() {
		if plan := Find(render.NewRenderer(b.Context(), render.NewPool(nil, 0), inputs.NewIndex(tree, []string{"."}, nil), new(secret.Gate), nil), Options{}); len(plan.Selected) != 1000 {
			b.Fatalf("found %d targets", len(plan.Selected))
		}
	}
}
