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

var errBaseTooLarge = fmt.Errorf("the base differs by more than %d MiB", maxBaseSize>>20)

// Base is the tree that a change started from.
type Base struct {
	Commit string
	// Edits turns the head into the base. It holds exactly the files that differ.
	Edits repo.Edits
	// Uncompared holds the paths that the change touches, but whose old or new content is not at hand.
	Uncompared []Absent
	// HeadEdits turns the head into what would be committed: it drops the files that the change
	// untracks and ignores, and undoes git's conversion of line ends in changed files.
	// If it holds any, apply them and compare again.
	HeadEdits repo.Edits
}

// Base compares the working tree, uncommitted and untracked files included,
// with the merge base of ref and HEAD. files is what Files gave for head.
func (r *Repository) Base(ctx context.Context, ref string, head *repo.Tree, files []string) (*Base, error) {
	mergeBase, err := r.MergeBase(ctx, ref)
	if errors.Is(err, errNoCommit) && (ref == "HEAD" || ref == "@") {
		// Before the first commit everything is new. Like git, name that base by the empty tree.
		return newComparison(head, files).run(ctx, r, objectHash(plumbing.TreeObject, nil).String(), nil)
	}
	if err != nil {
		return nil, err
	}
	return r.BaseAt(ctx, mergeBase, head, files)
}

// BaseAt is Base for the commit of that hash itself, and needs no history.
func (r *Repository) BaseAt(ctx context.Context, commit string, head *repo.Tree, files []string) (*Base, error) {
	old, err := r.entriesAt(commit)
	if err != nil {
		return nil, err
	}
	return newComparison(head, files).run(ctx, r, commit, old)
}

// comparison works out a Base, through a repository and its submodules.
type comparison struct {
	head  *repo.Tree
	files []string
	// archived reads the content that came from an archive rather than from git's objects.
	archived map[plumbing.Hash]func() ([]byte, error)
	// added starts as the head's files, and loses those that the base has.
	added            map[string]bool
	edits, headEdits repo.Edits
	uncompared       reasons
	size             int
}

func newComparison(head *repo.Tree, files []string) *comparison {
	c := &comparison{head: head, files: files, archived: map[plumbing.Hash]func() ([]byte, error){},
		added: make(map[string]bool, len(files)), edits: repo.Edits{}, headEdits: repo.Edits{}, uncompared: reasons{}}
	for _, name := range files {
		c.added[name] = true
	}
	return c
}

func (c *comparison) run(ctx context.Context, r *Repository, commit string, old map[string]entry) (*Base, error) {
	if err := c.compare(ctx, r, old); err != nil {
		return nil, err
	}
	for name := range c.added {
		c.edits[name] = repo.Edit{Deleted: true}
	}
	for name := range c.edits {
		if now, err := current(c.head, name, false); err == nil {
			if staged := r.stage().unconverted(name, now); len(staged) < len(now) {
				c.headEdits[name] = repo.Edit{Data: staged}
			}
		}
	}
	return &Base{Commit: commit, Edits: c.edits, Uncompared: c.uncompared.sorted(), HeadEdits: c.headEdits}, nil
}

// compare goes through what one repository had in the base.
func (c *comparison) compare(ctx context.Context, r *Repository, old map[string]entry) error {
	defer r.close()
	absent := r.absent()
	for _, staged := range r.stage().entries {
		if reason := absent.of(staged.Name); reason != "" && staged.Hash != old[staged.Name].hash {
			c.uncompared[staged.Name] = reason
		}
	}
	for name, was := range old {
		err := ctx.Err()
		switch reason := absent.of(name); {
		case err != nil:
		case reason != "" && !c.added[name]:
			if r.stage().find(name) == nil {
				c.uncompared[name] = reason
			}
		case was.mode == filemode.Submodule:
			err = c.compareSubmodule(ctx, r, name, was.hash)
		default:
			err = c.compareFile(r, name, was)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (c *comparison) compareSubmodule(ctx context.Context, r *Repository, dir string, was plumbing.Hash) error {
	if inner, err := r.submodule(dir); err == nil {
		if old, err := inner.entriesAt(was.String()); err == nil {
			return c.compare(ctx, inner, old)
		}
	}
	if staged := r.stage().find(dir); staged == nil || staged.Hash != was {
		c.uncompared[dir] = lacksOldCommit
		return nil
	}
	// Its files were copied here without their repository, which git takes for unchanged too.
	for _, name := range c.files {
		if repo.Under(name, dir) {
			delete(c.added, name)
		}
	}
	return nil
}

// compareFile adds the base's version of a file to the edits, unless the head has the same.
func (c *comparison) compareFile(r *Repository, name string, was entry) error {
	isLink, isListed := was.mode == filemode.Symlink, c.added[name]
	delete(c.added, name)
	staged := r.stage().find(name)
	if _, isEdited := c.head.Edits()[name]; !isEdited && staged != nil && staged.Hash == was.hash &&
		(staged.Mode == filemode.Symlink) == isLink && r.stage().vouchesFor(staged, r.root) {
		return nil
	}
	now, nowErr := current(c.head, name, isLink)
	if nowErr == nil && !isListed && staged == nil {
		c.headEdits[name] = repo.Edit{Deleted: true}
		return nil
	}
	if nowErr == nil && (blobHash(now) == was.hash || blobHash(r.stage().unconverted(name, now)) == was.hash) {
		return nil
	}
	data, err := c.content(r, was.hash)
	if errors.Is(err, repo.ErrTooLarge) {
		// All files past the size limit read alike, so this one differs only when the head's
		// is not past it. The base then goes without it: it has no resources either way.
		if nowErr == nil {
			c.edits[name] = repo.Edit{Deleted: true}
		}
		return nil
	}
	if c.size += len(data); c.size > maxBaseSize {
		return errBaseTooLarge
	}
	c.edits[name] = repo.Edit{Data: data, IsLink: isLink}
	return err
}

func (c *comparison) content(r *Repository, hash plumbing.Hash) ([]byte, error) {
	if read := c.archived[hash]; read != nil {
		return read()
	}
	_, data, err := r.object(hash)
	return data, err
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
