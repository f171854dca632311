package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/kubevet/kubevet/internal/repo"
)

// maxBaseSize bounds the content of the files in which a base differs, as it is held in memory.
const maxBaseSize = 512 << 20

// Base is the tree that a change started from.
type Base struct {
	Commit string
	// Edits turns the working tree into the base. It holds exactly the files that differ.
	Edits repo.Edits

	size int
}

// Base compares the working tree, uncommitted and untracked files included,
// with the merge base of ref and HEAD. files is what Files gave for head.
func (r *Repository) Base(ctx context.Context, ref string, head *repo.Tree, files []string) (Base, error) {
	mergeBase, err := r.MergeBase(ctx, ref)
	if err != nil {
		return Base{}, err
	}
	return r.BaseAt(ctx, mergeBase, head, files)
}

// BaseAt is Base for the commit ref itself, and needs no history.
func (r *Repository) BaseAt(ctx context.Context, ref string, head *repo.Tree, files []string) (Base, error) {
	defer r.storage.Close() // only releases pack files, which are opened again when needed
	c, err := r.resolve(ref)
	if err != nil {
		return Base{}, err
	}
	entries := make(map[string]entry, len(files))
	stagedTrees := map[string]plumbing.Hash{}
	r.stage().hashTree(".", stagedTrees)
	if err := r.flatten(".", c.tree, stagedTrees, entries); err != nil {
		return Base{}, fmt.Errorf("the files of %s: %w", ref, err)
	}
	base := Base{Commit: c.hash.String(), Edits: repo.Edits{}}
	var submodules []string
	for name, old := range entries {
		if err := ctx.Err(); err != nil {
			return Base{}, err
		}
		if old.mode == filemode.Submodule {
			// Its files are in another repository. They are unchanged if it is, and else all count as added.
			if now := r.stage().find(name); now != nil && now.Hash == old.hash {
				submodules = append(submodules, name)
			}
			delete(entries, name)
		} else if err := r.restore(&base, head, name, old); err != nil {
			return Base{}, fmt.Errorf("%s in %s: %w", name, ref, err)
		}
	}
	for _, name := range files {
		_, existed := entries[name]
		if !existed && !slices.ContainsFunc(submodules, func(dir string) bool { return repo.Under(name, dir) }) {
			base.Edits[name] = repo.Edit{Deleted: true}
		}
	}
	return base, nil
}

// flatten lists all below a folder. Where the index holds the same tree, it reads no objects.
func (r *Repository) flatten(dir string, hash plumbing.Hash, stagedTrees map[string]plumbing.Hash, all map[string]entry) error {
	if stagedTrees[dir] == hash {
		for _, e := range r.stage().below(dir) {
			all[e.Name] = entry{e.Mode, e.Hash}
		}
		return nil
	}
	entries, err := r.tree(hash)
	if err != nil {
		return err
	}
	for child, e := range entries {
		switch name := path.Join(dir, child); {
		case !isConfined(child):
			return fmt.Errorf("the tree holds the forbidden name %q", child)
		case e.mode != filemode.Dir:
			all[name] = e
		default:
			if err := r.flatten(name, e.hash, stagedTrees, all); err != nil {
				return err
			}
		}
	}
	return nil
}

// restore adds the base's version of a file to the edits, unless the working tree has the same.
func (r *Repository) restore(base *Base, head *repo.Tree, name string, old entry) error {
	isLink := old.mode == filemode.Symlink
	staged := r.stage().find(name)
	if _, isEdited := head.Edits()[name]; !isEdited && staged != nil && staged.Hash == old.hash &&
		(staged.Mode == filemode.Symlink) == isLink && r.stage().vouchesFor(staged, head.Root()) {
		return nil
	}
	now, nowErr := current(head, name, isLink)
	outsideSparseCheckout := staged != nil && staged.SkipWorktree && errors.Is(nowErr, fs.ErrNotExist)
	if outsideSparseCheckout || nowErr == nil && objectHash(plumbing.BlobObject, now) == old.hash {
		return nil
	}
	_, data, err := r.object(old.hash)
	if errors.Is(err, repo.ErrTooLarge) {
		base.addOversized(name, nowErr)
		return nil
	}
	if err != nil {
		return err
	}
	return base.add(name, repo.Edit{Data: data, IsLink: isLink})
}

// current reads a file's content, or a link's destination, without following any link.
func current(head *repo.Tree, name string, isLink bool) ([]byte, error) {
	dir, file := path.Dir(name), path.Base(name)
	if resolved, _, err := head.Resolve(dir); err != nil || resolved != dir {
		return nil, fs.ErrNotExist
	}
	entries, err := head.List(dir)
	if err != nil {
		return nil, err
	}
	i, found := slices.BinarySearchFunc(entries, file, func(e repo.Entry, name string) int { return strings.Compare(e.Name, name) })
	if !found || isLink != (entries[i].Type&fs.ModeSymlink != 0) {
		return nil, fs.ErrNotExist
	}
	if isLink {
		destination, err := head.ReadLink(name)
		return []byte(destination), err
	}
	return head.ReadFile(name)
}

func (b *Base) add(name string, edit repo.Edit) error {
	if b.size += len(edit.Data); b.size > maxBaseSize {
		return fmt.Errorf("the base differs by more than %d MiB", maxBaseSize>>20)
	}
	b.Edits[name] = edit
	return nil
}

// addOversized records a file of the base that is past the size limit. All such
// files read alike, so it differs only when the working tree's is not past it
// too. The base then goes without it: it has no resources either way.
func (b *Base) addOversized(name string, nowErr error) {
	if nowErr == nil {
		b.Edits[name] = repo.Edit{Deleted: true}
	}
}

// isConfined reports whether a name stays in the working tree and out of .git.
func isConfined(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." || part == ".git" {
			return false
		}
	}
	return true
}
