package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/remote/remotetest"
)

// The property tests run on a small repository with two Argo CD clusters, a Flux cluster and
// some folders that nothing deploys. Each of its parts is one of a few variants.

type files = map[string]string

// part lists the variants of some files. The first has no fault.
type part []files

// oneFile is a part of one file. An empty text is an absent file.
func oneFile(name string, texts ...string) part {
	var variants part
	for _, text := range texts {
		variants = append(variants, files{name: text})
	}
	return variants
}

const worldURL = "https://git.example.com/team/gitops"

func resource(apiVersion, kind, name, body string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n%s\n", apiVersion, kind, name, body)
}

func service(name, port string) string {
	return resource("v1", "Service", name, "spec:\n  ports:\n  - port: "+port)
}

func pod(name, more string) string {
	return resource("v1", "Pod", name, "spec:\n  containers: [{name: main, image: main}]\n  "+more)
}

func webNamespace(level string) string {
	return resource("v1", "Namespace", "web", "  labels: {pod-security.kubernetes.io/enforce: "+level+"}")
}

func crd(group, kind, version, schema string) string {
	plural := strings.ToLower(kind) + "s"
	return resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", plural+"."+group, fmt.Sprintf(
		"spec:\n  group: %s\n  scope: Namespaced\n  names: {kind: %s, plural: %s}\n  versions:\n  - {name: %s, served: true, storage: true, schema: {openAPIV3Schema: %s}}",
		group, kind, plural, version, schema))
}

func sizedCRD(group, kind, maximum string) string {
	return crd(group, kind, "v1", "{type: object, properties: {size: {type: integer, maximum: "+maximum+"}}}")
}

func sized(group, kind, name, size string) string {
	return resource(group+"/v1", kind, name, "size: "+size)
}

func widget(name, size string) string { return sized("example.com", "Widget", name, size) }

func application(name, cluster, project, source string) string {
	return resource("argoproj.io/v1alpha1", "Application", name, fmt.Sprintf(
		"spec:\n  project: %s\n  destination: {server: 'https://%s.example.com', namespace: web}\n  source: {%s}", project, cluster, source))
}

func folderApp(name, cluster, path string) string {
	return application(name, cluster, "default", "repoURL: '"+worldURL+"', path: "+path)
}

func project(name, destination string) string {
	return resource("argoproj.io/v1alpha1", "AppProject", name, "spec:\n  sourceRepos: ['*']\n  clusterResourceWhitelist: [{group: '*', kind: '*'}]\n"+
		"  destinations: [{server: '*', namespace: '"+destination+"'}]")
}

func fluxKustomization(name, path, more string) string {
	return resource("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name,
		"  namespace: flux-system\nspec:\n  path: "+path+"\n  sourceRef: {kind: GitRepository, name: flux-system}\n  "+more)
}

// toolCRDs spares the tests the download of Argo CD's and the Gateway API's own.
func toolCRDs() (text string) {
	for _, kind := range []string{"argoproj.io v1alpha1 Application", "argoproj.io v1alpha1 AppProject", "gateway.networking.k8s.io v1 Gateway",
		"gateway.networking.k8s.io v1 HTTPRoute", "kustomize.toolkit.fluxcd.io v1 Kustomization", "helm.toolkit.fluxcd.io v2 HelmRelease"} {
		names := strings.Fields(kind)
		text += crd(names[0], names[2], names[1], "{type: object, x-kubernetes-preserve-unknown-fields: true}")
	}
	return text
}

// publishedCharts holds two versions of a chart whose CRD's group stands in no file.
func publishedCharts() files {
	published := files{}
	for version, maximum := range map[string]string{"1.0.0": "9", "2.0.0": "5"} {
		published[version+"/Chart.yaml"] = "{apiVersion: v2, name: operator, version: " + version + "}\n"
		published[version+"/templates/all.yaml"] = sizedCRD(`{{ print "remote" ".example.com" }}`, "Gadget", maximum) + "{{ if .Values.widget }}\n" + widget("remote", "7") + "{{ end }}"
	}
	return published
}

