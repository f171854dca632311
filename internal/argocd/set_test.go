package argocd_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/manifest"
)

const goMode = "goTemplate: true, goTemplateOptions: [missingkey=error], "

// setSpec gives an ApplicationSet's generators and a template with this name and source path.
func setSpec(generators, name, path string) string {
	return fmt.Sprintf("generators: [%s], template: {metadata: {name: %q}, spec: {project: p, destination: {name: in-cluster}, source: {repoURL: here, path: %q}}}", generators, name, path)
}

func withClusters(t testing.TB) argocd.Repository {
	t.Helper()
	known := repository(t)
	for _, secret := range []string{
		"metadata: {labels: {argocd.argoproj.io/secret-type: cluster, env: prod}}\nstringData: {name: Prod_1, server: 'https://prod.example.com'}",
		"metadata: {labels: {argocd.argoproj.io/secret-type: cluster, env: dev}}\ndata: {name: ZGV2, server: ZGV2}",
		"metadata: {labels: {argocd.argoproj.io/secret-type: repository}}\nstringData: {name: git, server: git}",
	} {
		if cluster, ok := argocd.ClusterFromSecret(parse(t, "apiVersion: v1\nkind: Secret\n"+secret)); ok {
			known.Clusters = append(known.Clusters, cluster)
		}
	}
	return known
}

const (
	twoLetters = "{list: {elements: [{l: a}, {l: b}]}}"
	appFolders = "{git: {repoURL: here, directories: [{path: apps/*}]}}"
	configs    = "{git: {repoURL: here, files: [{path: clusters/*/config.json}, {path: clusters/europe/retired, exclude: true}]}}"
)

func TestGeneratedNames(t *testing.T) {
	for _, c := range []struct{ mode, generators, name, want string }{
		{"", "{list: {elements: [{l: a, values: {v: b}}], elementsYaml: '[{l: c}]'}}", "{{l}}-{{ values.v }}", "a-b c-{{ values.v }}"},
		{"", appFolders, "{{path}}:{{path[0]}}:{{path.basenameNormalized}}", "apps/My_DB:apps:my-db apps/web:apps:web"},
		{goMode, appFolders, "{{.path.path}}:{{index .path.segments 1}}", "apps/My_DB:My_DB apps/web:web"},
		{"", "{git: {repoURL: here, pathParamPrefix: p, values: {v: '{{p.path.basename}}'}, directories: [{path: '*/*'}, {path: '[cp]*/*', exclude: true}]}}", "{{values.v}}", "My_DB web"},
		{"", configs, "{{cluster.name}}:{{cluster.size}}:{{path.filename}}", "dev:3:config.json p1:5:config.json p2:7:config.json"},
		{goMode, configs, "{{.cluster.name}}:{{eq .cluster.size 5.0}}:{{.path.basename}}", "dev:false:dev p1:true:prod p2:false:prod"},
		{goMode, "{matrix: {generators: [" + twoLetters + ", {list: {elements: [{m: a}, {m: c}]}, selector: {matchExpressions: [{key: m, operator: NotIn, values: ['{{.l}}', c]}]}}]}}", "{{.l}}{{.m}}", "aa ba"},
		{"", "{clusters: {}}", "{{nameNormalized}}", "in-cluster prod-1 dev"},
		{"", "{clusters: {selector: {matchLabels: {env: prod}}, values: {v: '{{metadata.labels.env}}'}}}", "{{values.v}}@{{server}}", "prod@https://prod.example.com"},
		{goMode, "{clusters: {selector: {matchExpressions: [{key: env, operator: NotIn, values: [prod]}]}}}", `{{.name}}[{{index .metadata.labels "none"}}]`, "dev[]"},
		{goMode, "{clusters: {flatList: true}}", "{{range .clusters}}{{.name}},{{end}}", "in-cluster,Prod_1,dev,"},
		{"", "{matrix: {generators: [" + twoLetters + ", " + appFolders + "]}, selector: {matchLabels: {path: apps/web}}}", "{{l}}-{{path.basename}}", "a-web b-web"},
		{goMode, "{matrix: {generators: [{git: {repoURL: here, files: [{path: clusters/dev/config.json}]}}, {list: {elementsYaml: '[{{range .apps}}{app: {{.}}, cluster: {name: lost}}{{end}}]'}}]}}", "{{.cluster.name}}-{{.app}}", "dev-web"},
		{"", "{matrix: {generators: [{list: {elements: [{e: dev}]}}, {clusters: {selector: {matchLabels: {env: '{{e}}'}}, values: {v: '{{e}}+{{name}}'}}}]}}", "{{values.v}}", "dev+dev"},
		{"", "{merge: {mergeKeys: [name], generators: [{clusters: {values: {v: x}}}, {list: {elements: [{name: dev, values.v: z}, {name: none}]}}]}}", "{{name}}={{values.v}}", "in-cluster=x Prod_1=x dev=z"},
		{goMode, "{merge: {mergeKeys: [name], generators: [{clusters: {values: {v: x, w: w}}}, {clusters: {selector: {matchLabels: {env: dev}}, values: {v: z}}}]}}", "{{.name}}={{.values.v}}{{.values.w}}", "in-cluster=xw Prod_1=xw dev=zw"},
		{"", "{list: {elements: [{l: a}], template: {metadata: {name: 'own-{{l}}'}, spec: {project: '', destination: {}}}}}", "unused", "own-a"},
		{"goTemplate: true, ", "{list: {elements: [{l: a}]}}", `{{.none}}|{{default "d" .none}}|{{if not .none}}{{$x := .l}}{{$x | upper}}{{end}}`, "<no value>|d|A"},
		{goMode, "{list: {elements: [{l: a}]}}", `{{define "x"}}<{{.}}>{{end}}{{template "x" $.l}}{{range $i := until 2}}{{$i}}{{end}}{{(fromYaml "k: v").k}}{{printf "%03d" 7}}{{toYaml .}}`, "<a>01v007l: a"},
		{goMode, "{list: {elements: [{l: 'Fix/the.Login page'}]}}", `{{normalize .l}}|{{slugify .l}}|{{slugify 10 .l}}|{{slugify 10 false .l}}`, "fix-the.login-page|fix-the-login-page|fix-the|fix-the-lo"},
	} {
		result := plan(argo(t, "ApplicationSet", c.mode+setSpec(c.generators, c.name, "extra")), withClusters(t))
		var names []string
		for _, generated := range result.Generated {
			names = append(names, generated.Name)
			if !generated.Is(argocd.Group, "Application") || generated.Namespace != "argocd" || manifest.Get[string](generated.Object, "spec", "project") != "p" {
				t.Errorf("%s generated %v", c.generators, generated.Object)
			}
		}
		if got := strings.Join(names, " "); got != c.want || len(result.Problems) > 0 {
			t.Errorf("%s with %s gave %q and %v, want %q", c.generators, c.name, got, result.Problems, c.want)
		}
	}
}

