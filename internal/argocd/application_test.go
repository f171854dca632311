package argocd_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/repo"
)

const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"

// repository is known as "here" at revision HEAD.
func repository(t testing.TB) argocd.Repository {
	t.Helper()
	edits := repo.Edits{}
	for name, text := range map[string]string{
		"apps/web/kustomization.yaml":          "",
		"apps/web/Chart.yaml":                  "",
		"apps/My_DB/kustomization.yaml":        "",
		"apps/.hidden/kustomization.yaml":      "",
		"extra/kustomization.yaml":             "",
		"chart/Chart.yaml":                     "",
		"chart/prod.yaml":                      "",
		"pinned/kustomization.yaml":            "",
		"pinned/.argocd-source.yaml":           "path: elsewhere\nkustomize: {namePrefix: all-, nameSuffix: -all}",
		"pinned/.argocd-source-app.yaml":       "kustomize: {nameSuffix: -mine}",
		"blank/.argocd-source.yaml":            "",
		"number/.argocd-source.yaml":           "helm: {parameters: [{name: tag, value: 7}]}",
		"named/HelmChart.yaml":                 configMap,
		"plain/a.yaml":                         configMap,
		"plain/b.json":                         `{"kind": "List", "items": []}`,
		"plain/values.yaml":                    "replicas: 1",
		"plain/template.yaml":                  "{{ broken",
		"plain/broken.yml":                     configMap + "{{ broken",
		"plain/skipped.yaml":                   "# +argocd:skip-file-rendering\n" + configMap,
		"plain/notes.txt":                      configMap,
		"plain/sub/c.yaml":                     configMap,
		"plain/sub/main.jsonnet":               "{}",
		"clusters/dev/config.json":             `{"cluster": {"name": "dev", "size": 3}, "apps": ["web"]}`,
		"clusters/europe/prod/config.json":     `[{"cluster": {"name": "p1", "size": 5}}, {"cluster": {"name": "p2", "size": 7}}]`,
		"clusters/europe/retired/config.json":  `{"cluster": {"name": "old"}}`,
		"clusters/europe/retired/broken.other": "[",
	} {
		edits[name] = repo.Edit{Data: []byte(text)}
	}
	return argocd.Repository{Tree: repo.Open(t.TempDir()).With(edits), Files: func() []string { return slices.Sorted(maps.Keys(edits)) },
		Self: deploy.Repository{IDs: []string{deploy.RepositoryID("here")}}}
}

// plan expands an ApplicationSet in this process, which a test can afford.
func plan(r *manifest.Resource, repository argocd.Repository) deploy.Plan {
	if r.Kind == "Application" {
		return argocd.PlanApplication(r, repository)
	}
	return argocd.PlanSet(r, argocd.Expand(r, repository), repository)
}

func parse(t testing.TB, text string) *manifest.Resource {
	t.Helper()
	document := manifest.Parse([]byte(text))[0]
	if document.Broken != nil {
		t.Fatalf("%v in\n%s", document.Broken, text)
	}
	return document.Resources()[0]
}

func argo(t testing.TB, kind, spec string) *manifest.Resource {
	t.Helper()
	return parse(t, "{apiVersion: argoproj.io/v1alpha1, kind: "+kind+", metadata: {name: app, namespace: argocd}, spec: {"+spec+"}}")
}

// describe writes a plan with one line for each deployment and problem.
func describe(result deploy.Plan) []string {
	var lines []string
	for _, deployment := range result.Deployments {
		encoded, _ := json.Marshal(deployment.Recipe)
		line := deployment.Origin.Name + " " + strings.ReplaceAll(string(encoded), `"`, "")
		line = strings.ReplaceAll(line, ",asArgoCD:true", "")
		if deployment.LeftOut != "" {
			line += " partial"
		}
		if len(deployment.Reads) > 0 {
			line += " reads " + strings.Join(deployment.Reads, " ")
		}
		lines = append(lines, line)
	}
	for _, problem := range result.Problems {
		lines = append(lines, fmt.Sprintf("%s %s %s: %s", problem.Severity, problem.Rule, problem.Path, problem.Message))
	}
	for _, problem := range result.Missing {
		lines = append(lines, fmt.Sprintf("generated %s %s", problem.Severity, problem.Rule))
	}
	return lines
}

