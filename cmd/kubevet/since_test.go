package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/finding"
)

// world is a small repository in which every file is one of a few variants. The empty variant is an absent file.
type world map[string][]string

func newWorld() world {
	service := func(name, port string) string {
		return "apiVersion: v1\nkind: Service\nmetadata:\n  name: " + name + "\nspec:\n  ports:\n  - port: " + port + "\n"
	}
	crd := func(maximum string) string {
		return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
  spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer, maximum: ` + maximum + `}}}}}]}}`
	}
	widget := func(name, size string) string {
		return "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: " + name + "}\nsize: " + size + "\n"
	}
	application := func(path, more string) string {
		return "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: app}\nspec:\n  project: default\n" +
			"  destination: {name: here}\n  source: {repoURL: 'https://git.example.com/a/b', path: " + path + more + "}\n"
	}
	w := world{
		".kubevet.yaml":               {"", "", "reject: [Widget]\n"},
		"base/kustomization.yaml":     {"resources: [service.yaml]\n", "resources: [service.yaml, widget.yaml]\n"},
		"base/service.yaml":           {service("base", "80"), service("base", "0"), "# moved\n" + service("base", "0")},
		"base/widget.yaml":            {widget("base", "3"), widget("base", "7")},
		"operator/kustomization.yaml": {"resources: [crd.yaml]\n", "resources: [crd.yaml]\npatches: [{target: {name: widgets.example.com}, path: tighten.yaml}]\n"},
		"operator/tighten.yaml":       {"- {op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/size/maximum, value: 1}\n"},
		"operator/crd.yaml":           {crd("9"), crd("5")},
		"loose.yaml":                  {widget("loose", "4"), widget("loose", "6"), ""},
		"chart/Chart.yaml":            {"{apiVersion: v2, name: chart, version: 1.0.0}\n"},
		"chart/values.yaml":           {"port: 80\n", "port: 70000\n"},
		"chart/templates/all.yaml":    {service("chart", "{{ .Values.port }}"), service("chart", "{{ .Values.port }}") + "---\n" + widget("chart", "6")},
		"values.yaml":                 {"port: 81\n", "port: -1\n"},
		"manifests/a.yaml":            {service("a", "80"), service("a", "http"), ""},
		"manifests/b.yaml":            {"", service("B", "80")},
		"apps/chart.yaml":             {application("chart", ", helm: {valueFiles: [/values.yaml]}"), application("chart", ""), ""},
		"apps/folder.yaml":            {strings.Replace(application("manifests", ""), "app}", "folder}", 1)},
	}
	for _, name := range []string{"one", "two"} {
		w[name+"/kustomization.yaml"] = []string{"resources: [../base]\n", "resources: [../base]\ncommonAnnotations: {note: one}\n",
			"resources: [../base]\npatches: [{target: {kind: Service}, patch: '- {op: add, path: /spec/type, value: Wrong}'}]\n",
			"resources: [../base]\npatches: [{path: patch.yaml}]\n", "resources: [../base, absent.yaml]\n"}
		w[name+"/patch.yaml"] = []string{service("base", "81"), service("base", "99999")}
	}
	return w
}

// change gives count files a random variant.
func (w world) change(t *testing.T, dir string, random *rand.Rand, count int) {
	names := slices.Sorted(maps.Keys(w))
	random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	for _, name := range names[:count] {
		path, text := filepath.Join(dir, name), w[name][random.IntN(len(w[name]))]
		err := os.RemoveAll(path)
		if text != "" && err == nil {
			if err = os.MkdirAll(filepath.Dir(path), 0o755); err == nil {
				err = os.WriteFile(path, []byte(text), 0o600)
			}
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	// As in git, a folder without files is not there.
	_ = os.Remove(filepath.Join(dir, "manifests"))
}

// faultsIn runs a check and lists its errors and warnings, once for each target: all of them, and the new ones.
func faultsIn(t *testing.T, dir string, arguments ...string) (all, added []string) {
	command := exec.CommandContext(t.Context(), "kubevet", append([]string{"check", "--format=json", "--offline", "--cache-dir", t.TempDir(),
		"--skip=Application", "--repo-url=https://git.example.com/a/b"}, arguments...)...)
	var log strings.Builder
	command.Dir, command.Stderr, command.Env = dir, &log, []string{"PATH=" + os.Getenv("PATH")}
	out, err := command.Output()
	var report finding.Report
	if json.Unmarshal(out, &report) != nil || len(arguments) == 0 && len(report.Failures) > 0 {
		t.Fatalf("%v: %s%s", err, &log, out)
	}
	for _, f := range report.Findings {
		// Patches move list items, so a field is known without its indexes.
		subject := fmt.Sprint(regexp.MustCompile(`\[\d+\]`).ReplaceAllString(f.Path, ""), f.Resource)
		if f.Resource == nil {
			subject = f.Message
		}
		for _, target := range f.Targets {
			if fault := fmt.Sprint(f.Severity, " ", f.Rule, " ", subject, " in ", target); f.Severity != finding.Notice {
				if all = append(all, fault); slices.Contains(f.NewIn, target) {
					added = append(added, fault)
				}
			}
		}
	}
	slices.Sort(all)
	slices.Sort(added)
	return all, added
}

// TestSinceFindsWhatTwoFullRunsWould changes random files of a random repository.
func TestSinceFindsWhatTwoFullRunsWould(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			dir, random, w := t.TempDir(), rand.New(rand.NewPCG(seed, 7)), newWorld()
			w.change(t, dir, random, len(w))
			for _, arguments := range []string{"init -q", "add -A", "-c user.name=test -c user.email=test@example.invalid commit -qm base"} {
				if out, err := exec.CommandContext(t.Context(), "git", append([]string{"-C", dir}, strings.Fields(arguments)...)...).CombinedOutput(); err != nil {
					t.Fatalf("%v: %s", err, out)
				}
			}
			before, _ := faultsIn(t, dir)
			w.change(t, dir, random, 2+random.IntN(4))
			want, _ := faultsIn(t, dir)
			for _, old := range before {
				if i := slices.Index(want, old); i >= 0 {
					want = slices.Delete(want, i, i+1)
				}
			}
			if _, got := faultsIn(t, dir, "--since=HEAD"); !slices.Equal(got, want) {
				t.Errorf("new with --since:\n%s\nnew between full runs:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		})
	}
}
