package git

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/index"
)

// stage is git's index: the tracked files, and what git last saw of each.
type stage struct {
	// entries is sorted by name.
	entries []*index.Entry
	written time.Time
	// unreadable marks an index in a form that go-git does not know.
	unreadable bool
}

func (r *Repository) stage() *stage {
	if r.staged == nil {
		r.staged = readStage(filepath.Join(r.gitDir, "index"))
	}
	return r.staged
}

func readStage(name string) *stage {
	file, err := os.Open(name)
	if err != nil {
		return &stage{unreadable: !errors.Is(err, fs.ErrNotExist)}
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return &stage{unreadable: true}
	}
	var decoded index.Index
	// With index.skipHash, which feature.manyFiles sets, git leaves the checksum out.
	if err := index.NewDecoder(file).Decode(&decoded); err != nil && !errors.Is(err, index.ErrInvalidChecksum) {
		return &stage{unreadable: true}
	}
	return &stage{entries: decoded.Entries, written: info.ModTime()}
}

// hashTree gives the hash that a commit would give the folder dir, and records it for all folders below too.
func (s *stage) hashTree(dir string, hashes map[string]plumbing.Hash) plumbing.Hash {
	var tree []byte
	for rest := s.below(dir); len(rest) > 0; {
		name := rest[0].Name
		if dir != "." {
			name = name[len(dir)+1:]
		}
		child, _, isFolder := strings.Cut(name, "/")
		e, covered := entry{rest[0].Mode, rest[0].Hash}, 1
		if folder := path.Join(dir, child); isFolder && isConfined(child) {
			e, covered = entry{filemode.Dir, s.hashTree(folder, hashes)}, max(1, len(s.below(folder)))
		}
		tree = append(fmt.Appendf(tree, "%o %s\x00", uint32(e.mode), child), e.hash[:]...)
		rest = rest[min(covered, len(rest)):]
	}
	hashes[dir] = objectHash(plumbing.TreeObject, tree)
	return hashes[dir]
}

func (s *stage) search(name string) (int, bool) {
	return slices.BinarySearchFunc(s.entries, name, func(e *index.Entry, name string) int { return strings.Compare(e.Name, name) })
}

// find returns the entry of a tracked file, or nil.
func (s *stage) find(name string) *index.Entry {
	if i, found := s.search(name); found {
		return s.entries[i]
	}
	return nil
}

// below returns the entries in a folder, at any depth.
func (s *stage) below(dir string) []*index.Entry {
	if dir == "." {
		return s.entries
	}
	from, _ := s.search(dir + "/")
	to, _ := s.search(dir + "0") // the character after the slash
	return s.entries[from:to]
}

// tracks reports whether name is tracked, holds tracked files, or lies in a submodule.
func (s *stage) tracks(name string) bool {
	if s.find(name) != nil || len(s.below(name)) > 0 {
		return true
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if e := s.find(dir); e != nil {
			return e.Mode == filemode.Submodule
		}
	}
	return false
}

// vouchesFor reports whether the file on disk is still what git hashed. One
// written in the same instant as the index may have changed again unseen.
func (s *stage) vouchesFor(e *index.Entry, root string) bool {
	info, err := os.Lstat(filepath.Join(root, e.Name))
	return err == nil && info.Size() == int64(e.Size) && info.ModTime().Equal(e.ModifiedAt) &&
		e.ModifiedAt.Before(s.written) && sameInode(info, e.Inode)
}
