//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/repo"
)

// compareGenerators expands seeded random ApplicationSets with both programs.
func (a *realArgoCD) compareGenerators(t *testing.T) {
	files := map[string]string{
		"teams/red/team.yaml":       "{k: a, size: 3, nested: {x: 1, list: [p, q], none: null}, values: {v: file}}",
		"teams/Blue_2/team.yaml":    "[{k: b, name: one}, {k: c, big: 12345678, path: own}]",
		"teams/red/old/team.yaml":   "",
		"teams/.hidden/team.yaml":   "{k: h}",
		"teams/green/settings.json": `{"k": "a", "nested": {"y": true}}`,
	}
	dir := a.publish(t, "teams", files)
	ours := argocd.Repository{Tree: repo.Open(dir), Files: func() []string { return slices.Sorted(maps.Keys(files)) },
		Self: deploy.Repository{IDs: []string{deploy.RepositoryID(servedURL("teams"))}}}
	var secrets []*manifest.Resource
	for name, metadata := range map[string]string{"one": "env: a}, annotations: {note: hello}", "two": "env: b}"} {
		secret := manifest.Parse(fmt.Appendf(nil, "{apiVersion: v1, kind: Secret, metadata: {name: %s, labels: {%s: cluster, %s}, stringData: {name: %[1]s, server: 'https://127.0.0.1:1/%[1]s', config: '{}'}}",
			name, argocd.SecretTypeLabel, metadata))[0].Resources()[0]
		cluster, _ := argocd.ClusterFromSecret(secret)
		cluster.IsCertain = true
		ours.Clusters, secrets = append(ours.Clusters, cluster), append(secrets, secret)
	}
	written := t.TempDir()
	writeObjects(t, written, secrets)
	a.must(t, "", "kubectl", "create", "-R", "-f", written)

	generate := func(set jsonObject) jsonObject {
		return a.ask(t, "POST", "applicationsets/generate", jsonObject{"applicationSet": set})
	}
	maker := &setMaker{random: rand.New(rand.NewPCG(3, 2))}
	awaitArgoCD(t, "saw the clusters", func() bool {
		return len(manifest.Get[[]any](generate(maker.parse(t, "generators: [{clusters: {selector: {matchLabels: {env: a}}}}, {clusters: {selector: {matchLabels: {env: b}}}}]")), "applications")) == 2
	})
	const sets = 600
	var refused, applications, undecided int
	for range sets {
		set := maker.parse(t, maker.spec())
		expansion, answer := argocd.Expand(manifest.NewResource(set), ours), generate(set)
		has := func(rule finding.Rule) bool {
			return slices.ContainsFunc(expansion.Problems, func(problem manifest.Problem) bool { return problem.Rule == rule })
		}
		var got, want []string
		for _, one := range expansion.Applications {
			got = append(got, applicationText(one.Object))
		}
		for _, one := range manifest.Get[[]any](answer, "applications") {
			want = append(want, applicationText(one))
		}
		slices.Sort(got)
		slices.Sort(want)
		switch isRefused := answer["message"] != nil; {
		case has(finding.NotChecked): // a selector matches no cluster, which proves nothing offline
			undecided++
		case isRefused != has(finding.BuildFailed):
			t.Errorf("%s\nkubevet says %v\nArgo CD says %.300s", jsonText(set["spec"]), expansion.Problems, fmt.Sprint(answer["message"]))
		case isRefused:
			refused++
		case !slices.Equal(got, want):
			t.Errorf("%s\nkubevet gives %s\nArgo CD gives %s", jsonText(set["spec"]), got, want)
		default:
			applications += len(got)
		}
	}
	t.Logf("of %d ApplicationSets both refuse %d and %d are undecided; the others give %d Applications", sets, refused, undecided, applications)
	if refused < sets/20 || refused+undecided > sets*2/3 || applications < sets/2 {
		t.Error("the random ApplicationSets no longer cover both outcomes")
	}
}

func applicationText(application any) string {
	return jsonText([]any{manifest.Get[any](application, "metadata", "annotations"), manifest.Get[any](application, "spec", "source"), manifest.Get[any](application, "spec", "project")})
}

// setMaker writes ApplicationSets in flow style, from few names so that generators meet.
type setMaker struct {
	random *rand.Rand
	isGo   bool
}

func (m *setMaker) pick(options ...string) string { return options[m.random.IntN(len(options))] }

// sometimes gives one of the options once in n times.
func (m *setMaker) sometimes(n int, options ...string) string {
	if m.random.IntN(n) > 0 {
		return ""
	}
	return m.pick(options...)
}

