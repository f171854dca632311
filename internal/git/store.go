package git

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/objfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/repo"
)

// store finds objects where git does. go-git's own storage skips the packs that
// git maintenance writes, and follows only the first link in a chain of alternates.
type store struct {
	// dirs is the repository's objects folder, and those that it borrows from.
	dirs  []string
	packs []*packfile.Packfile
	cache cache.Object
	// trouble is the first folder or pack that could not be read, which may be why an object is missing.
	trouble error
}

func (r *Repository) store() *store {
	if r.objects == nil {
		r.objects = &store{cache: cache.NewObjectLRU(32 * cache.MiByte)}
		r.objects.addDir(filepath.Join(r.commonDir, "objects"))
	}
	return r.objects
}

// close releases the pack files, which are opened again when needed.
func (r *Repository) close() {
	if r.objects != nil {
		for _, pack := range r.objects.packs {
			_ = pack.Close() // it was only read
		}
	}
	r.objects = nil
}

func (s *store) addDir(dir string) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		s.trouble = cmp.Or(s.trouble, fmt.Errorf("the clone takes objects from %s, which cannot be read: %w", dir, errors.Unwrap(err)))
	}
	if err != nil || slices.Contains(s.dirs, resolved) {
		return
	}
	s.dirs = append(s.dirs, resolved)
	files, _ := os.ReadDir(filepath.Join(resolved, "pack")) // it is optional, as are alternates
	for _, file := range files {
		if name, isIndex := strings.CutSuffix(file.Name(), ".idx"); isIndex {
			if err := s.addPack(filepath.Join(resolved, "pack"), name); err != nil {
				s.trouble = cmp.Or(s.trouble, fmt.Errorf("%s cannot be read: %w", file.Name(), err))
			}
		}
	}
	alternates, _ := os.ReadFile(filepath.Join(resolved, "info", "alternates"))
	for line := range strings.Lines(string(alternates)) {
		if line = strings.TrimRight(line, "\r\n"); line != "" && line[0] != '#' {
			s.addDir(from(resolved, line))
		}
	}
}

func (s *store) addPack(dir, name string) error {
	files, index := osfs.New(dir), idxfile.NewMemoryIndex()
	indexFile, err := files.Open(name + ".idx")
	if err != nil {
		return err
	}
	defer indexFile.Close()
	if err := idxfile.NewDecoder(indexFile).Decode(index); err != nil {
		return err
	}
	file, err := files.Open(name + ".pack")
	if err == nil {
		s.packs = append(s.packs, packfile.NewPackfileWithCache(index, files, file, s.cache, 0))
	}
	return err
}

// read gives plumbing.ErrObjectNotFound for a missing object, and repo.ErrTooLarge for one past the limit on files.
func (s *store) read(hash plumbing.Hash) (plumbing.ObjectType, []byte, error) {
	for _, pack := range s.packs {
		if isHere, _ := pack.Contains(hash); isHere {
			object, err := pack.Get(hash)
			if err != nil {
				return 0, nil, err
			}
			return readBounded(object.Type(), object.Size(), object.Reader)
		}
	}
	for _, dir := range s.dirs {
		if kind, data, err := readLoose(filepath.Join(dir, hash.String()[:2], hash.String()[2:])); !errors.Is(err, fs.ErrNotExist) {
			return kind, data, err
		}
	}
	return 0, nil, plumbing.ErrObjectNotFound
}

func readLoose(name string) (plumbing.ObjectType, []byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return 0, nil, err
	}
	defer file.Close()
	content, err := objfile.NewReader(file)
	if err != nil {
		return 0, nil, err
	}
	kind, size, err := content.Header()
	if err != nil {
		return 0, nil, err
	}
	return readBounded(kind, size, func() (io.ReadCloser, error) { return content, nil })
}

func readBounded(kind plumbing.ObjectType, size int64, open func() (io.ReadCloser, error)) (plumbing.ObjectType, []byte, error) {
	if size < 0 || size > manifest.MaxFileSize {
		return 0, nil, repo.ErrTooLarge
	}
	content, err := open()
	if err != nil {
		return 0, nil, err
	}
	defer content.Close()
	data := make([]byte, size)
	_, err = io.ReadFull(content, data)
	return kind, data, err
}

// withPrefix lists the objects whose names start with two or more digits. One may come twice.
func (s *store) withPrefix(digits string) []plumbing.Hash {
	var names []string
	for _, dir := range s.dirs {
		files, _ := os.ReadDir(filepath.Join(dir, digits[:2])) // it exists only if it holds objects
		for _, file := range files {
			names = append(names, digits[:2]+file.Name())
		}
	}
	for _, pack := range s.packs {
		entries, _ := pack.Entries() // an index in memory has no errors, but for its end
		for e, err := entries.Next(); err == nil; e, err = entries.Next() {
			if name := e.Hash.String(); name[:2] == digits[:2] {
				names = append(names, name)
			}
		}
	}
	var found []plumbing.Hash
	for _, name := range names {
		if strings.HasPrefix(name, digits) {
			found = append(found, plumbing.NewHash(name))
		}
	}
	return found
}
