package kustomize

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/helm"
	"github.com/kubevet/kubevet/internal/recent"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
)

func TestSettingSchemasAsideChangesNothing(t *testing.T) {
	const header = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: lamps.example.com}\n"
	crd := "# A comment.\n" + header + `spec:
  group: example.com
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: ` + strings.Repeat("long ", setAsideFrom/5) + `
        properties: {on: {default: null, maximum: 1.50, example: 2020-01-02, enum: [yes, "1", 010, $(COLOUR)]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: colour}, data: {colour: red}}
`
	const pointer, field = "/spec/versions/0/schema/openAPIV3Schema", "spec.versions.0.schema.openAPIV3Schema"
	patch := func(operation string) string {
		return "patches: [{target: {name: lamps.example.com}, patch: '- " + operation + "'}]"
	}
	replacement := func(from, source, to, target string) string {
		return fmt.Sprintf("replacements: [{source: {kind: %s, fieldPath: %s}, targets: [{select: {kind: %s}, fieldPaths: [%s], options: {create: true}}]}]", from, source, to, target)
	}
	const kind = "CustomResourceDefinition"
	cache := new(recent.Cache)
	for _, more := range []string{
		"namespace: shop\nlabels: [{pairs: {a: b}}]",
		patch("{op: add, path: /spec/scope, value: Cluster}"),
		patch("{op: add, path: " + pointer + "/type, value: object}"),
		patch("{op: remove, path: " + pointer + "/properties/on}"),
		patch("{op: copy, from: /spec/versions/0, path: /spec/versions/-}"),
		patch("{op: move, from: " + pointer + ", path: /spec/moved}"),
		patch("{op: remove, path: " + pointer + "/absent}"),
		"patches: [{path: merge.yaml}]",
		"patches: [{path: versions.yaml}]",
		replacement("ConfigMap", "data.colour", kind, field+".title"),
		replacement("ConfigMap", "data.colour", kind, field),
		replacement(kind, field+".description", "ConfigMap", "data.text"),
		replacement(kind, field, "ConfigMap", "data.text"),
		"configurations: [vars.yaml]\nvars: [{name: COLOUR, objref: {apiVersion: v1, kind: ConfigMap, name: colour}, fieldref: {fieldPath: data.colour}}]",
		"secretGenerator: [{name: copy, files: [crd.yaml]}]",
	} {
		env := helm.Env{Cache: cache, Tree: repo.Open(t.TempDir()).With(repo.Edits{
			"kustomization.yaml": {Data: []byte("resources: [crd.yaml]\n" + more)},
			"crd.yaml":           {Data: []byte(crd)},
			"merge.yaml":         {Data: []byte(header + "spec: {conversion: {strategy: None}}")},
			"versions.yaml":      {Data: []byte(header + "spec: {versions: [{name: v1, schema: {openAPIV3Schema: {type: object}}}]}")},
			"vars.yaml":          {Data: []byte("varReference: [{kind: " + kind + ", path: spec/versions/schema/openAPIV3Schema/properties/on/enum}]")},
		})}
		target, aside := recipe.Kustomize{Dir: "."}, schemaStore{}
		if _, _ = build(target, env, aside); len(aside) != 1 {
			t.Fatalf("%s: %d schemas were set aside", more, len(aside))
		}
		got, gotErr := Build(target, env)
		want, wantErr := build(target, env, nil)
		if !reflect.DeepEqual(got, want) || fmt.Sprint(gotErr) != fmt.Sprint(wantErr) {
			t.Errorf("%s:\n got %s, %v\nwant %s, %v", more, got.Resources, gotErr, want.Resources, wantErr)
		}
	}
}