// wantPlan compares each line of the plan with the start given for it.
func wantPlan(t *testing.T, result deploy.Plan, want []string) {
	t.Helper()
	if got := describe(result); !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

func TestDestinations(t *testing.T) {
	for destination, want := range map[string]string{
		"{name: a, server: b}": "error invalid-application spec.destination.name: the destination has both",
		"{namespace: ns}":      "error invalid-application spec.destination: the destination needs",
	} {
		wantPlan(t, plan(argo(t, "Application", "source: {repoURL: here, path: extra}, destination: "+destination), repository(t)), []string{"app {kustomize:", want})
	}
}

func TestApplications(t *testing.T) {
	here := func(source string) string { return "source: {repoURL: here, " + source + "}" }
	for spec, want := range map[string]string{
		here("path: ./apps/web/, kustomize: {}, directory: {recurse: false}"): "app {kustomize:{dir:apps/web}}",
		here("path: apps/web, helm: {releaseName: r}"):                        "app {helm:{dir:apps/web,release:r,namespace:ns}}",
		here("path: apps/web, plugin: {}"):                                    "app {kustomize:{dir:apps/web}} partial",
		here("path: pinned"):                                                  "app {kustomize:{dir:pinned,overrides:{namePrefix:all-,nameSuffix:-mine}}} reads pinned/.argocd-source.yaml pinned/.argocd-source-app.yaml",
		here(`path: apps/web, kustomize: {images: ['a:$ARGOCD_APP_NAME'], replicas: [{name: a, count: "2"}], commonAnnotations: {a: $b},
			components: [../../extra, absent], ignoreMissingComponents: true, patches: [{patch: p, target: {kind: K}}]}`): "app {kustomize:{dir:apps/web,overrides:{images:[a:app],replicas:[{name:a,count:2}],commonAnnotations:{a:$b},patches:[{patch:p,target:{kind:K}}],components:[../../extra]}}}",

		here("path: plain"): "app {files:[plain/a.yaml,plain/b.json,plain/broken.yml]}",
		here("path: plain, directory: {recurse: true, exclude: '{b*,a.yaml}'}"):      "app {files:[plain/sub/c.yaml]}\napp {jsonnet:{file:plain/sub/main.jsonnet,libraries:[plain]}}",
		here("path: plain, directory: {recurse: true, include: '*.yaml'}"):           "app {files:[plain/a.yaml,plain/sub/c.yaml]}",
		here("path: ., directory: {recurse: true, include: plain/a.yaml}"):           "app {files:[plain/a.yaml]}",
		here("path: plain, directory: {include: '[!b].{y?ml,json}', exclude: '{a'}"): "app {files:[plain/a.yaml]}",
		here("path: apps"): "notice not-checked spec.source.path: Argo CD finds no manifests in apps",

		here("path: chart, helm: {valueFiles: [prod.yaml, /plain/values.yaml, 'https://example.com/v'], values: 'a: 1', valuesObject: {b: false}}"):         `app {helm:{dir:chart,release:app,namespace:ns,values:[{file:chart/prod.yaml},{file:plain/values.yaml},{url:https://example.com/v},{inline:{\b\:false}}]}}`,
		here("path: chart, helm: {valueFiles: [none.yaml], ignoreMissingValueFiles: true}"):                                                                 "app {helm:{dir:chart,release:app,namespace:ns,values:[{file:chart/none.yaml,optional:true}]}}",
		here("path: chart, helm: {parameters: [{name: a, value: 'x,$$y,$ARGOCD_APP_NAMESPACE$NONE', forceString: true}, {name: b, value: '{x,y}'}]}"):       `app {helm:{dir:chart,release:app,namespace:ns,parameters:[{name:a,value:x\\,$y\\,ns,asString:true},{name:b,value:{x,y}}]}}`,
		"sources: [{repoURL: example.com/c, chart: x, targetRevision: 1.x, helm: {valueFiles: [ha.yaml, $v/chart/prod.yaml]}}, {repoURL: here, ref: v}]":    "app {helm:{chart:{repository:oci://example.com/c,name:x,version:1.x},release:app,namespace:ns,values:[{chartFile:ha.yaml},{file:chart/prod.yaml}]}}",
		"source: {repoURL: 'oci://example.com/c/x', path: ., targetRevision: 1.0.0, helm: {skipCrds: true}}":                                                "app {helm:{chart:{repository:oci://example.com/c,name:x,version:1.0.0},release:app,namespace:ns,skipCRDs:true}}",
		"sources: [{repoURL: here, path: chart, helm: {valueFiles: [$v/a.yaml]}}, {repoURL: there, ref: v}]":                                                "notice not-checked spec.sources[0].helm.valueFiles[0]: the values are in another repository, there",
		"sources: [{repoURL: here, path: chart, helm: {valueFiles: [$value/a.yaml]}}, {repoURL: here, ref: values}]":                                        "error build-failed spec.sources[0].helm.valueFiles[0]: no source has ref: value",
		"source: {repoURL: here, path: chart}, sources: [{repoURL: here, path: plain}], sourceHydrator: {drySource: {repoURL: here, path: extra}}":          "app {kustomize:{dir:extra}}",
		"source: {repoURL: 'https://me:token@example.com/r', path: apps/web}":                                                                               "notice not-checked spec.source.repoURL: the source is in another repository, https://example.com/r",
		here("path: chart, plugin: {env: [{name: VALUES, value: prod.yaml}]}"):                                                                              "notice not-checked spec.source.plugin: a plugin gives",
		here("path: chart, helm: {valueFiles: ['secrets://s.yaml'], fileParameters: [{name: a, path: prod.yaml}], parameters: [{name: b, value: unused}]}"): "notice not-checked spec.source.helm.valueFiles[0]: the values are read by a Helm plugin",

		here("path: apps/web, targetRevision: v1"):                "notice not-checked spec.source.targetRevision: the source is in another revision, v1",
		here("path: 'apps/${ENV}'"):                               "notice not-checked spec.source.path: apps/${ENV} holds a placeholder",
		here("path: 'apps/{{env}}'"):                              "error missing-path spec.source.path",
		here("path: blank"):                                       "error build-failed spec.source.path: blank/.argocd-source.yaml cannot be used: it must hold a map",
		here("path: number"):                                      "error build-failed spec.source.path: number/.argocd-source.yaml cannot be used: helm.parameters",
		here("path: named"):                                       "error build-failed spec.source.path: Argo CD takes named for a chart",
		here("path: chart, kustomize: {forceCommonLabels: true}"): "app {helm:",
		here("path: chart, helm: {version: v2}"):                  "error build-failed spec.source.helm.version",
		here("path: chart, helm: {kubeVersion: latest}"):          "error build-failed spec.source.helm.kubeVersion",
		here("path: chart, helm: {valueFiles: [''], ignoreMissingValueFiles: true}"):        "error build-failed spec.source.helm.valueFiles[0]: chart is not a file",
		here("path: extra, kustomize: {images: [web]}"):                                     "error build-failed spec.source.kustomize.images[0]",
		here("path: extra, kustomize: {commonLabels: {a: b}, labelIncludeTemplates: true}"): "error build-failed spec.source.kustomize.labelIncludeTemplates",
		here("ref: v"):     "error invalid-application spec.source: the source has neither",
		here("chart: web"): "error invalid-application spec.source.chart",
		"sources: []":      "error invalid-application spec: the Application has no source",
		"sources: [{repoURL: here, ref: v}, {repoURL: here, ref: v}]":                               "error invalid-application spec.sources[1].ref: more than one",
		"sources: [{repoURL: here, ref: v}, {repoURL: here, ref: a.b}]":                             "error invalid-application spec.sources[1].ref: the ref",
		"sources: [{repoURL: here, ref: v, path: chart, helm: {valueFiles: [$v/chart/prod.yaml]}}]": "error build-failed spec.sources[0].helm.valueFiles[0]: a ref counts only",
		here("path: apps/wbe"):                                          "error missing-path spec.source.path: the folder apps/wbe is not in the repository",
		here("path: chart, helm: {valueFiles: [dev.yaml]}"):             "error missing-path spec.source.helm.valueFiles[0]: the file chart/dev.yaml",
		here("path: plain/a.yaml"):                                      "error build-failed spec.source.path: plain/a.yaml is not a folder",
		here("path: ../up"):                                             "error outside-repository spec.source.path",
		here("path: /apps/web"):                                         "error outside-repository spec.source.path",
		here("path: plain, kustomize: {namePrefix: a}"):                 "error build-failed spec.source.kustomize",
		here("path: chart, helm: {values: a}, directory: {include: a}"): "error build-failed spec.source.directory: the source sets both helm and directory",
	} {
		t.Run(spec, func(t *testing.T) {
			wantPlan(t, plan(argo(t, "Application", "destination: {name: in-cluster, namespace: ns}, "+spec), repository(t)), strings.Split(want, "\n"))
		})
	}
}

func TestSourcesAreThoseWrittenOut(t *testing.T) {
	got := argocd.Sources(argo(t, "ApplicationSet", "template: {spec: {sources: [{repoURL: a, path: b}, {repoURL: a, path: '{{x}}'}, {repoURL: a, chart: c}]}}, "+
		"generators: [{matrix: {generators: [{git: {repoURL: d, directories: [{path: 'apps/*'}]}}]}}]"))
	if want := []argocd.Source{{URL: "a", Path: "b"}, {URL: "d", Path: "apps/*"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSync(t *testing.T) {
	const hook, options = "argocd.argoproj.io/hook: ", "argocd.argoproj.io/sync-options: "
	for _, c := range []struct{ annotations, syncOptions, want string }{
		{"", "", ""},
		{"helm.sh/hook: test", "", "never"},
		{hook + "Skip", "", "never"},
		{"helm.sh/hook: 'pre-rollback, post-install'", "", "recreated"},
		{"helm.sh/hook: crd-install", "", ""},
		{hook + "PreSync, helm.sh/hook: test", "", "recreated"},
		{hook + "PreSync, argocd.argoproj.io/hook-delete-policy: HookFailed", "", ""},
		{options + "'Force=true, Replace=true'", "", "recreated"},
		{options + "Replace=true", "ServerSideApply=true", ""},
		{options + "Force=true", "", "recreated"},
		{options + "Force=true", "ServerSideApply=true", "server-side"},
		{"", "Force=true", ""},
		{options + "ServerSideApply=false", "ServerSideApply=true", ""},
		{options + "Validate=false", "ServerSideApply=true", "unvalidated server-side"},
	} {
		application := argo(t, "Application", "source: {repoURL: here, path: extra}, syncPolicy: {syncOptions: ['"+c.syncOptions+"']}")
		apply := argocd.Apply(plan(application, repository(t)).Deployments[0].Policy, parse(t, "metadata: {name: a, annotations: {"+c.annotations+"}}"))
		var got []string
		for i, holds := range []bool{apply.Method == deploy.Skip, apply.Recreates, apply.Unvalidated, apply.Method == deploy.ServerSide} {
			if holds {
				got = append(got, []string{"never", "recreated", "unvalidated", "server-side"}[i])
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%q with %q is %q, want %q", c.annotations, c.syncOptions, got, c.want)
		}
	}
}