func worldParts(charts string) []part {
	const shop = "targetNamespace: web\n  postBuild: {substituteFrom: [{kind: ConfigMap, name: variables}]}"
	variables := func(port string) string {
		return resource("v1", "ConfigMap", "variables", "  namespace: flux-system\ndata: {PORT: '"+port+"'}")
	}
	gateway := func(listener string) string {
		return resource("gateway.networking.k8s.io/v1", "Gateway", "edge", "spec: {listeners: [{name: "+listener+"}]}")
	}
	route := func(listener string) string {
		return resource("gateway.networking.k8s.io/v1", "HTTPRoute", "web", "spec: {parentRefs: [{name: edge, sectionName: "+listener+"}]}")
	}
	remote := func(version, more string) string {
		return application("remote", "dev", "default", "repoURL: '"+charts+"', chart: operator, targetRevision: "+version+more)
	}
	// moving puts an object in one of several files, with or without a fault.
	moving := func(name string, homes ...string) (variants part) {
		for _, port := range []string{"80", "0"} {
			for _, home := range homes {
				variant := files{}
				for _, other := range homes {
					variant[other] = ""
				}
				variant[home] = service(name, port)
				variants = append(variants, variant)
			}
		}
		return variants
	}
	parts := []part{
		oneFile(".kubevet.yaml", "", "", "", "reject: [Widget]\n"),
		oneFile("base/kustomization.yaml", "resources: [service.yaml]\n", "resources: [service.yaml, widget.yaml]\n"),
		oneFile("base/service.yaml", service("base", "80"), service("base", "0"), "# moved\n"+service("base", "0")),
		oneFile("base/widget.yaml", widget("base", "3"), widget("base", "7")),
		oneFile("loose.yaml", widget("loose", "4"), widget("loose", "12"), ""),
		oneFile("idle/kustomization.yaml", "resources: [../base]\n", "resources: [../base, absent.yaml]\n"),
		moving("drifter", "here.yaml", "there.yaml"),

		// Dev has its CRD from an overlay, and prod from a chart that puts words together.
		oneFile("dev/platform/kustomization.yaml", "resources: [crd.yaml, namespace.yaml, gateway.yaml]\n",
			"resources: [crd.yaml, namespace.yaml, gateway.yaml]\npatches: [{target: {name: widgets.example.com}, path: tighten.yaml}]\n"),
		oneFile("dev/platform/tighten.yaml", "- {op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/size/maximum, value: 1}\n"),
		oneFile("dev/platform/crd.yaml", sizedCRD("example.com", "Widget", "9"), sizedCRD("example.com", "Widget", "5")),
		oneFile("dev/platform/namespace.yaml", webNamespace("privileged"), webNamespace("baseline")),
		oneFile("dev/platform/gateway.yaml", gateway("https"), gateway("http")),
		oneFile("prod/platform/Chart.yaml", "{apiVersion: v2, name: platform, version: 1.0.0}\n"),
		oneFile("prod/platform/values.yaml", "{maximum: 9, level: privileged, listener: https}\n", "{maximum: 5, level: privileged, listener: http}\n", "{maximum: 9, level: baseline, listener: https}\n"),
		oneFile("prod/platform/templates/all.yaml", strings.NewReplacer("kind: Custom", `kind: {{ title "custom" }}`, "kind: Namespace", `kind: {{ title "namespace" }}`).Replace(
			sizedCRD(`{{ print "example" ".com" }}`, "Widget", "{{ .Values.maximum }}")+webNamespace("{{ .Values.level }}")+gateway("{{ .Values.listener }}"))),
		oneFile("apps/platforms.yaml", folderApp("dev-platform", "dev", "dev/platform")+folderApp("prod-platform", "prod", "prod/platform")),
		oneFile("apps/remote.yaml", remote("1.0.0", ""), remote("2.0.0", ""), remote("1.0.0", ", helm: {valuesObject: {widget: true}}")),

		oneFile("apps/projects.yaml", project("shop", "*"), project("store", "*"), project("shop", "other")),
		oneFile("apps/manifests.yaml", folderApp("manifests", "dev", "manifests"), folderApp("manifests", "prod", "manifests"),
			application("manifests", "dev", "shop", "repoURL: '"+worldURL+"', path: manifests")),
		oneFile("manifests/pod.yaml", pod("one", "hostNetwork: false"), pod("one", "hostNetwork: true")),
		oneFile("manifests/route.yaml", route("https"), route("http"), ""),
		oneFile("manifests/gadget.yaml", sized("remote.example.com", "Gadget", "one", "3"), sized("remote.example.com", "Gadget", "one", "7")),
		oneFile("manifests/widget.yaml", widget("plain", "1"), widget("plain", "7"), "apiVersion: v1\nkind: Service\nmetadata: [\n"),
		oneFile("apps/extras.yaml", folderApp("dev-extras", "dev", "dev/extras")+folderApp("prod-extras", "prod", "prod/extras")),
		oneFile("dev/extras/keep.yaml", service("keep", "80")),
		oneFile("prod/extras/keep.yaml", service("keep", "80"), service("keep", "0")),
		moving("mover", "manifests/mover.yaml", "dev/extras/mover.yaml", "prod/extras/mover.yaml"),

		oneFile("clusters/edge/sync.yaml", fluxKustomization("flux-system", "./clusters/edge", "prune: true")+resource("v1", "Namespace", "flux-system", "")),
		oneFile("clusters/edge/apps.yaml", fluxKustomization("apps", "./edge", "prune: true"), fluxKustomization("apps", "./edge", "force: true")),
		oneFile("clusters/edge/crd.yaml", sizedCRD("example.com", "Widget", "9"), sizedCRD("example.com", "Widget", "2")),
		oneFile("clusters/edge/namespace.yaml", webNamespace("privileged"), webNamespace("baseline")),
		oneFile("edge/kustomization.yaml", "namespace: web\nresources: [../base, pod.yaml]\n", "namespace: web\nresources: [../base, pod.yaml, absent.yaml]\n"),
		oneFile("clusters/edge/shop.yaml", fluxKustomization("shop", "./shop", shop), fluxKustomization("shop", "./shop", shop+"\n  dependsOn: [{name: shop}]"),
			fluxKustomization("shop", "./shop", shop+"\n  dependsOn: [{name: apps}]")),
		oneFile("clusters/edge/variables.yaml", variables("80"), variables("0"), variables("81")),
		oneFile("shop/release.yaml", resource("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop",
			"spec:\n  chart: {spec: {chart: shop-chart, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}\n  values:\n    port: ${PORT}")),
		oneFile("shop-chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}\n"),
		oneFile("shop-chart/templates/service.yaml", service("shop", "{{ .Values.port | int }}"), service("Shop", "{{ .Values.port | int }}")),
		oneFile("edge/pod.yaml", pod("edge", "hostNetwork: false"), pod("edge", "hostNetwork: true")),
	}
	for _, name := range []string{"dev", "prod"} {
		parts = append(parts,
			oneFile("apps/"+name+".yaml", folderApp(name+"-web", name, name+"/web")),
			oneFile(name+"/web/kustomization.yaml", "resources: [../../base]\npatches: [{path: patch.yaml}]\n",
				"resources: [../../base]\npatches: [{path: patch.yaml}]\ncommonAnnotations: {note: one}\n",
				"resources: [../../base]\npatches: [{path: patch.yaml}, {target: {kind: Service}, patch: '- {op: add, path: /spec/type, value: Wrong}'}]\n",
				"resources: [../../base, absent.yaml]\npatches: [{path: patch.yaml}]\n"),
			oneFile(name+"/web/patch.yaml", resource("v1", "Service", "base", "  labels: {a: b}"), resource("v1", "Service", "base", "  labels: {a: b c}")))
	}
	return parts
}

