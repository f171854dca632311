package kustomize

import (
	"reflect"
	"testing"

	"github.com/kubevet/kubevet/internal/helm"
	"github.com/kubevet/kubevet/internal/recent"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
)

func TestOneBuildLeavesNothingForTheNext(t *testing.T) {
	tree := repo.Open(t.TempDir()).With(repo.Edits{
		"base/kustomization.yaml":            {Data: []byte("resources: [pod.yaml]\nimages: [{name: web, newTag: base}]\ncommonAnnotations: {from: base}\nhelmCharts: [{name: app}]")},
		"base/pod.yaml":                      {Data: []byte("{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: web, image: web}]}}")},
		"base/charts/app/Chart.yaml":         {Data: []byte("{apiVersion: v2, name: app, version: 1.0.0}")},
		"base/charts/app/values.yaml":        {Data: []byte("{}")},
		"base/charts/app/templates/map.yaml": {Data: []byte("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: in-{{ .Release.Namespace }} }")},
		"shop/kustomization.yaml":            {Data: []byte("namespace: shop\nresources: [../base]")},
		"bank/kustomization.yaml":            {Data: []byte("namespace: bank\nresources: [../base]")},
	})
	overrides := recipe.Overrides{Images: []string{"web:override"}, CommonAnnotations: map[string]string{"also": "override"}}
	cluster, cache := recipe.Cluster{KubeVersion: "v1.33.7"}, new(recent.Cache)
	for _, target := range []recipe.Kustomize{{Dir: "shop"}, {Dir: "base", Overrides: overrides}, {Dir: "bank"}, {Dir: "base"}} {
		got, gotErr := Build(target, helm.Env{Tree: tree, Cluster: cluster, Cache: cache})
		want, wantErr := Build(target, helm.Env{Tree: tree, Cluster: cluster})
		if gotErr != nil || wantErr != nil || !reflect.DeepEqual(got.Resources, want.Resources) {
			t.Errorf("%s:\n got %s, %v\nwant %s, %v", target.Dir, got.Resources, gotErr, want.Resources, wantErr)
		}
	}
}
