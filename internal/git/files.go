package git

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/repo"
)

// Files lists everything but folders, in the order of Walk, without what git
// ignores. As in git, a tracked file is never ignored. The .gitignore files
// count even where there is no repository.
func Files(tree *repo.Tree) (names []string, unlisted []*fs.PathError) {
	l := lister{tree: tree, added: map[string]bool{}}
	var patterns []pattern
	if repository, err := Open(tree.Root()); err == nil {
		l.repository = repository
		text, _ := os.ReadFile(filepath.Join(repository.commonDir, "info", "exclude")) // it is optional
		patterns = parsePatterns("", text)
	}
	for name, edit := range tree.Edits() {
		for ; !edit.Deleted && !l.added[name]; name = path.Dir(name) {
			l.added[name] = true
		}
	}
	l.list("", patterns, false)
	return l.names, l.unlisted
}

type lister struct {
	tree       *repo.Tree
	repository *Repository
	// added holds the files that a view puts in, and their folders. A base tracked them, whatever the index says.
	added    map[string]bool
	names    []string
	unlisted []*fs.PathError
}

// list visits the folder whose files' names start with prefix.
func (l *lister) list(prefix string, patterns []pattern, inIgnored bool) {
	entries, err := l.tree.List(path.Clean(prefix))
	if unlisted, failed := errors.AsType[*fs.PathError](err); failed {
		l.unlisted = append(l.unlisted, unlisted)
	}
	if slices.Contains(entries, repo.Entry{Name: ".gitignore"}) {
		text, _ := l.tree.ReadFile(prefix + ".gitignore") // an unreadable one ignores nothing
		patterns = slices.Concat(patterns, parsePatterns(prefix, text))
	}
	// The tree keeps its listings, so those of the next level can be read side by side.
	parallel.Map(slices.DeleteFunc(slices.Clone(entries), func(entry repo.Entry) bool {
		return !entry.Type.IsDir() || inIgnored || isIgnored(patterns, prefix+entry.Name, entry)
	}), func(dir repo.Entry) error {
		_, err := l.tree.List(prefix + dir.Name)
		return err
	})
	for _, entry := range entries {
		name := prefix + entry.Name
		ignored := inIgnored || isIgnored(patterns, name, entry)
		switch {
		case ignored && !l.added[name] && (l.repository == nil || !l.repository.tracks(name)):
		case entry.Type.IsDir():
			l.list(name+"/", patterns, ignored)
		default:
			l.names = append(l.names, name)
		}
	}
}