// world is that repository on disk.
type world struct {
	t          *testing.T
	random     *rand.Rand
	dir, cache string
	parts      []part
	charts     *httptest.Server
}

// newWorld commits the repository with no fault in it.
func newWorld(t *testing.T, seed uint64) *world {
	served := t.TempDir()
	writeFiles(t, served, publishedCharts())
	w := &world{t: t, random: rand.New(rand.NewPCG(seed, 7)), dir: t.TempDir(), cache: t.TempDir(), charts: httptest.NewServer(remotetest.New(served))}
	t.Cleanup(w.charts.Close)
	w.parts = worldParts(w.charts.URL)
	w.write(files{"tools.txt": toolCRDs()})
	for _, one := range w.parts {
		w.write(one[0])
	}
	w.git("init -q")
	w.commit()
	return w
}

func (w *world) write(texts files) {
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if texts[name] != "" {
			writeFiles(w.t, w.dir, files{name: texts[name]})
		} else if err := os.Remove(filepath.Join(w.dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			w.t.Fatal(err)
		}
	}
}

func (w *world) read(name string) string {
	text, err := os.ReadFile(filepath.Join(w.dir, name))
	if err != nil {
		w.t.Fatal(err)
	}
	return string(text)
}

// change gives some parts a random variant.
func (w *world) change(count int) {
	varying := slices.DeleteFunc(slices.Clone(w.parts), func(one part) bool { return len(one) == 1 })
	for _, i := range w.random.Perm(len(varying))[:min(count, len(varying))] {
		w.write(varying[i][w.random.IntN(len(varying[i]))])
	}
}

func (w *world) git(arguments string) string {
	out, err := exec.CommandContext(w.t.Context(), "git", append([]string{"-C", w.dir}, strings.Fields(arguments)...)...).CombinedOutput()
	if err != nil {
		w.t.Fatalf("git %s: %v: %s", arguments, err, out)
	}
	return string(out)
}

func (w *world) commit() {
	w.git("add -A")
	w.git("-c user.name=test -c user.email=test@example.invalid commit -q --allow-empty -m change")
}

// run runs kubevet, decodes what it prints, and returns its exit code.
func run[T any](w *world, arguments ...string) (printed T, exitCode int) {
	command := exec.CommandContext(w.t.Context(), "kubevet", append(arguments, "--cache-dir", w.cache, "--source=tools.txt", "--repo-url="+worldURL)...)
	var log strings.Builder
	command.Dir, command.Stderr, command.Env = w.dir, &log, []string{"PATH=" + os.Getenv("PATH")}
	out, err := command.Output()
	if json.Unmarshal(out, &printed) != nil {
		w.t.Fatalf("%v: %s%s", err, &log, out)
	}
	return printed, command.ProcessState.ExitCode()
}

func (w *world) check(arguments ...string) (finding.Report, int) {
	return run[finding.Report](w, append([]string{"check", "--format=json"}, arguments...)...)
}
