package validatetest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/repo"
	"github.com/kubevet/kubevet/internal/schema"
)

// Catalog opens the catalog of a folder, with no network.
func Catalog(t testing.TB, dir string) *schema.Catalog {
	t.Helper()
	return open(t, dir, fetch.Options{Offline: true})
}

// CatalogWithPins opens a catalog that can be exported, as each pinned source is a stand-in with one kind.
func CatalogWithPins(t testing.TB) *schema.Catalog {
	t.Helper()
	const crd = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {group: %s, scope: Namespaced, names: {kind: %s},
		versions: [{name: v1, served: true, schema: {openAPIV3Schema: {type: object}}}]}}`
	files := map[string]string{
		"install.yaml":          fmt.Sprintf(crd, "argoproj.io", "Application"),
		"standard-install.yaml": fmt.Sprintf(crd, schema.GatewayGroup, "Gateway"),
		"swagger.json": `{"swagger": "2.0", "definitions": {"Namespace": {"properties": {"metadata": {"type": "object"}},
			"x-kubernetes-group-version-kind": [{"version": "v1", "kind": "Namespace"}]}}}`,
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, files[path.Base(r.URL.Path)]) }))
	t.Cleanup(proxy.Close)
	return open(t, t.TempDir(), fetch.Options{Proxies: []fetch.Proxy{{Spec: proxy.URL + "/{host}"}}})
}

func open(t testing.TB, dir string, network fetch.Options) *schema.Catalog {
	t.Helper()
	network.CacheDir = t.TempDir()
	fetcher, err := fetch.New(network)
	if err != nil {
		t.Fatal(err)
	}
	catalog, err := schema.Open(t.Context(), schema.Options{Fetcher: fetcher, Tree: repo.Open(dir)})
	if err == nil {
		err = catalog.Wait()
	}
	if err != nil {
		t.Fatal(err)
	}
	return catalog
}
