package helm_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
)

func TestBrokenChartsAreBlamedOnALine(t *testing.T) {
	const (
		password = "hunter2"
		values   = "app/values.yaml"
		schema   = "app/values.schema.json"
		template = "app/templates/a.yaml"
		chart    = "app/Chart.yaml"
	)
	// The action is on line 5.
	using := func(action string) files {
		return files{values: "password: " + password, template: configMap("a") + action + "\nlast: line\n"}
	}
	depending := func(dependency string, more files) files {
		more[chart] = metadata("app") + "dependencies:\n" + dependency
		return more
	}
	const integerPort = `{"properties": {"ports": {"items": {"type": "integer"}}}}`
	for name, c := range map[string]struct {
		files       files
		options     recipe.Helm
		at, says    string
		rule        finding.Rule
		needsValues bool
	}{
		"unknown function": {files: using(`a: {{ env "HOME" }}`), at: template + ":5", says: `function "env" not defined`},
		"open action":      {files: using("a: {{ .Values.a"), at: template + ":5", says: "does not parse"},
		"nil value":        {files: using("a: {{ .Values.image.tag }}"), at: template + ":5", says: "at .Values.image.tag: nil pointer", needsValues: true},
		"nil argument":     {files: using("a: {{ b64enc .Values.key }}"), at: template + ":5", says: "expected string", needsValues: true},
		"required":         {files: using(`a: {{ required "set the host" .Values.host }}`), at: template + ":5", says: ": set the host", needsValues: true},
		"fail with value":  {files: using(`{{ fail (printf "%s is too weak" .Values.password) }}`), at: template + ":5", says: ": … is too weak", needsValues: true},
		"range over value": {files: using(`{{ range .Values.password }}{{ end }}`), at: template + ":5", says: "range can't iterate"},
		"function quotes":  {files: using(`{{ mustToDate "2006" .Values.password }}`), at: template + ":5", says: "error calling mustToDate"},
		"tpl of value":     {files: using(`{{ tpl (print "{{ " .Values.password " }}") . }}`), at: template + ":5", says: "cannot parse template"},
		"include of value": {files: using(`{{ include .Values.password . }}`), at: template + ":5", says: "not defined"},
		"include misspelt": {files: using(`{{ include "app.lables" . }}`), at: template + ":5", says: `no template is called "app.lables"`},
		"recursion":        {files: using(`{{ define "x" }}{{ include "x" . }}{{ end }}{{ include "x" . }}`), at: template + ":5", says: "without end", rule: finding.Limit},
		"invalid output":   {files: using("{{/* a\ncomment */ -}}\na: {{ .Values.password }}: b"), at: template + ":7", says: "renders invalid YAML"},
		"value as alias":   {files: using("a: *{{ .Values.password }}"), at: template + ":5", says: "no anchor"},
		"list annotations": {files: using("  annotations: [{{ .Values.password }}]"), at: template + ":5", says: "metadata.annotations of the wrong type"},
		"bare text":        {files: files{values: "a: " + password, template: "{{ .Values.a }}"}, at: template + ":1", says: "not a Kubernetes object"},
		"UTF-16":           {files: files{template: "\xff\xfea\x00"}, at: template + ":1", says: "UTF-16"},
		"in a helper": {files: files{template: `{{ include "x" . }}`, "app/templates/_x.tpl": "{{ define \"x\" }}\n{{ .Values.a.b }}{{ end }}"},
			at: "app/templates/_x.tpl:2", says: "nil pointer", needsValues: true},

		"values syntax":   {files: files{values: "a: 1\nb: " + password + ": c\n"}, at: values + ":2", says: "mapping values"},
		"values list":     {files: files{values: "- " + password}, at: values + ":1", says: "must be a YAML map"},
		"values bomb":     {files: files{values: "a: &a [*a]"}, at: values + ":1", says: "for ever", rule: finding.Limit},
		"values absent":   {options: recipe.Helm{Values: []recipe.Values{{File: "none.yaml"}}}, at: ":0", says: "cannot read none.yaml"},
		"bad parameter":   {options: recipe.Helm{Parameters: []recipe.Parameter{{Name: "a", Value: "x," + password}}}, at: ":0", says: `parameter "a"`},
		"release name":    {options: recipe.Helm{Release: "Web"}, at: ":0", says: "release name"},
		"subchart scalar": {files: files{values: "a: 1\nsub: " + password, "app/charts/sub/Chart.yaml": metadata("sub")}, at: values + ":2", says: "must be a map"},

		"schema default": {files: files{schema: integerPort, values: "ports:\n- 80\n- " + password}, at: values + ":3", says: "ports[1] must be of type integer, not string"},
		"schema file": {files: files{schema: integerPort, values: "ports: [1]", "over.yaml": "a: 1\nports: [" + password + "]", "last.yaml": "b: 1"},
			options: recipe.Helm{Values: []recipe.Values{{File: "over.yaml"}, {File: "last.yaml"}}}, at: "over.yaml:2", says: "ports[0]"},
		"schema inline": {files: files{schema: integerPort, values: "ports: [1]"},
			options: recipe.Helm{Values: []recipe.Values{{Inline: "ports: [" + password + "]"}}}, at: ":0", says: "ports[0]"},
		"schema required": {files: files{schema: `{"required": ["host"]}`, values: "a: 1"}, at: values + ":1", says: "host is required", needsValues: true},
		"schema pattern":  {files: files{schema: `{"properties": {"a": {"pattern": "^x"}}}`, values: "a: " + password}, at: values + ":1", says: "must match ^x"},
		"schema unknown":  {files: files{schema: `{"properties": {"a": {}}, "additionalProperties": false}`, values: "a: 1\nb: 2"}, at: values + ":2", says: "b is not a known value"},
		"schema broken":   {files: files{schema: `{"type": 1}`}, at: schema + ":1", says: "not a valid schema"},
		"schema subchart": {files: depending("- {name: sub, version: 1.0.0}", files{values: "sub: {a: 1}", "app/charts/sub/Chart.yaml": metadata("sub"),
			"app/charts/sub/values.schema.json": integerPort, "app/charts/sub/values.yaml": "\nports: [x]"}), at: "app/charts/sub/values.yaml:2", says: "sub.ports[0]"},

		"bad version":   {files: files{chart: "apiVersion: v2\nname: app\nversion: one\n"}, at: chart + ":3", says: "version"},
		"wrong type":    {files: files{chart: metadata("app") + "keywords: one\n"}, at: chart + ":4", says: "wrong type under keywords"},
		"library":       {files: files{chart: metadata("app") + "type: library"}, at: chart + ":4", says: "library"},
		"kubeVersion":   {files: files{chart: metadata("app") + "kubeVersion: '>=1.40'"}, at: chart + ":4", says: ">=1.40, not v1.33.7"},
		"not vendored":  {files: depending("- {name: sub, version: 1.0.0}", files{}), at: chart + ":5", says: "not in charts/"},
		"stale lock":    {files: depending("- name: sub\n  version: 2.0.0\n  repository: https://example.com", files{"app/Chart.lock": "dependencies: [{name: sub, version: 1.0.0}]"}), at: chart + ":6", says: "helm dependency update"},
		"named repo":    {files: depending("- {name: sub, version: 1.0.0, repository: '@stable'}", files{}), at: chart + ":5", says: "write its URL", rule: finding.NotChecked},
		"own parent":    {files: depending("- {name: app, version: 1.0.0, repository: 'file://.'}", files{}), at: chart + ":5", says: "depends on itself"},
		"local version": {files: depending("- {name: sub, version: 2.x, repository: 'file://../sub'}", files{"sub/Chart.yaml": metadata("sub")}), at: chart + ":5", says: "has version 1.0.0"},
		"bad archive":   {files: files{"app/charts/sub-1.0.0.tgz": "version https://git-lfs"}, at: "app/charts/sub-1.0.0.tgz:1", says: "cannot be unpacked"},
		"link loop":     {files: files{"app/files/again": "-> .."}, at: "app/files/again:1", says: "loop"},

		"link outside":       {files: files{"app/files/key": "-> ../../../key"}, at: "app/files/key:1", says: "outside", rule: finding.OutsideRepository},
		"values outside":     {options: recipe.Helm{Values: []recipe.Values{{File: "../values.yaml", Optional: true}}}, at: ":0", says: "outside", rule: finding.OutsideRepository},
		"dependency outside": {files: depending("- {name: sub, version: 1.0.0, repository: 'file:///sub'}", files{}), at: chart + ":5", says: "outside", rule: finding.OutsideRepository},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := render(t, c.files, c.options)
			failure, ok := errors.AsType[*manifest.Problem](err)
			if !ok {
				t.Fatalf("got %v, want a *manifest.Problem", err)
			}
			if c.rule == "" {
				c.rule = finding.BuildFailed
			}
			if fmt.Sprintf("%s:%d", failure.File, failure.Line) != c.at || !strings.Contains(failure.Message, c.says) || failure.Rule != c.rule || (failure.Severity == finding.Warning) != c.needsValues {
				t.Errorf("got %#v\nwant %s at %s saying %q, NeedsValues %v", *failure, c.rule, c.at, c.says, c.needsValues)
			}
			if strings.Contains(failure.Message, password) || strings.Contains(failure.Message, "\n") {
				t.Errorf("the message quotes a value or spans lines: %q", failure.Message)
			}
		})
	}
}
