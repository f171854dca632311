package fix

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/repo"
)

// TestWriteRefuses covers a checkout that has changed since it was checked.
func TestWriteRefuses(t *testing.T) {
	parent, err := filepath.EvalSymlinks(t.TempDir())
	root := filepath.Join(parent, "checkout")
	inside, outside := filepath.Join(root, "real", "a.yaml"), filepath.Join(parent, "a.yaml")
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(inside), 0o755), os.WriteFile(inside, []byte("old\n"), 0o600), os.WriteFile(outside, []byte("old\n"), 0o600),
		os.WriteFile(filepath.Join(root, "edited.yaml"), []byte("newer\n"), 0o600), os.WriteFile(filepath.Join(root, "odd.yaml"), []byte("\xff\xfeo\x00l\x00d\x00\n\x00x"), 0o600),
		os.Symlink("real/a.yaml", filepath.Join(root, "link.yaml")), os.Symlink("real", filepath.Join(root, "folder")), os.Symlink("../a.yaml", filepath.Join(root, "out.yaml"))); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]error{
		"link.yaml": errLink, "folder/a.yaml": errLink, "out.yaml": repo.ErrOutside, "../a.yaml": repo.ErrOutside, "edited.yaml": errDiffers, "odd.yaml": errEncoding,
	} {
		made, failures := Write(root, []finding.Finding{{Fix: &finding.Fix{File: name, Line: 1, EndLine: 1, Old: "old", Text: "new"}}})
		if len(made) > 0 || !errors.Is(errors.Join(failures...), want) {
			t.Errorf("%s: made %d fixes with %v, want %v", name, len(made), failures, want)
		}
	}
	for _, name := range []string{inside, outside} {
		if data, err := os.ReadFile(name); string(data) != "old\n" {
			t.Errorf("%s holds %q, %v", name, data, err)
		}
	}
}