func TestPlansOfSets(t *testing.T) {
	const notKnown = "notice not-checked spec.generators[0]"
	const overridden = "{merge: {mergeKeys: [name], generators: [{clusters: {selector: {matchLabels: {env: prod}}, values: {dir: extra}}}, {list: {elements: [{name: a, values.dir: apps/web}, {name: b, values.dir: none}]}}]}}"
	for name, c := range map[string]struct {
		spec string
		want []string
	}{
		"each Application is a deployment": {setSpec(twoLetters, "{{l}}", "extra"), []string{"a {kustomize:{dir:extra}}", "b {kustomize:{dir:extra}}"}},
		"files that gave parameters":       {setSpec("{git: {repoURL: here, files: [{path: clusters/dev/*}]}}", "x", "apps/{{apps.0}}"), []string{"x {kustomize:{dir:apps/web}} reads clusters/dev/config.json"}},
		"template patch": {goMode + `templatePatch: 'spec: {project: q, source: {path: "apps/{{.l}}"}}', ` + setSpec("{list: {elements: [{l: web}, {l: none}]}}", "{{.l}}", "extra"),
			[]string{"web {kustomize:{dir:apps/web}}", "error missing-path spec.templatePatch: the folder apps/none"}},
		"literal path is absent": {setSpec("{clusters: {}}", "{{name}}", "none"), []string{notKnown, "error missing-path spec.template.spec.source.path"}},
		"nothing generated":      {setSpec("{list: {elements: []}}", "x", "extra"), []string{"notice not-checked spec.generators: it gives no Application"}},

		"the local cluster is always there": {setSpec("{clusters: {}}", "x-{{name}}", "chart"), []string{"x-in-cluster {helm:{dir:chart,release:x-in-cluster}}", notKnown}},
		"the local cluster may lack a path": {setSpec("{clusters: {}}", "x", "apps/{{name}}"), []string{notKnown, "generated warning missing-path"}},
		"source needs no cluster":           {goMode + setSpec("{clusters: {selector: {matchLabels: {env: prod}}, values: {dir: web}}}", "x-{{.name}}", "apps/{{.values.dir}}"), []string{"* {kustomize:{dir:apps/web}}", notKnown}},
		"source needs the cluster":          {setSpec("{clusters: {selector: {matchLabels: {env: prod}}}}", "x", "apps/{{name}}"), []string{notKnown}},
		"branch needs the cluster":          {goMode + setSpec("{clusters: {selector: {matchLabels: {env: prod}}}}", "x", `{{if eq .name "a"}}none{{else}}extra{{end}}`), []string{notKnown}},
		"function sees all of it":           {goMode + setSpec("{clusters: {selector: {matchLabels: {env: prod}}}}", "x", `{{dig "name" "extra" .}}`), []string{notKnown}},
		"value needs the cluster":           {goMode + setSpec("{clusters: {selector: {matchLabels: {env: prod}}, values: {dir: '{{.name}}'}}}", "x", `{{.values.dir | default "extra"}}`), []string{notKnown}},
		"patch needs the cluster":           {goMode + "templatePatch: '{{.name}}', " + setSpec("{clusters: {selector: {matchLabels: {env: prod}}}}", "x", "extra"), []string{notKnown}},
		"release needs the cluster":         {setSpec("{clusters: {selector: {matchLabels: {env: prod}}}}", "x-{{name}}", "chart"), []string{"x-* {helm:{dir:chart,release:release}} partial", notKnown}},
		"list names unknown clusters":       {setSpec(overridden, "{{name}}", "{{values.dir}}"), []string{"a {kustomize:{dir:apps/web}}", notKnown, "generated warning missing-path"}},
		"unknown clusters by folders":       {setSpec("{matrix: {generators: [{clusters: {selector: {matchLabels: {env: prod}}}}, "+appFolders+"]}}", "{{name}}", "{{path}}"), []string{"* {kustomize:{dir:apps/My_DB}}", "* {kustomize:{dir:apps/web}}", notKnown}},
		"a plugin may override":             {setSpec("{merge: {mergeKeys: [l], generators: [{list: {elements: [{l: a, dir: extra}]}}, {plugin: {}}]}}", "x", "{{dir}}"), []string{notKnown}},
		"another repository":                {setSpec("{git: {repoURL: there, directories: [{path: apps/*}]}}", "x", "{{path}}"), []string{notKnown + ".git: the git generator reads another repository"}},
		"pull requests":                     {setSpec("{pullRequest: {}}", "x", "{{branch}}"), []string{notKnown + ".pullRequest: the pullRequest generator asks a live service"}},

		"equal names":             {setSpec(twoLetters, "x", "extra"), []string{"x {", `error build-failed spec.template.metadata.name: more than one Application is called "x"`}},
		"missing key":             {goMode + setSpec(twoLetters, "{{.l}}", "{{.dir}}"), []string{`error build-failed spec.template.spec.source.path: the template fails: at <.dir>: map has no entry for key "dir"`}},
		"environment":             {goMode + setSpec(twoLetters, `{{env "HOME"}}`, "extra"), []string{`error build-failed spec.template.metadata.name: the template does not parse: function "env" not defined`}},
		"unknown option":          {"goTemplate: true, goTemplateOptions: [strict], " + setSpec(twoLetters, "{{.l}}", "extra"), []string{"error build-failed spec.template.metadata.name: goTemplateOptions"}},
		"unquoted number":         {setSpec("{list: {elements: [{l: 1}]}}", "x", "extra"), []string{"error build-failed spec.generators[0].list.elements[0].l: l must be a string"}},
		"too many rows":           {setSpec("{matrix: {generators: ["+hundreds("a")+", "+hundreds("b")+"]}}", "x", "extra"), []string{"error limit spec.generators[0].matrix"}},
		"open tag":                {setSpec(twoLetters, "{{l}}-{{", "extra"), []string{"error build-failed spec.template.metadata.name: the template does not parse"}},
		"values as text":          {setSpec("{list: {elements: [{values: a}]}}", "x", "extra"), []string{"error build-failed spec.generators[0].list.elements[0].values"}},
		"bad operator":            {setSpec("{list: {}, selector: {matchExpressions: [{key: l, operator: Is}]}}", "x", "extra"), []string{"error build-failed spec.generators[0].selector"}},
		"git of nothing":          {setSpec("{git: {repoURL: here}}", "x", "extra"), []string{"error build-failed spec.generators[0].git: a git generator needs"}},
		"absolute pattern":        {setSpec("{git: {repoURL: here, files: [{path: /a}]}}", "x", "extra"), []string{"error build-failed spec.generators[0].git.files[0].path"}},
		"two kinds in a child":    {setSpec("{matrix: {generators: [{list: {}, clusters: {}}, {list: {}}]}}", "x", "extra"), []string{"error build-failed spec.generators[0].matrix.generators[0].clusters"}},
		"nested twice":            {setSpec("{matrix: {generators: [{matrix: {generators: [{merge: {}}, {}]}}, {}]}}", "x", "extra"), []string{"error build-failed spec.generators[0].matrix.generators[0].matrix.generators[0]: a matrix or a merge may"}},
		"patch of the wrong type": {"templatePatch: 'spec: {syncPolicy: {automated: {prune: a}}}', " + setSpec(twoLetters, "{{l}}", "extra"), []string{"error build-failed spec.templatePatch: the templatePatch does not fit"}},
		"matrix of one":           {setSpec("{matrix: {generators: ["+twoLetters+"]}}", "x", "extra"), []string{"error build-failed spec.generators[0].matrix.generators: a matrix needs exactly two"}},
		"matrix clash":            {setSpec("{matrix: {generators: ["+twoLetters+", "+twoLetters+"]}}", "x", "extra"), []string{"error build-failed spec.generators[0].matrix.generators: both generators set l"}},
		"merge key twice":         {setSpec("{merge: {mergeKeys: [k], generators: ["+twoLetters+", "+twoLetters+"]}}", "x", "extra"), []string{"error build-failed spec.generators[0].merge.generators[0]: two of"}},
		"broken file":             {setSpec("{git: {repoURL: here, files: [{path: '*.other'}]}}", "x", "extra"), []string{"error build-failed spec.generators[0].git.files: clusters/europe/retired/broken.other is not valid"}},
	} {
		t.Run(name, func(t *testing.T) {
			if strings.HasPrefix(c.want[0], "error") {
				c.want = append(c.want, "notice not-checked spec.generators: it gives no Application")
			}
			wantPlan(t, plan(argo(t, "ApplicationSet", c.spec), repository(t)), c.want)
		})
	}
}

