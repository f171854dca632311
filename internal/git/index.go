package git

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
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
	// entries is sorted by name. Names start at the outermost working tree, also in a submodule.
	entries []*index.Entry
	written time.Time
	// unreadable marks an index in a form that go-git does not know.
	unreadable bool
}

func (r *Repository) stage() *stage {
	if r.staged != nil {
		return r.staged
	}
	r.staged = readStage(r.indexFile)
	if r.staged.unreadable {
		// HEAD is the next best list of submodules and, in a sparse checkout, of what may be left out.
		if head, err := r.resolve("HEAD"); err == nil {
			_, err := os.Stat(filepath.Join(r.gitDir, "info", "sparse-checkout"))
			r.staged.entries = []*index.Entry{{Mode: filemode.Dir, Hash: head.tree, SkipWorktree: err == nil}}
		}
	}
	var entries []*index.Entry
	for _, e := range r.staged.entries {
		e.Name = path.Join(r.dir, e.Name)
		// A sparse index has one entry for a whole folder.
		if e.Mode == filemode.Dir {
			if below := map[string]entry{}; r.flatten(e.Name, e.Hash, nil, below) == nil {
				for _, name := range slices.Sorted(maps.Keys(below)) {
					entries = append(entries, &index.Entry{Name: name, Mode: below[name].mode, Hash: below[name].hash, SkipWorktree: e.SkipWorktree})
				}
				continue
			}
		}
		if isConfined(e.Name) {
			entries = append(entries, e)
		}
	}
	r.staged.entries = entries
	return r.staged
}

func readStage(name string) *stage {
	info, err := os.Stat(name)
	if err != nil {
		return &stage{unreadable: !errors.Is(err, fs.ErrNotExist)}
	}
	var decoded index.Index
	data, err := os.ReadFile(name)
	if err == nil {
		err = index.NewDecoder(bytes.NewReader(data)).Decode(&decoded)
	}
	// A sparse index is marked by an empty extension, which only the 32 bytes of EOIE and the checksum can follow.
	isSparse := errors.Is(err, index.ErrUnknownExtension) && bytes.Contains(data[max(0, len(data)-60):], []byte("sdir\x00\x00\x00\x00"))
	// With index.skipHash, which feature.manyFiles sets, git leaves the checksum out.
	if err != nil && !isSparse && !errors.Is(err, index.ErrInvalidChecksum) {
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
		if folder := path.Join(dir, child); isFolder {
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

// tracks reports whether name is tracked or holds tracked files, here or in a submodule.
// It errs towards checking a file: where the index cannot be read, all count as tracked.
func (r *Repository) tracks(name string) bool {
	s := r.stage()
	if s.unreadable || s.find(name) != nil || len(s.below(name)) > 0 {
		return true
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if e := s.find(dir); e != nil && e.Mode == filemode.Submodule {
			inner, err := r.submodule(dir)
			return err != nil || inner.tracks(name)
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

// unconverted gives a file as git stores it if git, when it last saw the file, turned CRLF into LF.
// The index tells: it has the size on disk beside the hash of the stored content. So there
// is no need to read attributes, or config files that a container does not have.
func (s *stage) unconverted(name string, onDisk []byte) []byte {
	if e := s.find(name); e != nil && int(e.Size) == len(onDisk) {
		if stored := bytes.ReplaceAll(onDisk, []byte("\r\n"), []byte("\n")); len(stored) < len(onDisk) && blobHash(stored) == e.Hash {
			return stored
		}
	}
	return onDisk
}
