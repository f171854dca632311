package helm_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/helm"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/remote"
	"github.com/kubevet/kubevet/internal/repo"
)

type files = map[string]string

func metadata(name string) string { return "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n" }

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

// treeOf holds the files, and a bare chart in app/ unless they have their own. A content of "-> x" is a link.
func treeOf(t testing.TB, contents files) *repo.Tree {
	t.Helper()
	edits := repo.Edits{"app/Chart.yaml": {Data: []byte(metadata("app"))}}
	for name, text := range contents {
		destination, isLink := strings.CutPrefix(text, "-> ")
		edits[name] = repo.Edit{Data: []byte(destination), IsLink: isLink}
	}
	return repo.Open(t.TempDir()).With(edits)
}

func archiveOf(t *testing.T, name string, contents files) string {
	t.Helper()
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for file, text := range contents {
		err := archive.WriteHeader(&tar.Header{Name: name + "/" + file, Size: int64(len(text))})
		_, writeErr := archive.Write([]byte(text))
		if err := errors.Join(err, writeErr); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(archive.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

var errNotYet = errors.New("not fetched yet")

// shelf answers downloads by chart name or URL, and records what was asked for.
type shelf struct {
	dir   string
	holds files
	asked []remote.Ref
}

func (s *shelf) download(ref remote.Ref) (remote.Local, error) {
	s.asked = append(s.asked, ref)
	data, held := s.holds[ref.Chart.Name+ref.URL]
	if !held {
		return remote.Local{}, errNotYet
	}
	return remote.Local{Root: s.dir, Path: "download"}, os.WriteFile(filepath.Join(s.dir, "download"), []byte(data), 0o600)
}

func render(t *testing.T, contents files, chart recipe.Helm) (helm.Output, error) {
	t.Helper()
	chart.Dir = "app"
	return helm.Render(chart, helm.Env{Tree: treeOf(t, contents), Download: (&shelf{}).download,
		Cluster: recipe.Cluster{KubeVersion: "v1.33.7", APIVersions: []string{"example.com/v1/Widget"}}})
}

func objects(t *testing.T, output helm.Output, err error) []*manifest.Resource {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	var resources []*manifest.Resource
	for _, document := range output.Documents {
		for _, parsed := range manifest.Parse(document.Text) {
			resources = append(resources, parsed.Resources()...)
		}
	}
	return resources
}

func wantNames(t *testing.T, output helm.Output, err error, want string) {
	t.Helper()
	var names []string
	for _, resource := range objects(t, output, err) {
		names = append(names, resource.Name)
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("rendered %q, want %q", got, want)
	}
}

func TestOrderAndWhatIsLeftOut(t *testing.T) {
	hook := func(name, event string) string {
		return configMap(name) + "  annotations: {helm.sh/hook: " + event + "}\n"
	}
	chart := files{
		"app/.helmignore":           "*.bak\n",
		"app/crds/widget.yaml":      "kind: CustomResourceDefinition\nmetadata: {name: crd}",
		"app/templates/a.yaml":      hook("hook", "pre-install") + "---\n" + configMap("map"),
		"app/templates/b.yaml":      "\uFEFFkind: Namespace\r\nmetadata: {name: namespace}\r\n",
		"app/templates/old.bak":     "{{ broken",
		"app/templates/.swap":       "{{ broken",
		"app/templates/NOTES.txt":   "Thanks: [",
		"app/templates/tests/t.yml": hook("test", "test"),
	}
	for want, options := range map[string]recipe.Helm{
		"crd namespace map hook test": {},
		"namespace map hook":          {SkipCRDs: true, SkipTests: true},
		"crd namespace map":           {SkipHooks: true},
	} {
		output, err := render(t, chart, options)
		wantNames(t, output, err, want)
	}
}

func TestWhatTemplatesSee(t *testing.T) {
	for _, c := range []struct {
		action, want string
		options      recipe.Helm
		random       bool
	}{
		{action: `{{ .Release.Name }} {{ .Release.Namespace }} {{ .Release.IsInstall }}`, want: "release-name default true"},
		{action: `{{ .Capabilities.KubeVersion.GitVersion }} {{ .Capabilities.HelmVersion.Version }}`, want: "v1.33.7 v3.19.4"},
		{action: `{{ .Capabilities.KubeVersion }}`, want: "v1.30", options: recipe.Helm{Cluster: recipe.Cluster{KubeVersion: "1.30"}}},
		{action: `{{ .Capabilities.APIVersions.Has "example.com/v1/Widget" }} {{ .Capabilities.APIVersions.Has "apps/v1" }}`, want: "true true"},
		{action: `[{{ getHostByName "localhost" }}]`, want: "[]"},
		{action: `{{ lookup "v1" "Secret" "" "" | len }}`, want: "0", random: true},
		{action: `{{ randAlphaNum 5 | len }}`, want: "5", random: true},
		{action: `{{ if false }}{{ now }}{{ end }}{{ keys (dict "c" 1 "a" 2 "b" 3) }}`, want: "[a b c]"},
		{action: `{{ toJson .Values }}`, want: `{"a":"set","b":"2","c":"text","d":"inline","e":"file","f":"x,y","m":{"kept":null,"new":null}}`, options: recipe.Helm{
			Values: []recipe.Values{{File: "over.yaml"}, {File: "absent.yaml", Optional: true}, {Inline: "d: inline\nm: {gone: null, new: null}"}},
			Parameters: []recipe.Parameter{{Name: "c", File: "text"}, {Name: "b", Value: "2", AsString: true}, {Name: "b", Value: "1"},
				{Name: "a", Value: "set"}, {Name: "f", Value: `x\,y`}},
		}},
	} {
		output, err := render(t, files{
			"app/values.yaml": "e: default\nm: {kept: null, gone: 1}", "over.yaml": "a: file\nd: file\ne: file\n---\ne: second", "text": "text",
			"app/templates/a.yaml": configMap("a") + "seen: |-\n  " + c.action,
		}, c.options)
		if got := objects(t, output, err)[0].Object["seen"]; got != c.want || output.Random != c.random {
			t.Errorf("%s gave %q, random %v; want %q, %v", c.action, got, output.Random, c.want, c.random)
		}
	}
}

func TestDependencies(t *testing.T) {
	named := configMap("{{ .Chart.Name }}-{{ .Values.suffix }}")
	chart := files{
		"app/Chart.yaml": metadata("app") + `dependencies:
- {name: vendored, version: 1.x, alias: one}
- {name: vendored, version: 1.x, alias: two, condition: two.enabled}
- {name: packed, version: 1.0.0, repository: https://charts.example.com}
- {name: local, version: 1.0.0, repository: file://../local}
`,
		"app/values.yaml":                      "one: {suffix: parent}\ntwo: {enabled: false}",
		"app/charts/vendored/Chart.yaml":       metadata("vendored"),
		"app/charts/vendored/values.yaml":      "suffix: own",
		"app/charts/vendored/templates/a.yaml": named,
		"app/charts/packed-1.0.0.tgz":          archiveOf(t, "packed", files{"Chart.yaml": metadata("packed"), "values.yaml": "suffix: own", "templates/a.yaml": named}),
		"local/Chart.yaml":                     metadata("local") + "dependencies: [{name: lib, version: 1.0.0, repository: 'file://../lib'}]",
		"local/templates/a.yaml":               configMap(`{{ include "lib.name" . }}`),
		"lib/Chart.yaml":                       metadata("lib") + "type: library",
		"lib/templates/_name.tpl":              `{{ define "lib.name" }}from-lib{{ end }}`,
		"over.yaml":                            "two: {enabled: true}",
	}
	output, err := render(t, chart, recipe.Helm{})
	wantNames(t, output, err, "from-lib one-parent packed-own")
	output, err = render(t, chart, recipe.Helm{Values: []recipe.Values{{File: "over.yaml"}}})
	wantNames(t, output, err, "from-lib one-parent packed-own two-own")
	var templates []string
	for _, document := range output.Documents {
		templates = append(templates, document.Template)
	}
	if want := []string{"local/templates/a.yaml", "app/charts/vendored/templates/a.yaml", "", "app/charts/vendored/templates/a.yaml"}; !slices.Equal(templates, want) {
		t.Errorf("documents come from %q, want %q", templates, want)
	}
	if want := []string{"app/charts/vendored/values.yaml", "app/values.yaml", "over.yaml"}; !slices.Equal(output.ValuesFiles, want) {
		t.Errorf("values files are %q, want %q", output.ValuesFiles, want)
	}
	tree := treeOf(t, chart)
	if got, want := helm.Inspect(tree, "app"), (helm.Info{Dirs: []string{"app", "local", "lib"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("Inspect gave %+v, want %+v", got, want)
	}
	if !helm.Inspect(tree, "lib").Library {
		t.Error("lib is not seen as a library")
	}
}

func TestEveryDownloadIsAskedForAtOnce(t *testing.T) {
	const url = "https://example.com/values.yaml"
	tree := treeOf(t, files{
		"app/Chart.yaml": metadata("app") + `dependencies:
- {name: a, version: ^1.0.0, repository: https://charts.example.com}
- {name: b, version: 1.0.0, repository: oci://registry.example.com/charts}
- {name: idle, version: 1.0.0, repository: https://charts.example.com, condition: idle.enabled}
`,
		"app/Chart.lock":  "dependencies: [{name: a, version: 1.0.0}, {name: b, version: 1.0.0}, {name: idle, version: 1.0.0}]",
		"app/values.yaml": "idle: {enabled: false}",
	})
	chart := recipe.Helm{Dir: "app", Values: []recipe.Values{{URL: url}}}
	source := &shelf{dir: t.TempDir()}
	if _, err := helm.Render(chart, helm.Env{Tree: tree, Download: source.download}); !errors.Is(err, errNotYet) {
		t.Fatalf("got %v, want the download's error", err)
	}
	want := []remote.Ref{{URL: url, IsFile: true},
		{Chart: recipe.Chart{Repository: "https://charts.example.com", Name: "a", Version: "1.0.0"}},
		{Chart: recipe.Chart{Repository: "oci://registry.example.com/charts", Name: "b", Version: "1.0.0"}}}
	if !slices.Equal(source.asked, want) {
		t.Errorf("asked for %v, want %v", source.asked, want)
	}
	source.holds = files{url: "a: {name: from-url}"}
	for _, name := range []string{"a", "b"} {
		source.holds[name] = archiveOf(t, name, files{"Chart.yaml": metadata(name), "values.yaml": "name: " + name, "ha.yaml": "name: ha",
			"templates/a.yaml": configMap("{{ .Values.name }}")})
	}
	output, err := helm.Render(chart, helm.Env{Tree: tree, Download: source.download})
	wantNames(t, output, err, "from-url b")
	output, err = helm.Render(recipe.Helm{Chart: want[1].Chart, Values: []recipe.Values{{ChartFile: "ha.yaml"}}}, helm.Env{Tree: tree, Download: source.download})
	wantNames(t, output, err, "ha")
	if text, err := helm.DefaultValues(recipe.Helm{Chart: want[1].Chart}, helm.Env{Tree: tree, Download: source.download}); string(text) != "name: a" {
		t.Errorf("the default values are %q, %v", text, err)
	}
}

func TestSchemaThatRefersElsewhereIsNotFollowed(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "never.json")
	if err := os.WriteFile(outside, []byte("false"), 0o600); err != nil {
		t.Fatal(err)
	}
	output, err := render(t, files{"app/values.schema.json": `{"$ref": "file://` + filepath.ToSlash(outside) + `"}`}, recipe.Helm{})
	if err != nil || !strings.Contains(output.Partial, "refers to another document") {
		t.Errorf("got %+v, %v", output, err)
	}
}

func BenchmarkRender(b *testing.B) {
	chart := files{"app/values.yaml": strings.Repeat("# a comment\n", 500) + "labels: {a: b, c: d}"}
	for name := range strings.SplitSeq("abcdefghijklmnopqrst", "") {
		chart["app/templates/"+name+".yaml"] = configMap(name) + "  labels: {{- toYaml .Values.labels | nindent 4 }}"
	}
	env := helm.Env{Tree: treeOf(b, chart)}
	for b.Loop() {
		if _, err := helm.Render(recipe.Helm{Dir: "app"}, env); err != nil {
			b.Fatal(err)
		}
	}
}
