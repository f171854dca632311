package kustomize

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kubevet/kubevet/internal/helm"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
)

// TestKustomizeStillUsesOurPhrases fails when an upgrade rewords an error that explain recognises.
func TestKustomizeStillUsesOurPhrases(t *testing.T) {
	const one = "{apiVersion: v1, kind: ConfigMap, metadata: {name: one}, data: {a: b}, list: []}"
	files := map[string]string{
		"one.yaml": one, "same.yaml": one, "twice.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {a: b, a: c}\n", "bytes.env": "A=\xff", "nameless.yaml": "{apiVersion: v1, kind: ConfigMap}",
		"kindless.yaml":                "{apiVersion: v1, metadata: {name: a}}",
		"same/kustomization.yaml":      "resources: [../same.yaml]",
		"plugin.yaml":                  "{apiVersion: example.com/v1, kind: Plugin, metadata: {name: plugin}}",
		"fails/kustomization.yaml":     "resources: [absent.yaml]",
		"broken/kustomization.yaml":    "unknown: field",
		"component/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [absent.yaml]}",
	}
	with := func(more string) string { return "resources: [one.yaml]\n" + more }
	operation := func(text string) string { return with("patches: [{target: {name: one}, patch: '- " + text + "'}]") }
	replacement := func(source, field string) string {
		return with("replacements: [{source: {" + source + "}, targets: [{select: {name: one}, fieldPaths: [" + field + "]}]}]")
	}
	said := []string{kyaml.Unmarshal([]byte("text"), new([]string)).Error()}
	for _, kustomization := range []string{
		"resources: [fails]", "resources: [broken]", "components: [component]", "resources: [twice.yaml]", "resources: [one.yaml, same]", "resources: [nameless.yaml]", "resources: [one.yaml, same.yaml]",
		"resources: [kindless.yaml]", "generators: [plugin.yaml]", "secretGenerator: [{name: a, literals: [b]}]", "secretGenerator: [{name: a, envs: [bytes.env]}]",
		"configMapGenerator: [{name: absent, behavior: merge}]",
		with("patches: [{patch: '{apiVersion: v1, kind: Secret, metadata: {name: absent}}'}]"),
		with("patchesStrategicMerge: ['{apiVersion: v1, kind: Secret, metadata: {name: absent}}']"),
		with("patches: [{patch: 'not a patch'}]"),
		with("patches: [{patch: '{apiVersion: v1, kind: ConfigMap, metadata: [one]}'}]"),
		with("replicas: [{name: absent, count: 1}]"), with("vars: [{name: A, objref: {apiVersion: v1, kind: Secret, name: absent}}]"),
		replacement("name: absent", "data.a"), replacement("name: one, fieldPath: data.absent", "data.a"), replacement("name: one", "data.absent"), replacement("name: one", "data.a.b"),
		operation("{op: add, path: /absent/a, value: b}"), operation("{op: remove, path: /data/absent}"),
	} {
		files["kustomization.yaml"] = kustomization
		disk, edits := filesys.MakeFsInMemory(), repo.Edits{}
		for name, text := range files {
			edits[name] = repo.Edit{Data: []byte(text)}
			if err := disk.WriteFile("/"+name, []byte(text)); err != nil {
				t.Fatal(err)
			}
		}
		options := krusty.MakeDefaultOptions()
		options.LoadRestrictions = types.LoadRestrictionsNone
		built, raw := krusty.MakeKustomizer(options).Run(disk, "/")
		if raw == nil {
			_, raw = built.AsYaml()
		}
		_, err := Build(recipe.Kustomize{Dir: "."}, helm.Env{Tree: repo.Open(t.TempDir()).With(edits)})
		if raw == nil {
			t.Errorf("%s builds", kustomization)
			continue
		}
		said = append(said, raw.Error())
		if problem, failed := errors.AsType[*manifest.Problem](err); failed {
			said = append(said, problem.Clue)
		}
	}
	patterns := []string{}
	for _, phrase := range slices.Concat(levelPhrases, noTargetPhrases, unnamedPhrases, []string{pluginPhrase, quotingPhrase, repeatedPhrase}) {
		patterns = append(patterns, regexp.QuoteMeta(phrase))
	}
	for _, rewrite := range rewrites {
		patterns = append(patterns, rewrite[0])
	}
	for _, pattern := range patterns {
		if !slices.ContainsFunc(said, regexp.MustCompile(pattern).MatchString) {
			t.Errorf("kustomize no longer says %s", pattern)
		}
	}
	if t.Failed() {
		t.Log("it says:\n" + strings.Join(slices.Compact(said), "\n"))
	}
}
