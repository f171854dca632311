package git

import (
	"bytes"
	"crypto/sha1"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/config"
)

// Commits and trees are decoded here because go-git's package for them brings
// OpenPGP with it, which every run would pay for at start-up.

type commit struct {
	hash, tree plumbing.Hash
	parents    []plumbing.Hash
	time       int64
}

// entry is a file, link, folder or submodule of a commit.
type entry struct {
	mode filemode.FileMode
	hash plumbing.Hash
}

// object reads an object of any type. Past the limit on files it gives repo.ErrTooLarge.
func (r *Repository) object(hash plumbing.Hash) (plumbing.ObjectType, []byte, error) {
	kind, data, err := r.store().read(hash)
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		err = r.whyMissing()
	}
	if err != nil {
		return 0, nil, fmt.Errorf("object %.12s: %w", hash, err)
	}
	return kind, data, nil
}

// whyMissing gives the reason that the clone lacks an object.
func (r *Repository) whyMissing() error {
	isPromisor := func(remote *config.Subsection) bool { return remote.Option("promisor") == "true" }
	switch {
	case r.store().trouble != nil:
		return r.store().trouble
	case r.isShallow():
		return ErrShallow
	case slices.ContainsFunc(r.config.Section("remote").Subsections, isPromisor):
		return errPartial
	}
	return errMissing
}

// commit reads a commit, or the one that a tag points at.
func (r *Repository) commit(hash plumbing.Hash) (*commit, error) {
	if known := r.commits[hash]; known != nil {
		return known, nil
	}
	kind, data, err := r.object(hash)
	if err != nil {
		return nil, err
	}
	if kind != plumbing.CommitObject && kind != plumbing.TagObject {
		return nil, ErrNoRef
	}
	c := &commit{hash: hash}
	header, _, _ := strings.Cut(string(data), "\n\n")
	for line := range strings.SplitSeq(header, "\n") {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "object":
			return r.commit(plumbing.NewHash(value))
		case "tree":
			c.tree = plumbing.NewHash(value)
		case "parent":
			c.parents = append(c.parents, plumbing.NewHash(value))
		case "committer":
			if fields := strings.Fields(value); len(fields) >= 2 {
				c.time, _ = strconv.ParseInt(fields[len(fields)-2], 10, 64) // it only orders a search
			}
		}
	}
	r.commits[hash] = c
	return c, nil
}

// tree reads one folder of a commit.
func (r *Repository) tree(hash plumbing.Hash) (map[string]entry, error) {
	_, data, err := r.object(hash)
	if err != nil {
		return nil, err
	}
	entries := map[string]entry{}
	for len(data) > 0 {
		label, rest, _ := bytes.Cut(data, []byte{0})
		octal, name, _ := strings.Cut(string(label), " ")
		mode, err := filemode.New(octal)
		if err != nil || len(rest) < sha1.Size {
			return nil, fmt.Errorf("tree %s is damaged", hash)
		}
		entries[name] = entry{mode, plumbing.Hash(rest[:sha1.Size])}
		data = rest[sha1.Size:]
	}
	return entries, nil
}

// entriesAt lists the files, links and submodules of a commit.
func (r *Repository) entriesAt(ref string) (map[string]entry, error) {
	c, err := r.resolve(ref)
	if err != nil {
		return nil, err
	}
	entries, stagedTrees := make(map[string]entry, len(r.stage().entries)), map[string]plumbing.Hash{}
	r.stage().hashTree(r.dir, stagedTrees)
	if err := r.flatten(r.dir, c.tree, stagedTrees, entries); err != nil {
		return nil, fmt.Errorf("the files of %s: %w", ref, err)
	}
	return entries, nil
}

// flatten lists all below a folder. Where the index holds the same tree it reads
// no objects, which halves the time of BenchmarkBase.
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

// isConfined reports whether a name stays in the working tree and out of .git.
func isConfined(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." || part == ".git" {
			return false
		}
	}
	return true
}

// ReadFile returns a file as a commit has it. The error is fs.ErrNotExist when the commit has none.
func (r *Repository) ReadFile(ref, name string) ([]byte, error) {
	c, err := r.resolve(ref)
	if err != nil {
		return nil, err
	}
	at := entry{filemode.Dir, c.tree}
	for part := range strings.SplitSeq(name, "/") {
		if at.mode != filemode.Dir {
			return nil, fs.ErrNotExist
		}
		entries, err := r.tree(at.hash)
		if err != nil {
			return nil, err
		}
		at = entries[part]
	}
	if !at.mode.IsFile() {
		return nil, fs.ErrNotExist
	}
	_, data, err := r.object(at.hash)
	return data, err
}

// BlobName returns the name that git gives a file with this content.
func BlobName(data []byte) string { return blobHash(data).String() }

func blobHash(data []byte) plumbing.Hash { return objectHash(plumbing.BlobObject, data) }

func objectHash(kind plumbing.ObjectType, data []byte) plumbing.Hash {
	hasher := newHasher(kind, int64(len(data)))
	hasher.Write(data)
	return plumbing.Hash(hasher.Sum(nil))
}

// newHasher uses the standard SHA-1, which is several times faster than go-git's collision-detecting one.
func newHasher(kind plumbing.ObjectType, size int64) hash.Hash {
	hasher := sha1.New()
	fmt.Fprintf(hasher, "%s %d\x00", kind, size)
	return hasher
}
