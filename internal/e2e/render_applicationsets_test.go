//go:build e2e

package e2e

import (
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/manifest"
)

// setResult is what an ApplicationSet deploys, and words from each reason why some of it is not checked.
type setResult struct{ folders, reasons []string }

// setResults were worked out from the examples' text. A twin in the other template language shares its example's.
func setResults() map[string]setResult {
	const clusters, elsewhere, noApplication = "clusters", "another repository", "no Application"
	deploys := func(folders ...string) setResult { return setResult{folders: folders} }
	leftOut := func(reasons ...string) setResult { return setResult{reasons: reasons} }
	return map[string]setResult{
		"applications-sync-policies/create-only":   deploys("engineering-dev", "engineering-prod"),
		"applications-sync-policies/create-update": deploys("engineering-dev", "engineering-prod"),
		"cluster/cluster-example":                  leftOut(clusters, elsewhere),
		"clusterDecisionResource/ducktype-example": leftOut("clusterDecisionResource", elsewhere),
		"design-doc/applicationset":                {[]string{"guestbook"}, []string{clusters}},
		"design-doc/clusters":                      {[]string{"guestbook"}, []string{clusters}},
		"design-doc/git-directory-discovery":       leftOut(elsewhere),
		"design-doc/git-files-discovery":           leftOut(elsewhere),
		"design-doc/git-files-literal":             leftOut(elsewhere),
		"design-doc/list":                          leftOut(elsewhere),
		"design-doc/proposal/filters":              {[]string{"guestbook"}, []string{clusters, elsewhere}},
		"design-doc/template-override":             leftOut(elsewhere),
		// It gives .path, a map, as the path. Its twin is right.
		"git-generator-directory/excludes/git-directories-exclude-example":              leftOut(noApplication),
		"git-generator-directory/excludes/git-directories-exclude-example-fasttemplate": deploys("argo-workflows", "prometheus-operator"),
		"git-generator-directory/git-directories-example":                               deploys("argo-workflows", "prometheus-operator"),
		"git-generator-files-discovery/excludes/git-files-exclude-example":              deploys("guestbook"),
		"git-generator-files-discovery/git-generator-files":                             deploys("guestbook"),
		"list-generator/list-example":                                                   deploys("engineering-dev", "engineering-prod"),
		"matrix/cluster-and-git":                                                        {[]string{"argo-workflows", "prometheus-operator"}, []string{clusters}},
		"matrix/list-and-git":                                                           deploys("argo-workflows", "prometheus-operator"),
		// No generator gives the path that the template uses.
		"matrix/list-and-list": leftOut(noApplication),
		// There is no union generator.
		"matrix/matrix-and-union-in-matrix":                  leftOut(noApplication),
		"merge/merge-clusters-and-list":                      leftOut(clusters),
		"merge/merge-two-matrixes":                           leftOut(clusters, elsewhere),
		"pull-request-generator/pull-request-example":        leftOut("pullRequest"),
		"scm-provider-generator/scm-provider-example":        leftOut("scmProvider"),
		"scm-provider-generator/scm-provider-example-gitlab": leftOut("scmProvider"),
		"template-override/template-overrides-example":       deploys("engineering-dev-override"),
	}
}

// Each example is planned alone, since many share a name and a folder to deploy.
func TestEveryApplicationSetExampleGivesItsResult(t *testing.T) {
	bench := newRenderBench(t)
	root := bench.unpack(t, "argo-cd")
	examples := map[string][]byte{}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".yaml" {
			return err
		}
		text, err := os.ReadFile(filepath.Join(root, name))
		if err != nil || !slices.Contains(strings.Split(string(manifest.Text(text)), "\n"), "kind: ApplicationSet") {
			return err
		}
		examples[name] = text
		return os.Remove(filepath.Join(root, name))
	})
	if err != nil || len(examples) < 40 {
		t.Fatalf("found %d examples: %v", len(examples), err)
	}
	results := setResults()
	for name, text := range examples {
		t.Run(name, func(t *testing.T) {
			if err := os.WriteFile(filepath.Join(root, "example.yaml"), text, 0o600); err != nil {
				t.Fatal(err)
			}
			output, err := bench.run(root, "kubevet", "targets", "--json", "--offline", "--repo-url", "https://github.com/argoproj/argo-cd")
			var targets []struct{ Name, Kind, Why string }
			if err == nil {
				err = json.Unmarshal(output, &targets)
			}
			if err != nil {
				t.Fatal(err)
			}
			var folders, reasons []string
			for _, target := range targets {
				if strings.HasPrefix(target.Why, "deployed by ApplicationSet") {
					folder, _, _ := strings.Cut(target.Name, " (")
					folders = append(folders, path.Base(folder))
				} else if target.Kind == "not-checked" && strings.HasPrefix(target.Name, "ApplicationSet ") {
					reasons = append(reasons, target.Why)
				}
			}
			example := strings.TrimSuffix(strings.TrimPrefix(name, "applicationset/examples/"), ".yaml")
			want, isKnown := results[example]
			if !isKnown {
				want, isKnown = results[strings.Replace(example, "-fasttemplate", "", 1)]
			}
			if !isKnown {
				t.Fatal("the example has no expected result")
			}
			if slices.Sort(folders); !slices.Equal(slices.Compact(folders), want.folders) {
				t.Errorf("it deploys %q, want %q", folders, want.folders)
			}
			isMissing := func(words string) bool { return !strings.Contains(strings.Join(reasons, "\n"), words) }
			isUnexpected := func(reason string) bool { return !holdsAny(reason, want.reasons...) }
			if slices.ContainsFunc(want.reasons, isMissing) || slices.ContainsFunc(reasons, isUnexpected) {
				t.Errorf("not checked because of %q, want %q", reasons, want.reasons)
			}
		})
	}
}
