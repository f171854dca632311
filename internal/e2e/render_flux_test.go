//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/remote/remotetest"
)

type fields = map[string]any

// fluxDice makes the random choices of one test.
type fluxDice struct{ *rand.Rand }

func (d fluxDice) text(choices ...string) string { return choices[d.IntN(len(choices))] }

// some returns a map in which each key has one of its choices, given as JSON, or is absent.
func (d fluxDice) some(t *testing.T, choices ...[]string) fields {
	picked := fields{}
	for _, choice := range choices {
		var value any
		if err := json.Unmarshal([]byte(d.text(choice[1:]...)), &value); err != nil {
			t.Fatal(choice, err)
		}
		if d.IntN(2) == 0 {
			picked[choice[0]] = value
		}
	}
	return picked
}

func fluxResource(apiVersion, kind, name, key string, body any) fields {
	return fields{"apiVersion": apiVersion, "kind": kind, "metadata": fields{"name": name, "namespace": "flux-system"}, key: body}
}

func asDocuments(objects ...any) (text string) {
	for _, object := range objects {
		encoded, _ := json.Marshal(object)
		text += "---\n" + string(encoded) + "\n"
	}
	return text
}

func writeFluxFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		name = filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

// byIdentity sorts objects, as Flux has an order of its own for applying them.
func byIdentity(objects []any) []any {
	identity := func(object any) string {
		return manifest.Get[string](object, "kind") + "/" + manifest.Get[string](object, "metadata", "name")
	}
	return slices.SortedStableFunc(slices.Values(objects), func(a, b any) int { return cmp.Compare(identity(a), identity(b)) })
}

// configMaps is a cluster that holds only these.
type configMaps struct {
	client.Client
	data map[string]map[string]string
}

func (c configMaps) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	into.(*corev1.ConfigMap).Data = c.data[key.Name]
	return nil
}

func randomFluxPath(t *testing.T, dice fluxDice) map[string]string {
	workload := func(name string) string {
		return "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: " + name + "\n  annotations:\n    note: " +
			dice.text("plain", "${A}", `"${N}"`, "$${A} $A $$", "${UNSET:=fallback}", "${A^^}-${B:0:2}", "${LINES}", "'on'", "${#A}", dice.text("${UNSET}", "${a.b}", "${A/a/o}", "${UNSET:-${B}}")) +
			dice.text("", "", "", "\n    kustomize.toolkit.fluxcd.io/substitute: disabled") + "\nspec:\n  replicas: " + dice.text("1", "${N}") +
			"\n  template:\n    spec:\n      containers: [{name: main, image: '" + dice.text("web", "web:0", "db") + "'}]\n"
	}
	files := map[string]string{
		"app/a.yaml": workload("a"), "app/b.yml": workload("b"), "app/c.json": `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}}`,
		"app/deep/er/d.yaml": workload("d"), "app/.hidden/e.yaml": workload("e"), "app/empty.yaml": "# nothing\n",
		"app/own/f.yaml": workload("f"), "app/own/unlisted.yaml": workload("unlisted"),
		"app/own/" + dice.text("kustomization.yaml", "kustomization.yml", "Kustomization"): "resources: [f.yaml]\nnameSuffix: -own\n",
		"part/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nconfigMapGenerator: [{name: part, literals: ['key=${A}']}]\n",
	}
	if dice.IntN(2) == 0 {
		files["app/kustomization.yaml"] = asDocuments(dice.some(t,
			[]string{"namespace", `"inner"`}, []string{"namePrefix", `"inner-"`}, []string{"labels", `[{"pairs": {"inner": "yes"}}]`},
			[]string{"resources", `["a.yaml", "own"]`, `["a.yaml", "b.yml", "c.json"]`}, []string{"bases", `["own"]`},
			[]string{"images", `[{"name": "web", "newName": "inner/web", "newTag": "1"}]`, `[{"name": "web", "digest": "sha256:11"}]`},
			[]string{"patches", `[{"target": {"kind": "Deployment"}, "patch": "[{\"op\": \"add\", \"path\": \"/spec/paused\", \"value\": true}]"}]`}))
	} else if dice.IntN(8) == 0 {
		files["app/values.yaml"] = "replicas: 2\n"
	}
	return files
}

// buildAsFlux runs Flux's generator, build and substitution. It changes the folder.
func buildAsFlux(t *testing.T, root string, kustomization fields, cluster configMaps) (stream []byte, err error) {
	object := unstructured.Unstructured{Object: kustomization}
	dir := filepath.Join(root, manifest.Get[string](kustomization, "spec", "path"))
	if _, err := fluxkustomize.NewGenerator(root, object).WriteFile(dir); err != nil {
		return nil, err
	}
	built, err := fluxkustomize.SecureBuild(root, dir, false)
	if err != nil {
		return nil, err
	}
	for _, resource := range built.Resources() {
		if manifest.Get[any](kustomization, "spec", "postBuild") != nil {
			if _, err := fluxkustomize.SubstituteVariables(t.Context(), cluster, object, resource, fluxkustomize.SubstituteWithStrict(true)); err != nil {
				return nil, err
			}
		}
	}
	return built.AsYaml()
}

