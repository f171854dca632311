package discover

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/kubevet/kubevet/internal/git"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/repo"
)

// Index answers questions about a tree's files without parsing them. It does
// no work until asked, and is safe for concurrent use.
type Index struct {
	Tree *repo.Tree
	// paths are the files and folders that the user named.
	paths   []string
	listing func() listing
	nodes   parallel.Memo[string, *node]
	words   parallel.Memo[string, FileSet]
	// origin, if set, is the index of a tree that differs only in the files of changed.
	origin  *Index
	changed FileSet
}

type listing struct {
	files    []string
	unlisted []*fs.PathError
}

// NewIndex indexes a tree. What paths name is listed even if git ignores it.
func NewIndex(tree *repo.Tree, paths []string) *Index {
	index := &Index{Tree: tree, paths: paths}
	index.listing = sync.OnceValue(func() listing {
		files, unlisted := git.Files(tree)
		for _, named := range paths {
			if !slices.ContainsFunc(files, func(name string) bool { return repo.Under(name, named) }) {
				files = append(files, filesUnder(tree, named)...)
			}
		}
		return listing{files, unlisted}
	})
	return index
}

// Inherit lets an unused index take its answers about all but the changed files from another. None of these may be a link.
func (x *Index) Inherit(origin *Index, changed FileSet) { x.origin, x.changed = origin, changed }

func filesUnder(tree *repo.Tree, name string) []string {
	if tree.IsFile(name) {
		return []string{name}
	}
	var files []string
	tree.Walk(name, func(name string, kind fs.FileMode) bool {
		if !kind.IsDir() {
			files = append(files, name)
		}
		return true
	})
	return files
}

// Files lists every file that git does not ignore.
func (x *Index) Files() []string { return x.listing().files }

// Unlisted gives the folders that could not be read.
func (x *Index) Unlisted() []*fs.PathError { return x.listing().unlisted }

// Text returns a file as UTF-8, or nothing if it cannot be read. Whoever needs the file reports that.
func (x *Index) Text(name string) []byte {
	data, err := x.Tree.ReadFile(name)
	if err != nil {
		return nil
	}
	return manifest.Text(data)
}

// Mentioning returns the manifests, kustomizations and templates that hold all the words, of which the first should be the rarest.
func (x *Index) Mentioning(words ...string) FileSet {
	return x.words.Get(strings.Join(words, "\n"), func() FileSet {
		among, needle := x.Files(), []byte(words[len(words)-1])
		if len(words) > 1 {
			among = x.Mentioning(words[:len(words)-1]...).Names
		}
		if x.origin != nil {
			known := x.origin.Mentioning(words...)
			among = slices.DeleteFunc(slices.Clone(among), func(name string) bool { return !known.Has(name) && !x.changed.Has(name) })
		}
		const filesPerTask = 64
		found := parallel.Map(slices.Collect(slices.Chunk(among, filesPerTask)), func(names []string) (found []string) {
			for _, name := range names {
				isText := isYAML(name) || kustomize.IsFile(name) || strings.HasSuffix(name, ".tpl")
				if isText && bytes.Contains(x.Text(name), needle) {
					found = append(found, name)
				}
			}
			return found
		})
		return NewFileSet(slices.Concat(found...))
	})
}

// isYAML goes by the name, and counts JSON as YAML.
func isYAML(name string) bool {
	extension := path.Ext(name)
	return strings.EqualFold(extension, ".yaml") || strings.EqualFold(extension, ".yml") || strings.EqualFold(extension, ".json")
}

// FileSet is a set of files that also knows the folders above them.
type FileSet struct {
	Names   []string
	covered map[string]bool
}

// NewFileSet makes a set of files.
func NewFileSet(names []string) FileSet {
	set := FileSet{Names: names, covered: make(map[string]bool, len(names))}
	for _, name := range names {
		for ; !set.covered[name]; name = path.Dir(name) {
			set.covered[name] = true
		}
	}
	return set
}

// Has reports whether name is a file of the set or a folder that holds one.
func (s FileSet) Has(name string) bool { return s.covered[name] }