func hundreds(key string) string {
	return "{list: {elements: [" + strings.Repeat("{"+key+": x}, ", 200) + "]}}"
}

// garble copies a value, putting something of another shape in a few places.
func garble(random *rand.Rand, value any) any {
	if random.IntN(25) == 0 {
		return []any{nil, "text", "{{", int64(1), true, []any{nil}, map[string]any{}}[random.IntN(7)]
	}
	switch typed := value.(type) {
	case map[string]any:
		copied := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(typed)) {
			copied[key] = garble(random, typed[key])
		}
		return copied
	case []any:
		var copied []any
		for _, item := range typed {
			copied = append(copied, garble(random, item))
		}
		return copied
	}
	return value
}

func TestMalformedSetsGiveASteadyPlanAndStayUnchanged(t *testing.T) {
	const generators = `generators: [{matrix: {generators: [` + configs + `, {merge: {mergeKeys: [name], generators: [{clusters: {values: {v: x}}},
		{list: {elements: [{name: dev, values: {v: z}}]}}, {scmProvider: {values: {v: w}}}]}}]}}, {clusters: {flatList: true}}, ` + appFolders + `],
		templatePatch: 'metadata: {labels: {a: b}}',
		template: {metadata: {name: '{{ $_ := set . "a" "b" }}{{.name}}'}, spec: {sources: [{repoURL: here, ref: v}, {repoURL: here, path: plain, directory: {include: '{a,b}*'}},
		{repoURL: here, path: extra, kustomize: {replicas: [{count: 1}], patches: [{options: {a: true}}]}},
		{repoURL: here, path: chart, helm: {valueFiles: [$v/chart/prod.yaml], parameters: [{name: a}]}}]}}`
	random, repositories := rand.New(rand.NewPCG(1, 2)), []argocd.Repository{repository(t), withClusters(t)}
	for i := range 600 {
		object := argo(t, "ApplicationSet", []string{"", "goTemplate: true, "}[i%2]+generators).Object
		object["spec"] = garble(random, object["spec"])
		before, _ := json.Marshal(object)
		known := repositories[i/2%2]
		first, second := plan(manifest.NewResource(object), known), plan(manifest.NewResource(object), known)
		after, _ := json.Marshal(object)
		if string(before) != string(after) || !reflect.DeepEqual(first, second) || len(describe(first)) == 0 {
			t.Fatalf("%s\ngave %q\nthen %q", before, describe(first), describe(second))
		}
	}
}

func BenchmarkPlanSet(b *testing.B) {
	var elements string
	for i := range 10 {
		elements += fmt.Sprintf("{nameNormalized: c%d, values.dir: web}, ", i)
	}
	set, known := argo(b, "ApplicationSet", setSpec("{merge: {mergeKeys: [nameNormalized], generators: [{clusters: {values: {root: apps, dir: base}}}, {list: {elements: ["+elements+"]}}]}}",
		"x-{{nameNormalized}}", "{{values.root}}/{{values.dir}}")), repository(b)
	for b.Loop() {
		plan(set, known)
	}
}
