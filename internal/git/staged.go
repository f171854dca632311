package git

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/kubevet/kubevet/internal/repo"
)

// UseIndex reads the index from another file, as git tells a hook to during "git commit -a".
// Call it before anything else.
func (r *Repository) UseIndex(file string) { r.indexFile = from(r.root, file) }

// Untracked gives the edits that take every untracked file out of a tree, ignored or not.
func (r *Repository) Untracked(tree *repo.Tree) (repo.Edits, error) {
	if r.stage().unreadable {
		return nil, errors.New(`git's index cannot be read; if it is split, run "git update-index --no-split-index"`)
	}
	edits := repo.Edits{}
	// Whoever lists the files reports the folders that cannot be read.
	tree.Walk(".", func(name string, _ fs.FileMode) bool {
		if !r.tracks(name) {
			edits[name] = repo.Edit{Deleted: true}
		}
		return !edits[name].Deleted
	})
	return edits, nil
}

// Unstaged gives the edits that turn the tracked files of a tree into what is staged.
func (r *Repository) Unstaged(ctx context.Context, tree *repo.Tree) (repo.Edits, error) {
	staged := map[string]entry{}
	for _, e := range r.stage().entries {
		if !e.IntentToAdd {
			staged[e.Name] = entry{e.Mode, e.Hash}
		}
	}
	files, _ := Files(tree)
	base, err := newComparison(tree, files).run(ctx, r, "", staged)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(base.Edits, func(name string, edit repo.Edit) bool { return edit.Deleted && r.stage().find(name) == nil })
	return base.Edits, nil
}

// AreStaged reports whether the next commit adds or changes every one of the files.
func (r *Repository) AreStaged(names []string) bool {
	committed, _ := r.entriesAt("HEAD") // there may be no commit yet
	return !slices.ContainsFunc(names, func(name string) bool {
		e := r.stage().find(name)
		return e == nil || committed[name] == entry{e.Mode, e.Hash}
	})
}