func (m *setMaker) some(least, most int, one func() string) string {
	items := make([]string, least+m.random.IntN(most-least+1))
	for i := range items {
		items[i] = one()
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func (m *setMaker) text() string {
	if m.isGo {
		return m.pick("a", "b", "c", "a", "b", "'{{.k}}'", "'{{.name}}'", "'{{.path.basename}}'", `'{{ slugify 6 (eq 1 (len .)) "ab--cd.ef-g" }}'`)
	}
	return m.pick("a", "b", "c", "a", "b", "'{{k}}'", "'{{ name }}'", "'{{path.basename}}'")
}

func (m *setMaker) element() string {
	rich := 25
	if m.isGo {
		rich = 2
	}
	return "{" + m.pick("k", "k", "name", "other") + ": " + m.text() + m.sometimes(4, ", values: {v: listed}", ", values.v: flat", ", values: {w: ''}") +
		m.sometimes(rich, ", size: 0", ", nested: {x: null, z: [1]}", ", nested: text", ", size: null", ", nested: {list: []}") + "}"
}

func (m *setMaker) generator(depth int) string {
	own := m.sometimes(6, ", template: {metadata: {annotations: {own: "+m.text()+"}}, spec: {project: '', destination: {}, source: {repoURL: '', "+
		m.pick("path: own", "helm: {valuesObject: {mine: 1}}", "helm: {valueFiles: [own.yaml], skipCrds: false}")+"}}}")
	values := m.sometimes(3, ", values: {v: "+m.text()+"}", ", values: {w: "+m.text()+"}")
	git := "git: {repoURL: '" + servedURL("teams") + "', revision: HEAD" + m.sometimes(2, ", pathParamPrefix: p", ", pathParamPrefix: nested") + values + own
	children := func(most int) string { return m.some(2, most, func() string { return m.generator(depth + 1) }) }
	var kind string
	switch m.random.IntN([]int{11, 8, 6 + m.random.IntN(10)/9, 6}[depth]) {
	case 0, 1:
		kind = "list: {elements: " + m.some(1, 2, m.element) + m.sometimes(6, ", elementsYaml: '[{k: z, size: 3}]'") + own + "}"
	case 2:
		kind = git + ", directories: [{path: " + m.pick("teams/*", "'*/*/*'", "'teams/[rB]*'") + "}" + m.sometimes(3, ", {path: teams/red, exclude: true}") + "]}"
	case 3, 4:
		kind = git + ", files: [{path: " + m.pick("teams/*/team.yaml", "teams/red", "'*.json'", "./teams/B*") + "}" + m.sometimes(3, ", {path: '*/old/*', exclude: true}") + "]}"
	case 5:
		kind = "clusters: {selector: {" + m.sometimes(2, "matchLabels: {env: a}", "matchExpressions: [{key: env, operator: NotIn, values: [a]}]") + "}" +
			m.sometimes(8, ", flatList: true") + values + own + "}"
	case 7, 8:
		kind = "merge: {mergeKeys: [" + m.pick("k", "name", "k, name, path, other", "k, name, p, path, p.path") + "], generators: " + children(2) + own + "}"
	default:
		kind = "matrix: {generators: " + children(2+m.random.IntN(30)/29) + own + "}"
	}
	return "{" + kind + m.sometimes(5, ", selector: {matchLabels: {k: "+m.text()+"}}", ", selector: {matchExpressions: [{key: "+
		m.pick("k", "values.v", "nested.x", "metadata.labels.env", "path.basename", "size")+", operator: "+m.pick("Exists", "DoesNotExist", "NotIn, values: [a, '1', '3']")+"}]}") + "}"
}

func (m *setMaker) spec() string {
	m.isGo = m.random.IntN(2) == 0
	return "generators: " + m.some(1, 2, func() string { return m.generator(0) }) + m.sometimes(15, ", goTemplateOptions: [missingkey=error]", ", goTemplateOptions: [missingkey=zero]") +
		m.sometimes(5, `, templatePatch: "spec: {project: other, source: {helm: {`+m.pick("releaseName: "+strings.ReplaceAll(m.text(), `"`, `\"`), "valuesObject: {flat: null, more: {a: 1}}",
			"valuesObject: {deep: {b: 2}}", "valuesObject: {list: [2]}", "skipCrds: 'true'", "valueFiles: [patched.yaml]", "$patch: replace, values: v")+`}}}"`)
}

// parse adds a template that shows the parameters.
func (m *setMaker) parse(t *testing.T, spec string) jsonObject {
	t.Helper()
	shown := "{{k}} {{name}} {{other}} {{size}} {{big}} {{values.v}} {{values.w}} {{path}} {{path[1]}} {{p.path.basenameNormalized}} {{path.filename}} " +
		"{{nested.x}} {{nested.none}} {{nested.list.1}} {{nested.path}} {{server}} {{metadata.labels.env}} {{metadata.annotations.note}}"
	if m.isGo {
		shown = "{{toJson .}}"
	}
	text := fmt.Sprintf("{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: set, namespace: argocd}, spec: {goTemplate: %t, %s, "+
		"template: {metadata: {name: app, annotations: {shown: '%s'}}, spec: {project: default, destination: {name: in-cluster}, source: {repoURL: r, path: p, "+
		"helm: {skipCrds: true, valueFiles: [a.yaml], valuesObject: {flat: 1, none: null, deep: {a: 1}, list: [1]}}}}}}}", m.isGo, spec, shown)
	document := manifest.Parse([]byte(text))[0]
	if document.Broken != nil {
		t.Fatalf("%v in %s", document.Broken, text)
	}
	return document.Resources()[0].Object
}
