//go:build e2e

package validate

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
)

func TestPruningAndDefaultingOfRealCRDs(t *testing.T) {
	shared, unpacked := os.Getenv("E2E_SHARED"), t.TempDir()
	archives, _ := filepath.Glob(filepath.Join(shared, "repos", "*.tar.xz")) // the pattern is valid
	for _, archive := range archives {
		if output, err := exec.Command("tar", "xf", archive, "-C", unpacked).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	var crds []*manifest.Resource
	seen := map[string]bool{}
	for _, root := range []string{unpacked, filepath.Join(shared, "proxy")} {
		err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || filepath.Ext(name) != ".yaml" {
				return err
			}
			text, err := os.ReadFile(name)
			if !bytes.Contains(text, []byte("openAPIV3Schema")) {
				return err
			}
			for _, document := range manifest.Parse(text) {
				for _, r := range document.Resources() {
					if schema.FromResource(name, r) != nil && !seen[r.Name] {
						crds, seen[r.Name] = append(crds, r), true
					}
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if len(crds) < 50 {
		t.Fatalf("found only %d CRDs", len(crds))
	}
	comparePruning(t, crds, 100)
}
