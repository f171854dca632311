package report

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/kubevet/kubevet/internal/atomicfile"
	"github.com/kubevet/kubevet/internal/finding"
)

// WriteFile writes the report to a file that the user named. root is the checkout's.
func WriteFile(root, name string, rep *finding.Report, options Options) error {
	var content bytes.Buffer
	if err := Write(&content, rep, options); err != nil {
		return err
	}
	return ReplaceFile(root, name, content.Bytes())
}

// Within gives name relative to root, if it gets there: links that lead to root are followed, those below it are not.
func Within(root, name string) (string, bool) {
	name, err := filepath.Abs(name)
	if err != nil {
		return "", false
	}
	relative, isInside := "", false
	for dir := name; ; dir = filepath.Dir(dir) {
		if resolved, _ := filepath.EvalSymlinks(dir); resolved == root {
			relative, _ = filepath.Rel(dir, name) // both are absolute
			isInside = true
		}
		if dir == filepath.Dir(dir) {
			return relative, isInside
		}
	}
}

// ReplaceFile writes a whole file or nothing. In the checkout, a link that the
// pull request brought cannot take it outside.
func ReplaceFile(root, name string, content []byte) error {
	relative, isInside := Within(root, name)
	if !isInside {
		if info, err := os.Lstat(name); err == nil && !info.Mode().IsRegular() {
			return os.WriteFile(name, content, 0o644) // such as /dev/stdout, which must not be replaced
		}
		root, relative = filepath.Dir(name), filepath.Base(name)
		if err := os.MkdirAll(root, 0o755); err != nil {
			return err
		}
	}
	dir, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer dir.Close()
	return atomicfile.Write(dir, relative, bytes.NewReader(content), nil)
}
