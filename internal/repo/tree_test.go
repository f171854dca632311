package repo

import (
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func write(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		name = filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(name), 0o755)
		if destination, isLink := strings.CutPrefix(text, "-> "); isLink {
			err = errors.Join(err, os.Symlink(destination, name))
		} else {
			err = errors.Join(err, os.WriteFile(name, []byte(text), 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestReadingStaysInside(t *testing.T) {
	tree := Open(filepath.Join(write(t, map[string]string{
		"outside": "no", "root/.git/config": "no", "root/a/file": "yes",
		"root/near": "-> a", "root/a/up": "-> ../..", "root/git": "-> .git", "root/absolute": "-> /a/file", "root/loop": "-> loop",
	}), "root"))
	for name, want := range map[string]error{
		"a/file": nil, "near/file": nil, "near/../a/./file": nil,
		"../outside": ErrOutside, "a/up/outside": ErrOutside, "a/up/root/a/file": ErrOutside, "absolute": ErrOutside,
		".git/config": fs.ErrNotExist, "git/config": fs.ErrNotExist, "loop": ErrLinkLoop, "a": ErrNotRegular,
	} {
		if data, err := tree.ReadFile(name); !errors.Is(err, want) || (string(data) == "yes") != (want == nil) {
			t.Errorf("%s gave %q and %v, want %v", name, data, err, want)
		}
	}
}

// randomFiles draws from so few names that a file in one set is often a folder or a link in the next.
func randomFiles(random *rand.Rand) map[string]string {
	name := func() string {
		parts := make([]string, 1+random.IntN(3))
		for i := range parts {
			parts[i] = string(rune('a' + random.IntN(3)))
		}
		return path.Join(parts...)
	}
	files := map[string]string{}
	for range 8 {
		added := name()
		if !slices.ContainsFunc(slices.Collect(maps.Keys(files)), func(other string) bool { return Under(other, added) || Under(added, other) }) {
			files[added] = []string{"one", "two", "-> " + name(), "-> ../" + name()}[random.IntN(4)]
		}
	}
	return files
}

func contents(tree *Tree) map[string]string {
	all := map[string]string{}
	tree.Walk(".", func(name string, kind fs.FileMode) bool {
		data, err := tree.ReadFile(name)
		if all[name] = kind.String() + string(data); err != nil {
			all[name] += err.Error()
		}
		return true
	})
	return all
}

func TestAViewReadsLikeTheSameFilesOnDisk(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		onDisk, wanted, edits := randomFiles(random), randomFiles(random), Edits{}
		for name := range onDisk {
			edits[name] = Edit{Deleted: true}
		}
		for name, text := range wanted {
			data, isLink := strings.CutPrefix(text, "-> ")
			if edits[name] = (Edit{Data: []byte(data), IsLink: isLink}); onDisk[name] == text {
				delete(edits, name)
			}
		}
		if got, want := contents(Open(write(t, onDisk)).With(edits)), contents(Open(write(t, wanted))); !maps.Equal(got, want) {
			t.Fatalf("%v seen as %v:\n got %v\nwant %v", onDisk, wanted, got, want)
		}
	}
}
