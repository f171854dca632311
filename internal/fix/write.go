package fix

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/kubevet/kubevet/internal/atomicfile"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/repo"
)

// Why a file is left as it is.
var (
	errDiffers  = errors.New("its lines are not those that were checked")
	errEncoding = errors.New("it has bytes that are not valid in its encoding")
	errLink     = errors.New("it is behind a symbolic link")
)

// Apply makes disjoint fixes in the part of a file that starts at a line, in the encoding that it has.
func Apply(data []byte, firstLine int, fixes []*finding.Fix) ([]byte, error) {
	text, encoder := manifest.Text(data), encodingOf(data).NewEncoder()
	if again, err := encoder.Bytes(text); err != nil || !bytes.Equal(again, data) {
		return nil, errEncoding
	}
	lines := strings.Split(string(text), "\n")
	for _, f := range fixes {
		from, to := f.Line-firstLine, f.EndLine-firstLine+1
		if from < 0 || to > len(lines) || join(lines[from:to]) != f.Old {
			return nil, errDiffers
		}
		last := lines[to-1]
		copy(lines[from:to], strings.Split(f.Text+last[len(withoutCR(last)):], "\n"))
	}
	return encoder.Bytes([]byte(strings.Join(lines, "\n")))
}

// encodingOf goes by the byte order mark, as manifest.Text does.
func encodingOf(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return encoding.Nop
}

// ByFile groups fixes, and gives one that several findings share only once.
func ByFile(fixes []*finding.Fix) map[string][]*finding.Fix {
	byFile, isSeen := map[string][]*finding.Fix{}, map[finding.Fix]bool{}
	for _, f := range fixes {
		if !isSeen[*f] {
			byFile[f.File], isSeen[*f] = append(byFile[f.File], f), true
		}
	}
	return byFile
}

// Write makes the fixes of findings in the checkout at root. It returns those
// that it made, and an error for each file that it had to leave as it was.
func Write(root string, findings []finding.Finding) (made []*finding.Fix, failures []error) {
	var fixes []*finding.Fix
	for _, f := range findings {
		if f.Fix != nil {
			fixes = append(fixes, f.Fix)
		}
	}
	tree, byFile := repo.Open(root), ByFile(fixes)
	for _, name := range slices.Sorted(maps.Keys(byFile)) {
		if err := writeFile(tree, name, byFile[name]); err != nil {
			failures = append(failures, fmt.Errorf("%s could not be fixed: %w", name, err))
		} else {
			made = append(made, byFile[name]...)
		}
	}
	return made, failures
}

// IsWritable reports whether a name is that of a file in the tree, with no link on the way to it.
func IsWritable(tree *repo.Tree, name string) bool {
	resolved, kind, err := tree.Resolve(name)
	return err == nil && resolved == name && kind.IsRegular()
}

func writeFile(tree *repo.Tree, name string, fixes []*finding.Fix) error {
	data, err := tree.ReadFile(name)
	if err != nil {
		return err
	}
	if !IsWritable(tree, name) {
		return errLink
	}
	if data, err = Apply(data, 1, fixes); err != nil {
		return err
	}
	dir, err := os.OpenRoot(tree.Root())
	if err != nil {
		return err
	}
	defer dir.Close()
	info, err := dir.Lstat(filepath.FromSlash(name))
	if err != nil {
		return err
	}
	return atomicfile.Write(dir, filepath.FromSlash(name), bytes.NewReader(data), func(partial string) error { return dir.Chmod(partial, info.Mode()) })
}