func TestFluxBuildsAgainstFluxsLibrary(t *testing.T) {
	const count = 200
	bench, dice, root := newRenderBench(t), fluxDice{rand.New(rand.NewPCG(1, 2))}, t.TempDir()
	cluster := configMaps{data: map[string]map[string]string{"first": {"A": "alpha", "B": "beta", "N": "3", "LINES": "one\ntwo\n"}, "second": {"A": "again", "N": "4"}}}
	held := asDocuments(fluxResource("v1", "ConfigMap", "first", "data", cluster.data["first"]), fluxResource("v1", "ConfigMap", "second", "data", cluster.data["second"]))
	var kustomizations []fields
	for i := range count {
		spec := dice.some(t,
			[]string{"targetNamespace", `"outer"`}, []string{"namePrefix", `"outer-"`}, []string{"nameSuffix", `"-z"`}, []string{"buildMetadata", `["originAnnotations"]`},
			[]string{"components", `["../part"]`, `["../part"]`, `["../absent", "../part"]`}, []string{"ignoreMissingComponents", "true"},
			[]string{"images", `[{"name": "web", "newTag": "2"}]`, `[{"name": "web", "newName": "outer/web"}, {"name": "db", "digest": "sha256:22"}]`},
			[]string{"patches", `[{"target": {"kind": "Deployment", "name": "a"}, "patch": "- {op: add, path: /spec/paused, value: false}"}]`,
				`[{"patch": "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a, labels: {patched: '${B}'}}}"}]`,
				`[{"target": {"labelSelector": "!inner"}, "patch": "{apiVersion: v1, kind: Any, metadata: {name: any, labels: {all: x}}}"}]`},
			[]string{"postBuild", `{}`, `{"substituteFrom": [{"kind": "ConfigMap", "name": "first"}]}`, `{"substitute": {"A": "a", "B": "b", "N": "5", "LINES": ""}}`,
				`{"substitute": {"B": "wins"}, "substituteFrom": [{"kind": "ConfigMap", "name": "first"}, {"kind": "ConfigMap", "name": "second"}]}`})
		name := fmt.Sprint("case", i)
		spec["path"], spec["sourceRef"] = name+"/app", fields{"kind": "GitRepository", "name": "flux-system"}
		kustomizations = append(kustomizations, fluxResource("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "spec", spec))
		held += asDocuments(kustomizations[i])
		writeFluxFiles(t, filepath.Join(root, name), randomFluxPath(t, dice))
	}
	writeFluxFiles(t, root, map[string]string{"cluster/all.yaml": held})
	targets, _ := bench.render(root) // some are meant to fail
	listed, _ := bench.run(root, "kubevet", "targets")
	equal, refused := 0, 0
	for i, kustomization := range kustomizations {
		name := fmt.Sprint("case", i, "/app")
		t.Run(name, func(t *testing.T) {
			stream, err := buildAsFlux(t, root, kustomization, cluster)
			// A Kustomization that is refused before its build leaves its folder to be checked alone.
			got := targets[name]
			if !strings.Contains(string(listed), " "+name+": deployed by") {
				got = nil
			}
			if err != nil {
				if refused++; len(got) > 0 {
					t.Errorf("it renders, but Flux says: %v", err)
				}
				return
			}
			want := byIdentity(renderedObjects(t, stream))
			wantSameRender(t, byIdentity(renderedObjects(t, got)), want, want)
			equal += min(1, len(want))
		})
	}
	if t.Logf("%d builds compared, %d refused", equal, refused); equal < count/2 || refused == 0 {
		t.Error("the cases are too one-sided")
	}
}

func TestHelmReleasesAgainstHelm4(t *testing.T) {
	const count = 60
	bench, dice, helm := newRenderBench(t), fluxDice{rand.New(rand.NewPCG(3, 4))}, os.Getenv("E2E_HELM4")
	bench.need(t, helm, `"v4.2.`)
	root := renderFixtures(t, "flux_chart.txtar")
	values := func() fields {
		return dice.some(t, []string{"replicas", "2", "1000000", "null"}, []string{"nested", `{"kept": null}`, `{"new": [1, 2.5]}`, `{"empty": "now"}`},
			[]string{"sub", `{"enabled": false}`, `{"color": null}`, `{"color": "red", "more": {"a": null}}`}, []string{"global", `{"team": "shop"}`}, []string{"empty", `"set"`, "null"})
	}
	var held string
	arguments := map[string][]string{}
	for i := range count {
		name := fmt.Sprint("case", i)
		spec := dice.some(t, []string{"targetNamespace", `"web"`}, []string{"releaseName", `"named"`}, []string{"test", `{"enable": true}`}, []string{"install", `{"crds": "Skip"}`})
		spec["chart"] = fields{"spec": fields{"chart": "chart", "sourceRef": fields{"kind": "GitRepository", "name": "flux-system"}}}
		spec["values"], spec["valuesFrom"] = values(), []fields{{"kind": "ConfigMap", "name": name}, {"kind": "ConfigMap", "name": name, "valuesKey": "one", "targetPath": "set.here"}}
		first, one := asDocuments(values()), dice.text("7", "1000000", "true", "text", "{a,b}")
		held += asDocuments(fluxResource("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, "spec", spec), fluxResource("v1", "ConfigMap", name, "data", fields{"values.yaml": first, "one": one}))
		writeFluxFiles(t, root, map[string]string{name + "/first.txt": first, name + "/inline.txt": asDocuments(spec["values"])})
		namespace := manifest.Get[string](spec, "targetNamespace")
		arguments[name] = []string{"template", cmp.Or(manifest.Get[string](spec, "releaseName"), strings.TrimPrefix(namespace+"-"+name, "-")), "chart", "--kube-version=1.33.7",
			"--namespace", cmp.Or(namespace, "flux-system"), "-f", name + "/first.txt", "-f", name + "/inline.txt", "--set", "set.here=" + one,
			fmt.Sprint("--include-crds=", spec["install"] == nil), fmt.Sprint("--skip-tests=", spec["test"] == nil),
			"--post-renderer", "unchanged"}
	}
	writeFluxFiles(t, root, map[string]string{"cluster/all.yaml": held})
	targets, err := bench.render(root)
	if err != nil {
		t.Fatal(err)
	}
	// Flux always post-renders, which makes Helm read and print each document once more.
	bench.env = append(bench.env, "HELM_PLUGINS="+filepath.Join(root, ".plugins"))
	for name, command := range arguments {
		t.Run(name, func(t *testing.T) {
			stream, err := bench.run(root, helm, command...)
			if err != nil {
				t.Fatal(err)
			}
			want := byIdentity(renderedObjects(t, stream))
			for _, object := range want {
				if metadata := manifest.Get[fields](object, "metadata"); manifest.Get[string](object, "kind") != "CustomResourceDefinition" {
					metadata["labels"] = fields{"helm.toolkit.fluxcd.io/name": name, "helm.toolkit.fluxcd.io/namespace": "flux-system"}
				}
			}
			wantSameRender(t, byIdentity(renderedObjects(t, targets["chart ("+name+")"])), want, want)
		})
	}
}

// Flux's own example has ArtifactGenerators, two OCIRepositories and a HelmRepository. Its charts are stand-ins.
func TestFluxExampleIsRenderedInFull(t *testing.T) {
	bench := newRenderBench(t)
	root, served := bench.unpack(t, "flux-example"), renderFixtures(t, "flux_example_charts.txtar")
	if err := os.CopyFS(served, os.DirFS(filepath.Join(os.Getenv("E2E_SHARED"), "proxy"))); err != nil {
		t.Fatal(err)
	}
	proxy := httptest.NewServer(remotetest.New(served))
	t.Cleanup(proxy.Close)
	bench.env = append(bench.env, "KUBEVET_PROXY="+proxy.URL+"/{host}", "KUBEVET_KUBERNETES_VERSION=v1.33.7")
	check := func() (report finding.Report, failure error) {
		output, failure := bench.run(root, "kubevet", "check", "--format=json")
		if err := json.Unmarshal(output, &report); err != nil {
			t.Fatal(err, failure)
		}
		return report, failure
	}
	if report, err := check(); err != nil || len(report.NotChecked) > 0 || slices.ContainsFunc(report.Findings, func(f finding.Finding) bool { return f.Severity != finding.Notice }) {
		t.Fatalf("%v: %+v", err, report)
	}
	rendered, err := bench.run(root, "kubevet", "render")
	for text, want := range map[string]int{"name: issuer-controller": 2, "name: gateway-controller": 2, "name: podinfo-stable": 1, "name: podinfo-candidate": 1} {
		if got := strings.Count(string(rendered), text); got != want || err != nil {
			t.Errorf("%q is rendered %d times, want %d: %v", text, got, want, err)
		}
	}
	const patch = "apps/staging/podinfo-values.yaml"
	text, err := os.ReadFile(filepath.Join(root, patch))
	if err != nil {
		t.Fatal(err)
	}
	writeFluxFiles(t, root, map[string]string{patch: strings.Replace(string(text), "podinfo.staging", "podinfo_staging", 1)})
	line := 1 + strings.Count(strings.Split(string(text), "podinfo.staging")[0], "\n")
	if report, _ := check(); !slices.ContainsFunc(report.Findings, func(f finding.Finding) bool { return f.Severity == finding.Error && f.File == patch && f.Line == line }) {
		t.Errorf("no error at %s:%d in %+v", patch, line, report.Findings)
	}
}
