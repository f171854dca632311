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

// Each example is planned alone, since many share a name and a folder to deploy.
func TestEveryApplicationSetExampleIsExpandedOrListed(t *testing.T) {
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
	// What these deploy was worked out from their text.
	deployed := map[string][]string{
		"list-generator/list-example.yaml":                                                   {"engineering-dev", "engineering-prod"},
		"list-generator/list-example-fasttemplate.yaml":                                      {"engineering-dev", "engineering-prod"},
		"template-override/template-overrides-example.yaml":                                  {"engineering-dev-override"},
		"git-generator-directory/excludes/git-directories-exclude-example-fasttemplate.yaml": {"argo-workflows", "prometheus-operator"},
		"git-generator-files-discovery/git-generator-files.yaml":                             {"guestbook"},
		"matrix/list-and-git-fasttemplate.yaml":                                              {"argo-workflows", "prometheus-operator"},
		"matrix/cluster-and-git.yaml":                                                        {"argo-workflows", "prometheus-operator"},
	}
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
			slices.Sort(folders)
			t.Logf("expanded to %q; not checked: %q", folders, reasons)
			if len(folders)+len(reasons) == 0 {
				t.Error("it is neither expanded nor listed as not checked")
			}
			if want, isKnown := deployed[strings.TrimPrefix(name, "applicationset/examples/")]; isKnown && !slices.Equal(slices.Compact(folders), want) {
				t.Errorf("want %q", want)
			}
		})
	}
}
