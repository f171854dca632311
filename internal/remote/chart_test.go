package remote

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	helmyaml "sigs.k8s.io/yaml"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/recipe"
)

func chartRef(repository, version string) Ref {
	return Ref{Chart: recipe.Chart{Repository: repository, Name: "web", Version: version}}
}

func charts(versions ...string) map[string]string {
	files := map[string]string{}
	for _, version := range versions {
		files["charts.example.com/stable/"+version+"/Chart.yaml"] = "name: web\nversion: " + version
	}
	return files
}

func wantVersion(t *testing.T, store *Store, ref Ref, want string) {
	t.Helper()
	dir := t.TempDir()
	err := unpack([]byte(read(t, store, ref, "")), dir)
	if got, _ := os.ReadFile(dir + "/web/Chart.yaml"); string(got) != "name: web\nversion: "+want {
		t.Errorf("%s is %q (%v), want %s", ref, got, err, want)
	}
}

func TestChartVersions(t *testing.T) {
	w := newWorld(t, charts("1.2.0", "1.10.0", "1.9.0", "2.0.0+build", "3.0.0-rc.1"))
	registry := strings.Replace(w.url, "http", "oci", 1)
	for _, through := range []struct{ repository, proxy string }{
		{"https://charts.example.com/stable/", w.url + "/{host}"},
		{"oci://charts.example.com/stable", w.url + "/{host}"},
		{"oci://other.example.com/stable", "oci://other.example.com=" + registry + "/charts.example.com"},
		{registry + "/charts.example.com/stable", w.url + "/{host}"},
	} {
		for run := range 2 {
			store, before := w.run(through.proxy), len(w.Requests())
			for asked, want := range map[string]string{
				"1.2.0": "1.2.0", "1.x": "1.10.0", ">=1.0.0 <1.10.0": "1.9.0", "": "2.0.0+build", "2.0.0+build": "2.0.0+build", ">0.0.0-0": "3.0.0-rc.1",
			} {
				wantVersion(t, store, chartRef(through.repository, asked), want)
			}
			if again := w.Requests()[before:]; run == 1 && len(again) > 0 {
				t.Errorf("a second run asked for %v", again)
			}
		}
		wantError(t, w.run(through.proxy), chartRef(through.repository, "^4"), fetch.ErrNotFound, "newest is 3.0.0-rc.1")
	}
	wantError(t, w.run(), Ref{Chart: recipe.Chart{Repository: "https://charts.example.com/stable", Name: "typo"}}, fetch.ErrNotFound, "chart typo from")
	wantError(t, w.run(), chartRef("s3://bucket", ""), ErrUnsupported, "plugin")
}

func TestAReleaseNewerThanTheCachedIndexIsFound(t *testing.T) {
	w := newWorld(t, charts("1.0.0"))
	wantVersion(t, w.run(), chartRef("https://charts.example.com/stable", "1.0.0"), "1.0.0")
	w.add(charts("1.1.0"))
	wantVersion(t, w.run(), chartRef("https://charts.example.com/stable", "1.1.0"), "1.1.0")
}

func TestURLsInAnIndexGoThroughTheProxy(t *testing.T) {
	w := newWorld(t, charts("1.0.0", "2.0.0"))
	w.add(map[string]string{"pages.example.com/index.yaml": `entries:
  web:
  - {version: 1.0.0, urls: ["https://charts.example.com/stable/web-1.0.0.tgz"]}
  - {version: 2.0.0, urls: ["oci://charts.example.com/stable/web:2.0.0"]}
`})
	wantError(t, w.run("https://pages.example.com="+w.url+"/pages.example.com"), chartRef("https://pages.example.com", "1.0.0"), fetch.ErrUnmapped, "https://charts.example.com=")
	for _, version := range []string{"1.0.0", "2.0.0"} {
		wantVersion(t, w.run(), chartRef("https://pages.example.com", version), version)
	}
}

func TestARegistryCannotSwapContent(t *testing.T) {
	w := newWorld(t, charts("1.0.0"))
	wrong := "sha256:" + strings.Repeat("0", 64)
	swapping := listen(t, http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/blobs/") {
			_, _ = io.WriteString(out, archiveOf(t, file("web/Chart.yaml", "")))
			return
		}
		r.URL.Path = strings.Replace(r.URL.Path, wrong, "1.0.0", 1)
		w.ServeHTTP(out, r)
	}))
	for _, version := range []string{"1.0.0", "1.0.0@" + wrong} {
		wantError(t, w.run(swapping+"/{host}"), chartRef("oci://charts.example.com/stable", version), fetch.ErrWrongContent, "its digest is")
	}
}

func randomIndex(random *rand.Rand, names []string, releases int) map[string]any {
	descriptions := []string{"plain", "web:\n- version: 9.9.9\n\n# text\nentries:\n", strings.Repeat("folded web: ", 20)}
	entries := map[string]any{}
	for _, name := range names {
		var list []any
		for range 1 + random.IntN(releases) {
			version := fmt.Sprint(random.IntN(9), ".", random.IntN(20))
			list = append(list, map[string]any{"description": descriptions[random.IntN(3)], "version": version, "urls": []string{name + version}})
		}
		entries[name] = list
	}
	return map[string]any{"apiVersion": "v1", "entries": entries, "generated": "now"}
}

func TestReadingOneChartEqualsParsingTheWholeIndex(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	names := []string{"web", "web-admin", "a-web", "true", "123", "generated"}
	for range 30 {
		index := randomIndex(random, slices.DeleteFunc(slices.Clone(names), func(string) bool { return random.IntN(3) == 0 }), 4)
		for _, marshal := range []func(any) ([]byte, error){helmyaml.Marshal, yaml.Marshal, json.Marshal} {
			text, err := marshal(index)
			var whole chartIndex
			if err != nil || helmyaml.Unmarshal(text, &whole) != nil || verifyIndex(text) != nil {
				t.Fatalf("%v in\n%s", err, text)
			}
			for _, name := range names {
				for _, saved := range []string{string(text), "\ufeff" + strings.ReplaceAll(string(text), "\n", "\r\n")} {
					if got, err := readReleases([]byte(saved), name, ">1"); err != nil || !reflect.DeepEqual(got, whole.Entries[name]) {
						t.Fatalf("%s: got %v, %v from\n%s", name, got, err, saved)
					}
					for _, wanted := range whole.Entries[name] {
						got, err := readReleases([]byte(saved), name, wanted.Version)
						if err != nil || !slices.ContainsFunc(got, func(r release) bool { return reflect.DeepEqual(r, wanted) }) {
							t.Fatalf("%s %s: got %v, %v from\n%s", name, wanted.Version, got, err, saved)
						}
					}
				}
			}
		}
	}
}

func TestAnIndexWithAliasesIsParsedWhole(t *testing.T) {
	got, err := readReleases([]byte("entries:\n  old: &same\n  - {version: 1.10, urls: [a]}\n  web: *same\n"), "web", "1.10")
	if err != nil || !reflect.DeepEqual(got, []release{{"1.10", []string{"a"}}}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func BenchmarkLargeIndex(b *testing.B) {
	var names []string
	for i := range 200 {
		names = append(names, fmt.Sprint("chart-", i))
	}
	index, err := yaml.Marshal(randomIndex(rand.New(rand.NewPCG(1, 2)), names, 1000))
	if err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(len(index)))
	for b.Loop() {
		if _, err := readReleases(index, "chart-100", "1.1"); err != nil {
			b.Fatal(err)
		}
	}
}
