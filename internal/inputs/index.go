// Package inputs tells what a deployment can read and what it could hold, without rendering it.
// Its answers err on one side only: it may name too much, never too little.
package inputs

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/git"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/repo"
)

// StdinName is the file name under which standard input is known.
const StdinName = "stdin"

// Index answers questions about one tree's files. It does no work until asked, and is safe for concurrent use.
type Index struct {
	Tree *repo.Tree
	// Paths are the files and folders that the user named.
	Paths []string
	// Stdin is nil unless standard input is checked.
	Stdin []byte

	listing        func() ([]string, []*fs.PathError)
	kustomizations parallel.Memo[string, *Kustomization]
	inputs         parallel.Memo[*deploy.Deployment, Inputs]
	words          parallel.Memo[string, FileSet]
	searches       parallel.Memo[wordIn, bool]
	artifacts      parallel.Memo[string, *Artifact]
	ignoreFiles    parallel.Memo[string, map[string]string]
	// origin, if set, is the index of a tree that differs only in the files of changed.
	origin  *Index
	changed FileSet
}

// NewIndex indexes a tree. What paths name is listed even if git ignores it.
func NewIndex(tree *repo.Tree, paths []string, stdin []byte) *Index {
	return &Index{Tree: tree, Paths: paths, Stdin: stdin, listing: sync.OnceValues(func() ([]string, []*fs.PathError) {
		files, unlisted := git.Files(tree)
		for _, named := range paths {
			if !slices.ContainsFunc(files, func(name string) bool { return repo.Under(name, named) }) {
				files = append(files, FilesUnder(tree, named)...)
			}
		}
		slices.Sort(files)
		return files, unlisted
	})}
}

// NewListedIndex indexes a tree whose files, in sorted order, are known.
func NewListedIndex(tree *repo.Tree, files []string) *Index {
	return &Index{Tree: tree, listing: func() ([]string, []*fs.PathError) { return files, nil }}
}

// Inherit lets an unused index take its answers about all but the changed files from another. None of these may be a link.
func (x *Index) Inherit(origin *Index, changed FileSet) { x.origin, x.changed = origin, changed }

// FilesUnder lists a file, or all those below a folder.
func FilesUnder(tree *repo.Tree, name string) []string {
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

// Files lists, in sorted order, every file that git does not ignore.
func (x *Index) Files() []string {
	files, _ := x.listing()
	return files
}

// Unlisted gives the folders under the paths that could not be read.
func (x *Index) Unlisted() []*fs.PathError {
	_, unlisted := x.listing()
	return slices.DeleteFunc(slices.Clone(unlisted), func(err *fs.PathError) bool { return !x.IsNamed(err.Path) })
}

// IsNamed reports whether a name lies under one of the paths.
func (x *Index) IsNamed(name string) bool {
	return slices.ContainsFunc(x.Paths, func(named string) bool { return repo.Under(name, named) })
}

// Text returns a file as UTF-8, or nothing if it cannot be read. Whoever needs the file reports that.
func (x *Index) Text(name string) []byte {
	if name == StdinName && x.Stdin != nil {
		return manifest.Text(x.Stdin)
	}
	data, err := x.Tree.ReadFile(name)
	if err != nil {
		return nil
	}
	return manifest.Text(data)
}

// IsYAML goes by the name, and counts JSON as YAML.
func IsYAML(name string) bool {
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
